"""The Python driver, as an application uses it."""

import datetime
import decimal
import uuid

import pytest
from cassandra import AlreadyExists, ConsistencyLevel, InvalidRequest, Unavailable
from cassandra.cluster import Cluster, NoHostAvailable
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.protocol import SyntaxException
from cassandra.query import UNSET_VALUE, BatchStatement, BatchType, SimpleStatement
from cassandra.util import Date, Duration, Time

from harness import connect, unique_name, wait_for

VALUES = {
    "ascii": "plain",
    "bigint": -(2**63),
    "blob": b"\0\xff",
    "boolean": True,
    "date": Date("2040-02-29"),
    "decimal": decimal.Decimal("-1.2300"),
    "double": 0.1,
    "duration": Duration(14, 3, 5),
    "float": 1.5,
    "inet": "2001:db8::1",
    "int": 7,
    "smallint": -300,
    "text": "naïve 🦉",
    "time": Time("23:59:59.999999999"),
    "timestamp": datetime.datetime(1969, 7, 20, 20, 17, 40, 1000),
    "timeuuid": uuid.UUID("d2177dd0-eaa2-11de-a572-001b779c76e3"),
    "tinyint": -128,
    "uuid": uuid.UUID(int=5),
    "varint": 10**30,
    "list<int>": [2, 1, 2],
    "set<text>": {"a", "b"},
    "map<int, frozen<list<text>>>": {1: ["x"]},
    "tuple<int, text>": (1, None),
    "vector<float, 2>": [0.5, -2.0],
}


@pytest.fixture(scope="module", params=[3, 4, 5], ids="v{}".format)
def session(request, host):
    session = connect(host, protocol_version=request.param)
    yield session
    session.cluster.shutdown()


def test_defaults_connect_and_learn_the_cluster(host, table):
    keyspace, name = table(
        "a int, b text, c int, v set<int>, PRIMARY KEY ((a, b), c)",
        "WITH CLUSTERING ORDER BY (c DESC)",
    ).split(".")
    with Cluster([host]) as cluster:
        assert cluster.connect(keyspace).execute(f"SELECT * FROM {name}").all() == []
        assert cluster.protocol_version == 5
        (node,) = cluster.metadata.all_hosts()
        assert (node.address, node.datacenter, node.rack) == (host, "datacenter1", "rack1")
        assert node.release_version.startswith("5.0")
        assert cluster.metadata.get_replicas(keyspace, b"key") == [node]
        described = cluster.metadata.keyspaces[keyspace].tables[name]
        assert [column.name for column in described.partition_key] == ["a", "b"]
        assert described.clustering_key[0].is_reversed
        assert described.columns["v"].cql_type == "set<int>"


def test_every_type_comes_back(session, table):
    columns = [f"c{index}" for index in range(len(VALUES))]
    declared = ", ".join(f"{column} {kind}" for column, kind in zip(columns, VALUES, strict=True))
    name = table(f"k int PRIMARY KEY, {declared}")
    listed, markers = ", ".join(columns), ", ".join("?" * len(columns))
    insert = session.prepare(f"INSERT INTO {name} (k, {listed}) VALUES (0, {markers})")
    session.execute(insert, list(VALUES.values()))
    select = f"SELECT {listed} FROM {name} WHERE k = 0"
    for statement in (select, session.prepare(select)):
        assert list(session.execute(statement).one()) == list(VALUES.values())


@pytest.mark.threads
def test_concurrent_writes_and_paging(session, table):
    name = table("k int, c int, PRIMARY KEY (k, c)")
    rows = [(k, c) for k in range(10) for c in range(15)]
    insert = session.prepare(f"INSERT INTO {name} (k, c) VALUES (?, ?)")
    execute_concurrent_with_args(session, insert, rows, concurrency=50)
    select = session.prepare(f"SELECT k, c FROM {name}")
    select.fetch_size = 7
    assert sorted(session.execute(select)) == rows
    first = session.execute(select)
    assert len(first.current_rows) == 7
    rest = session.execute(select, paging_state=first.paging_state)
    assert sorted([*first.current_rows, *rest]) == rows


@pytest.mark.parametrize("kind", [BatchType.LOGGED, BatchType.UNLOGGED], ids=str)
def test_a_batch_mixes_prepared_and_plain(session, table, kind):
    name = table("k int, c int, PRIMARY KEY (k, c)")
    batch = BatchStatement(kind)
    batch.add(session.prepare(f"INSERT INTO {name} (k, c) VALUES (?, ?)"), (1, 1))
    batch.add(f"INSERT INTO {name} (k, c) VALUES (1, %s)", (2,))
    session.execute(batch)
    assert session.execute(f"SELECT k, c FROM {name}").all() == [(1, 1), (1, 2)]


def test_unset_leaves_a_value_and_null_removes_it(cql, table):
    name = table("k int PRIMARY KEY, a int, b int")
    insert = cql.prepare(f"INSERT INTO {name} (a, b, k) VALUES (?, ?, ?)")
    assert insert.routing_key_indexes == [2]
    cql.execute(insert, (1, 2, 0))
    cql.execute(insert, (UNSET_VALUE, None, 0))
    assert cql.execute(f"SELECT a, b FROM {name}").one() == (1, None)


def test_errors_arrive_as_their_kinds(session, keyspace, table):
    name = table("k int PRIMARY KEY")
    with pytest.raises(SyntaxException, match="line 1:0"):
        session.execute("SELEKT 1")
    with pytest.raises(InvalidRequest, match="does not exist"):
        session.execute(f"SELECT * FROM {keyspace}.missing")
    with pytest.raises(AlreadyExists) as exists:
        session.execute(f"CREATE TABLE {name} (k int PRIMARY KEY)")
    assert f"{exists.value.keyspace}.{exists.value.table}" == name
    needs_two = SimpleStatement(
        f"SELECT * FROM {name} WHERE k = 1", consistency_level=ConsistencyLevel.TWO
    )
    with pytest.raises(NoHostAvailable) as refused:
        session.execute(needs_two)
    (cause,) = refused.value.errors.values()
    assert isinstance(cause, Unavailable)
    assert (cause.required_replicas, cause.alive_replicas) == (2, 1)


def test_warnings_reach_the_client(session, table):
    result = session.execute(f"SELECT count(*) FROM {table('k int PRIMARY KEY')}")
    assert result.one() == (0,)
    warnings = " ".join(result.response_future.warnings or [])
    assert ("without partition key" in warnings) == (session.cluster.protocol_version >= 4)


def test_a_prepared_statement_follows_alter(session, cql, table):
    name = table("k int PRIMARY KEY, v text")
    cql.execute(f"INSERT INTO {name} (k, v) VALUES (1, 'one')")
    select = session.prepare(f"SELECT * FROM {name} WHERE k = ?")
    assert session.execute(select, [1]).one() == (1, "one")
    cql.execute(f"ALTER TABLE {name} ADD a int")
    assert session.execute(select, [1]).one() == (1, None, "one")


def test_another_clients_ddl_shows_in_the_metadata(new_session, cql, keyspace):
    metadata = new_session(schema_event_refresh_window=0).cluster.metadata
    name = unique_name("t")
    cql.execute(f"CREATE TABLE {keyspace}.{name} (k int PRIMARY KEY)")
    assert wait_for(lambda: name in metadata.keyspaces[keyspace].tables, "the schema event")


def test_a_session_and_its_statements_outlive_a_restart(new_node):
    node = new_node()
    session = connect(node.address)
    with session.cluster:
        session.execute(
            "CREATE KEYSPACE ks WITH replication = "
            "{'class': 'SimpleStrategy', 'replication_factor': 1}"
        )
        session.execute("USE ks")
        session.execute("CREATE TABLE t (k int PRIMARY KEY)")
        session.execute("INSERT INTO t (k) VALUES (1)")
        select = session.prepare("SELECT k FROM t WHERE k = ?")
        node.restart()

        def answer():
            try:
                return session.execute(select, [1]).all()
            except NoHostAvailable:
                return None

        assert wait_for(answer, "the driver to reconnect") == [(1,)]
