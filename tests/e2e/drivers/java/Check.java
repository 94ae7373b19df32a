import com.datastax.oss.driver.api.core.ConsistencyLevel;
import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.config.DefaultDriverOption;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import com.datastax.oss.driver.api.core.cql.PreparedStatement;
import com.datastax.oss.driver.api.core.cql.ResultSet;
import com.datastax.oss.driver.api.core.cql.Row;
import com.datastax.oss.driver.api.core.cql.SimpleStatement;
import com.datastax.oss.driver.api.core.metadata.Node;
import com.datastax.oss.driver.api.core.metadata.TokenMap;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;

/** The Java driver's side of test_drivers.py, which says what each line means. */
public final class Check {
  public static void main(String[] arguments) throws InterruptedException {
    Duration patience = Duration.ofMinutes(1);
    DriverConfigLoader config =
        DriverConfigLoader.programmaticBuilder()
            .withString(DefaultDriverOption.REQUEST_CONSISTENCY, ConsistencyLevel.QUORUM.name())
            .withDuration(DefaultDriverOption.REQUEST_TIMEOUT, patience)
            .withDuration(DefaultDriverOption.CONNECTION_INIT_QUERY_TIMEOUT, patience)
            .withDuration(DefaultDriverOption.METADATA_SCHEMA_REQUEST_TIMEOUT, patience)
            .build();
    try (CqlSession session = CqlSession.builder()
                                  .withConfigLoader(config)
                                  .addContactPoint(new InetSocketAddress(arguments[0], 9042))
                                  .withLocalDatacenter("east")
                                  .build()) {
      printRing(session);
      page(session);
      followSchemaChange(session);
    }
  }

  private static String address(Node node) {
    return node.getBroadcastRpcAddress().orElseThrow().getAddress().getHostAddress();
  }

  private static void printRing(CqlSession session) {
    TokenMap ring = session.getMetadata().getTokenMap().orElseThrow();
    for (Node node : session.getMetadata().getNodes().values()) {
      System.out.printf("node %s %s %s %d%n", address(node), node.getDatacenter(), node.getRack(),
          ring.getTokens(node).size());
    }
    for (int key = -50; key < 50; key++) {
      System.out.print("replicas " + key);
      for (Node node : ring.getReplicas("shop", ByteBuffer.allocate(4).putInt(0, key))) {
        System.out.print(" " + address(node));
      }
      System.out.println();
    }
  }

  private static void page(CqlSession session) {
    PreparedStatement insert = session.prepare("INSERT INTO shop.items (k, v) VALUES (?, ?)");
    for (int key = 0; key < 1000; key++) {
      session.execute(insert.bind(key, 3 * key));
    }
    ResultSet result =
        session.execute(SimpleStatement.newInstance("SELECT v FROM shop.items").setPageSize(64));
    int rows = 0;
    int sum = 0;
    for (Row row : result) {
      rows++;
      sum += row.getInt("v");
    }
    System.out.printf("paged %d %d %d%n", rows, sum, result.getExecutionInfos().size());
  }

  private static void followSchemaChange(CqlSession session) throws InterruptedException {
    PreparedStatement select = session.prepare("SELECT * FROM shop.items WHERE k = ?");
    session.execute(select.bind(7));
    System.out.println("waiting");
    while (session.getMetadata()
               .getKeyspace("shop")
               .flatMap(keyspace -> keyspace.getTable("items"))
               .flatMap(table -> table.getColumn("colour"))
               .isEmpty()) {
      Thread.sleep(50);
    }
    String colour;
    while ((colour = session.execute(select.bind(7)).one().getString("colour")) == null) {
      Thread.sleep(50);
    }
    System.out.println("added " + colour);
  }
}
