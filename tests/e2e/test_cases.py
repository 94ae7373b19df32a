"""Scripts that follow public bug reports against Cassandra and ScyllaDB, on one node."""

import pytest
from cassandra.concurrent import execute_concurrent_with_args

from harness import Node
from queries import assert_invalid, rows, run

pytestmark = pytest.mark.manto_only

TWENTY_YEARS = 630_720_000


@pytest.fixture(scope="module")
def own_node(tmp_path_factory, shards):
    node = Node(tmp_path_factory.mktemp("cases"), shards=shards)
    try:
        node.start().connect().execute(
            "CREATE KEYSPACE cases WITH replication = "
            "{'class': 'SimpleStrategy', 'replication_factor': 1}"
        )
        yield node
    finally:
        node.close()


def session_of(node, **options):
    session = node.connect(schema_metadata_enabled=False, **options)
    session.set_keyspace("cases")
    return session


def sessions_through_stages(node):
    """A session now, and after each of a flush, a compaction and a restart."""
    session = session_of(node)
    yield session
    node.flush("cases")
    yield session
    node.compact("cases")
    yield session
    yield session_of(node.restart())


def test_tombstones_do_not_make_a_partition_unreadable(own_node):
    cql = session_of(own_node)
    cql.execute("CREATE TABLE jobs (lane int, seq int, note text, PRIMARY KEY (lane, seq))")
    insert = cql.prepare("UPDATE jobs SET note = 'todo' WHERE lane = 1 AND seq IN ?")
    delete = cql.prepare("DELETE FROM jobs WHERE lane = 1 AND seq IN ?")
    for statement in (insert, delete):
        for first in range(1, 150_001, 10_000):
            cql.execute(statement, [list(range(first, first + 10_000))])
    cql.execute(insert, [[150_001]])
    for cql in sessions_through_stages(own_node):
        assert rows(cql, "SELECT seq FROM jobs WHERE lane = 1 LIMIT 1", page_size=10) == [
            (150_001,)
        ]
    cql.execute("DROP TABLE jobs")


def test_a_ttl_may_end_after_2038(own_node):
    cql = session_of(own_node)
    cql.execute("CREATE TABLE deeds (id int PRIMARY KEY, body text)")
    insert = "INSERT INTO deeds (id, body) VALUES ({}, '{}') USING TTL {}"
    cql.execute(insert.format(1, "keep", TWENTY_YEARS))
    assert_invalid(cql, insert.format(2, "over", TWENTY_YEARS + 1), "ttl is too large")
    for cql in sessions_through_stages(own_node):
        ((body, ttl),) = rows(cql, "SELECT body, ttl(body) FROM deeds")
        assert body == "keep"
        assert TWENTY_YEARS - 3600 < ttl <= TWENTY_YEARS


def test_one_of_many_contenders_gets_the_lock(own_node):
    cql = session_of(own_node)
    cql.execute("CREATE TABLE latch (name text PRIMARY KEY, holder int)")
    take = cql.prepare("INSERT INTO latch (name, holder) VALUES ('mill', ?) IF NOT EXISTS")
    for _ in range(10):
        results = execute_concurrent_with_args(cql, take, [[i] for i in range(16)], concurrency=16)
        replies = [result.one() for _, result in results]
        (winner,) = [i for i, reply in enumerate(replies) if reply.applied]
        assert {reply.holder for reply in replies if not reply.applied} == {winner}
        assert cql.execute(
            f"DELETE FROM latch WHERE name = 'mill' IF holder = {winner}"
        ).was_applied


def test_a_deletion_wins_over_an_insert_in_the_same_batch(own_node):
    run(
        session_of(own_node),
        "CREATE TABLE bins (id int PRIMARY KEY, v int)",
        "BEGIN BATCH DELETE FROM bins WHERE id = 1; "
        "INSERT INTO bins (id, v) VALUES (1, 11); APPLY BATCH",
        "BEGIN BATCH DELETE FROM bins USING TIMESTAMP 500 WHERE id = 2; "
        "INSERT INTO bins (id, v) VALUES (2, 22) USING TIMESTAMP 501; APPLY BATCH",
    )
    for cql in sessions_through_stages(own_node):
        assert rows(cql, "SELECT id, v FROM bins") == [(2, 22)]


@pytest.mark.parametrize("version", [4, 5])
def test_two_clients_decode_select_star_after_alter(cql, new_session, table, version):
    parts = table("id int PRIMARY KEY, name text, weight int")
    cql.execute(f"INSERT INTO {parts} (id, name, weight) VALUES (1, 'bolt', 12)")
    clients = [new_session(protocol_version=version, schema_metadata_enabled=False) for _ in "AB"]
    statements = [client.prepare(f"SELECT * FROM {parts} WHERE id = ?") for client in clients]
    cql.execute(f"ALTER TABLE {parts} ADD colour text")
    for client, statement in zip(clients, statements, strict=True):
        row = client.execute(statement, [1]).one()
        assert row._asdict() == {"id": 1, "colour": None, "name": "bolt", "weight": 12}


def test_selected_columns_do_not_change_which_rows_match(own_node):
    cql = session_of(own_node)
    cql.execute("CREATE TABLE scans (box int, tag int, n int, img blob, PRIMARY KEY (box, tag, n))")
    insert = cql.prepare("INSERT INTO scans (box, tag, n, img) VALUES (?, ?, ?, ?)")
    keys = [(box, n) for box in range(1, 4) for n in range(1, 6)]
    for box, n in keys:
        cql.execute(insert, [box, 7, n, bytes(600_000)])
        cql.execute(insert, [box, 8, n, b""])
    matching = "FROM scans WHERE tag = 7 ALLOW FILTERING"
    for cql, page_size in zip(sessions_through_stages(own_node), (5000, 1, 4, 8), strict=True):
        assert rows(cql, f"SELECT count(*), img {matching}", None, page_size)[0][0] == 15
        found = rows(cql, f"SELECT box, n, img {matching}", None, page_size)
        assert sorted(row[:2] for row in found) == keys


def test_deleted_rows_stay_gone_in_a_reverse_read(own_node):
    cql = session_of(own_node)
    cql.execute("CREATE TABLE marks (k int, c int, PRIMARY KEY (k, c))")
    run(cql, *(f"INSERT INTO marks (k, c) VALUES (1, {c})" for c in range(1, 7)))
    own_node.flush("cases")
    cql.execute("DELETE FROM marks WHERE k = 1 AND c >= 2 AND c <= 4")
    for cql in sessions_through_stages(own_node):
        for page_size in (1, 2, 100):
            found = rows(cql, "SELECT c FROM marks WHERE k = 1 ORDER BY c DESC", None, page_size)
            assert found == [(6,), (5,), (1,)]


def test_the_selected_columns_do_not_change_what_an_index_finds(own_node):
    cql = session_of(own_node)
    cql.execute(
        "CREATE TABLE photos (box int, tag int, n int, img blob, PRIMARY KEY (box, tag, n))"
    )
    cql.execute("CREATE INDEX ON photos (tag)")
    insert = cql.prepare("INSERT INTO photos (box, tag, n, img) VALUES (?, 7, ?, ?)")
    keys = [(box, n) for box in range(1, 4) for n in range(1, 6)]
    image = bytes(600_000)
    for key in keys:
        cql.execute(insert, [*key, image])
    for page_size, cql in zip((1, 4, 7, 5000), sessions_through_stages(own_node), strict=True):
        where = "FROM photos WHERE tag = 7"
        assert rows(cql, f"SELECT count(*) {where}", page_size=page_size) == [(15,)]
        assert rows(cql, f"SELECT count(*), img {where}", page_size=page_size) == [(15, image)]
        found = rows(cql, f"SELECT box, n, img {where}", page_size=page_size)
        assert sorted(found) == [(*key, image) for key in keys]
    cql.execute("DROP TABLE photos")


@pytest.mark.parametrize("count", [130, 511, 512, 1025])
def test_a_large_write_leaves_no_ghost_in_a_view(own_node, count):
    cql = session_of(own_node)
    inserts = [f"INSERT INTO stock (shop, item) VALUES (4, {i});" for i in range(1, count + 1)]
    run(
        cql,
        "CREATE TABLE stock (shop int, item int, PRIMARY KEY (shop, item))",
        "CREATE MATERIALIZED VIEW by_item AS SELECT * FROM stock "
        "WHERE shop IS NOT NULL AND item IS NOT NULL PRIMARY KEY (item, shop)",
        "INSERT INTO stock (shop, item) VALUES (4, 9000)",
        f"BEGIN BATCH {' '.join(inserts)} "
        "DELETE FROM stock WHERE shop = 4 AND item = 9000; APPLY BATCH",
    )
    for cql in sessions_through_stages(own_node):
        assert rows(cql, "SELECT count(*) FROM by_item") == [(count,)]
        assert rows(cql, "SELECT * FROM by_item WHERE item = 9000") == []
    cql.execute("DELETE FROM stock WHERE shop = 4 AND item > 1")
    assert rows(cql, "SELECT * FROM by_item") == [(1, 4)]
    run(cql, "DROP MATERIALIZED VIEW by_item", "DROP TABLE stock")
