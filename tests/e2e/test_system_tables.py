"""The tables that drivers and tools learn about a server from."""

from concurrent.futures import ThreadPoolExecutor

import cassandra
import pytest
from cassandra import InvalidRequest
from cassandra.query import SimpleStatement

from harness import unique_name, wait_for
from queries import assert_invalid, rows


def test_local_describes_the_node(cql, host):
    (local,) = cql.execute("SELECT * FROM system.local WHERE key = 'local'")
    assert local.rpc_address == host
    assert local.rpc_port == 9042
    assert local.data_center == "datacenter1"
    assert local.partitioner == "org.apache.cassandra.dht.Murmur3Partitioner"
    assert local.release_version.startswith("5.0.")
    assert len({int(token) for token in local.tokens}) == 16
    assert not list(cql.execute("SELECT * FROM system.local WHERE key = 'other'"))
    assert not list(cql.execute("SELECT * FROM system.peers_v2"))


def test_the_schema_version_follows_changes(cql, table):
    query = "SELECT schema_version FROM system.local"
    before = cql.execute(query).one()
    table("k int PRIMARY KEY")
    assert cql.execute(query).one() != before


def test_an_unknown_system_table_is_invalid(cql):
    with pytest.raises(InvalidRequest):
        cql.execute("SELECT * FROM system_schema.scylla_tables")


def test_only_a_virtual_table_is_filtered_unasked(cql):
    assert rows(cql, "SELECT name FROM system_views.settings WHERE value = '9042'") == [
        ("native_transport_port",)
    ]
    assert_invalid(cql, "SELECT * FROM system.local WHERE rack = 'rack1'", "ALLOW FILTERING")


def test_a_view_cannot_be_written(cql):
    update = "UPDATE system_views.settings SET value = '1' WHERE name = 'num_tokens'"
    assert_invalid(cql, update, "Modification is not supported by table system_views.settings")


def test_columns_and_dropped_columns(cql, keyspace, table):
    pair = unique_name("pair")
    cql.execute(f"CREATE TYPE {keyspace}.{pair} (a int, b list<text>)")
    name = table(
        f'b int, a int, "C" text, s int STATIC, v set<int>, gone list<frozen<{pair}>>, '
        'PRIMARY KEY ((b, a), "C")',
        'WITH CLUSTERING ORDER BY ("C" DESC)',
    )
    cql.execute(f"ALTER TABLE {name} DROP gone")
    where = "WHERE keyspace_name = '{}' AND table_name = '{}'".format(*name.split("."))
    columns = "column_name, kind, position, clustering_order, type"
    assert list(cql.execute(f"SELECT {columns} FROM system_schema.columns {where}")) == [
        ("C", "clustering", 0, "desc", "text"),
        ("a", "partition_key", 1, "none", "int"),
        ("b", "partition_key", 0, "none", "int"),
        ("s", "static", -1, "none", "int"),
        ("v", "regular", -1, "none", "set<int>"),
    ]
    dropped = cql.execute(f"SELECT column_name, type FROM system_schema.dropped_columns {where}")
    assert list(dropped) == [("gone", "list<frozen<tuple<int, frozen<list<text>>>>>")]
    types = f"SELECT * FROM system_schema.types WHERE keyspace_name = '{keyspace}'"
    assert list(cql.execute(types)) == [(keyspace, pair, ["a", "b"], ["int", "list<text>"])]


def test_the_driver_rebuilds_the_schema(cql, keyspace, table, new_session):
    name = table("k int PRIMARY KEY, n counter", "WITH comment = 'hits' AND gc_grace_seconds = 5")
    keyspaces = new_session().cluster.metadata.keyspaces
    metadata = keyspaces[keyspace].tables[name.split(".")[1]]
    assert not metadata.is_compact_storage
    assert metadata.options["comment"] == "hits"
    assert metadata.options["gc_grace_seconds"] == 5
    assert keyspaces[keyspace].replication_strategy.replication_factor == 1
    assert keyspaces["system_views"].virtual
    assert list(keyspaces["system_views"].tables["settings"].columns) == ["name", "value"]
    assert {"sessions", "events"} == set(keyspaces["system_traces"].tables)


@pytest.mark.parametrize(
    "restriction",
    [
        "",
        "WHERE keyspace_name = 'system_schema' ORDER BY table_name DESC",
        "WHERE keyspace_name IN ('system', 'system_traces') AND table_name > 'local'",
    ],
)
def test_pages_add_up(cql, restriction):
    query = f"SELECT table_name, column_name FROM system_schema.columns {restriction} LIMIT 60"
    whole = list(cql.execute(query))
    assert len(whole) > 30
    assert list(cql.execute(SimpleStatement(query, fetch_size=7))) == whole


def test_prepared_statements_are_listed(cql, table):
    text = f"SELECT * FROM {table('k int PRIMARY KEY')} WHERE k = ?"
    prepared = cql.prepare(text)
    query = "SELECT query_string FROM system.prepared_statements WHERE prepared_id = %s"
    assert list(cql.execute(query, [prepared.query_id])) == [(text,)]


@pytest.mark.manto_only
def test_estimates_cover_the_ring_and_count_the_partitions(cql, node, keyspace, table):
    name = table("k int PRIMARY KEY, v text")
    for key in range(160):
        cql.execute(f"INSERT INTO {name} (k, v) VALUES ({key}, 'value')")
    node.flush(keyspace)
    where = "WHERE keyspace_name = '{}' AND table_name = '{}'".format(*name.split("."))
    found = list(cql.execute(f"SELECT * FROM system.size_estimates {where}"))
    tokens = sorted(cql.execute("SELECT tokens FROM system.local").one().tokens, key=int)
    ranges = set(zip(tokens, tokens[1:] + tokens[:1], strict=True))
    assert {(row.range_start, row.range_end) for row in found} == ranges
    assert sum(row.partitions_count for row in found) == 160
    assert all(row.mean_partition_size > 0 for row in found)
    assert cql.execute(f"SELECT count(*) FROM system.table_estimates {where}").one() == (32,)
    assert cql.execute(f"SELECT mebibytes FROM system_views.disk_usage {where}").one() == (1,)


def test_views_show_what_a_table_costs(cql, node, table):
    name = table("k int, c int, v blob, PRIMARY KEY (k, c)")
    cql.execute(f"INSERT INTO {name} (k, c, v) VALUES (1, 9, %s)", [bytes(3 << 19)])
    for c in range(4):
        cql.execute(f"DELETE FROM {name} WHERE k = 1 AND c = {c}")
    cql.execute(f"SELECT c FROM {name} WHERE k = 1 LIMIT 1")
    node.flush(name)
    where = "WHERE keyspace_name = '{}' AND table_name = '{}'".format(*name.split("."))

    def view(columns, title):
        return cql.execute(f"SELECT {columns} FROM system_views.{title} {where}").one()

    for title, requests in ("local_read_latency", 1), ("local_write_latency", 5):
        count, median, longest = view("count, p50th_ms, max_ms", title)
        assert count == requests
        assert 0 < median <= longest
    assert view("max", "tombstones_per_read") == (4,)
    assert view("mebibytes", "max_partition_size") == (2,)

    with ThreadPoolExecutor(1) as pool:

        def catch_a_compaction():
            compaction = pool.submit(node.compact, name)
            task = None
            while not (task or compaction.done()):
                task = view("progress, total, unit", "sstable_tasks")
            return task

        progress, total, unit = wait_for(catch_a_compaction, "a compaction to show")
    assert (progress <= total, total > 0, unit) == (True, True, "bytes")


def test_settings(cql):
    query = "SELECT value FROM system_views.settings WHERE name = 'native_transport_port'"
    assert cql.execute(query).one() == ("9042",)


def test_clients_shows_the_connections_of_every_shard(cql, new_session, keyspace):
    sessions = [new_session(protocol_version=4, schema_metadata_enabled=False) for _ in range(3)]
    for session in sessions:
        session.set_keyspace(keyspace)
        for _ in range(20):
            session.execute("SELECT key FROM system.local")

    def clients():
        found = cql.execute("SELECT * FROM system_views.clients")
        return [client for client in found if client.keyspace_name == keyspace]

    assert len(clients()) == len(sessions)
    for client in clients():
        assert client.client_options["DRIVER_NAME"] == client.driver_name
        assert (client.protocol_version, client.connection_stage) == (4, "ready")
        assert client.driver_version == cassandra.__version__ and client.request_count > 20
    for session in sessions:
        session.cluster.shutdown()
    wait_for(lambda: not clients(), "the connections to go")


def test_gossip_info_agrees_with_system_local(cql):
    local = cql.execute("SELECT * FROM system.local").one()
    (info,) = cql.execute("SELECT * FROM system_views.gossip_info")
    assert (info.address, info.port) == (local.broadcast_address, local.broadcast_port)
    assert (info.host_id, info.dc, info.rpc_ready) == (
        str(local.host_id),
        local.data_center,
        "true",
    )


@pytest.mark.manto_only
def test_metrics_count_requests(cql):
    query = "SELECT value FROM system_views.metrics WHERE name = 'native_requests'"
    assert 0 < cql.execute(query).one().value < cql.execute(query).one().value
