"""Materialized views."""

import json

import pytest
from cassandra import ConsistencyLevel as Level

from harness import unique_name, wait_for
from members import PATIENT, Member, create_keyspace, restore, running_cluster, settle
from queries import assert_invalid, rows, run, storage_stages

COLUMNS = "k int, c int, v int, w text, s set<int>, PRIMARY KEY (k, c)"
KEYED = "k IS NOT NULL AND c IS NOT NULL AND v IS NOT NULL"
BY_V = f"WHERE {KEYED} PRIMARY KEY (v, k, c)"


def view_of(cql, base, definition=BY_V, selection="*"):
    keyspace, name = base.partition(".")[0], unique_name("v")
    cql.execute(
        f"CREATE MATERIALIZED VIEW {keyspace}.{name} AS SELECT {selection} FROM {base} {definition}"
    )
    built = f"SELECT * FROM system.built_views WHERE keyspace_name = '{keyspace}' AND view_name = "
    wait_for(lambda: rows(cql, f"{built}'{name}'"), "the build")
    return f"{keyspace}.{name}"


def test_a_filter_on_a_tuple_follows_a_renamed_column(cql, table):
    base = table(COLUMNS)
    view = view_of(cql, base, "WHERE k IS NOT NULL AND (c) > (1) PRIMARY KEY (c, k)")
    cql.execute(f"ALTER TABLE {base} RENAME c TO d")
    run(cql, *(f"INSERT INTO {base} (k, d) VALUES (0, {d})" for d in (1, 2)))
    assert rows(cql, f"SELECT d FROM {view}") == [(2,)]
    assert "(d) > (1)" in rows(cql, f"DESCRIBE MATERIALIZED VIEW {view}")[0][3]


def test_a_view_follows_its_key_there_and_back(cql, table, node):
    base = table(COLUMNS)
    view = view_of(cql, base)
    cql.execute(f"INSERT INTO {base} (k, c, w, s) VALUES (1, 1, 'a', {{7}}) USING TIMESTAMP 5")
    assert rows(cql, f"SELECT * FROM {view}") == []
    for timestamp, v in enumerate((1, 2, 1), 10):
        cql.execute(f"UPDATE {base} USING TIMESTAMP {timestamp} SET v = {v} WHERE k = 1 AND c = 1")
        for _ in storage_stages(node, view):
            assert rows(cql, f"SELECT v, w, writetime(w), s FROM {view}") == [(v, "a", 5, {7})]
    cql.execute(f"UPDATE {base} SET v = 3 WHERE k = 1 AND c = 1 IF v = 1")
    assert rows(cql, f"SELECT w FROM {view} WHERE v IN (1, 2, 3)") == [("a",)]
    cql.execute(f"DELETE v FROM {base} WHERE k = 1 AND c = 1")
    assert rows(cql, f"SELECT * FROM {view}") == []


def test_a_row_of_several_megabytes_reaches_the_view_whole(cql, table):
    base = table("k int, c int, v int, m map<int, blob>, PRIMARY KEY (k, c)")
    view = view_of(cql, base)
    large = {i: bytes([i]) * 600_000 for i in range(4)}
    cql.execute(cql.prepare(f"UPDATE {base} SET v = 1, m = ? WHERE k = 1 AND c = 1"), [large])
    assert rows(cql, f"SELECT m FROM {view} WHERE v = 1") == [(large,)]


def test_rows_live_as_long_as_what_keeps_them_in_the_base(cql, table):
    base = table(COLUMNS)
    by_v = view_of(cql, base)
    by_c = view_of(cql, base, "WHERE k IS NOT NULL AND c IS NOT NULL PRIMARY KEY (c, k)", "k, c")
    run(
        cql,
        f"UPDATE {base} SET v = 1, w = 'stays' WHERE k = 1 AND c = 1",
        f"UPDATE {base} USING TTL 1 SET v = 1 WHERE k = 1 AND c IN (1, 2)",
    )
    wait_for(lambda: rows(cql, f"SELECT v FROM {base}") == [(None,)], "the expiry")
    assert rows(cql, f"SELECT * FROM {by_v}") == []
    assert rows(cql, f"SELECT * FROM {by_c}") == [(1, 1)]
    cql.execute(f"DELETE w FROM {base} WHERE k = 1 AND c = 1")
    assert rows(cql, f"SELECT * FROM {by_c}") == []


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("k = 1 AND c > 0 AND c <= 1", [(1, 1)]),
        ("k IN (0, 5) AND c IN (0, 2)", [(0, 0), (0, 2)]),
        ("k = 0 AND (c) >= (1 + 1)", [(0, 2)]),
    ],
)
def test_filters_apply_to_old_and_new_rows(cql, table, where, expected):
    base = table(COLUMNS)
    cql.execute(f"UPDATE {base} SET v = 1 WHERE k IN (0, 1) AND c IN (0, 1)")
    view = view_of(cql, base, f"WHERE {where} AND v IS NOT NULL PRIMARY KEY (v, k, c)")
    cql.execute(f"UPDATE {base} SET v = 1 WHERE k IN (0, 1) AND c = 2")
    assert rows(cql, f"SELECT k, c FROM {view}") == expected


def test_a_view_follows_changes_to_its_base(cql, table, new_session):
    base = table(COLUMNS)
    view = view_of(cql, base)
    run(
        cql,
        f"ALTER TABLE {base} ADD x int",
        f"ALTER TABLE {base} RENAME c TO d",
        f"ALTER MATERIALIZED VIEW {view} WITH comment = 'note'",
        f"INSERT INTO {base} (k, d, v, x) VALUES (1, 2, 3, 4)",
    )
    assert rows(cql, f"SELECT k, d, v, x FROM {view}") == [(1, 2, 3, 4)]
    keyspace, name = view.split(".")
    known = new_session().cluster.metadata.keyspaces[keyspace]
    assert name not in known.tables
    assert known.views[name].where_clause == KEYED.replace("c IS", "d IS")
    assert known.views[name].options["comment"] == "note"

    described = rows(cql, f"DESCRIBE MATERIALIZED VIEW {view}")
    assert rows(cql, f"DESCRIBE TABLE {base}")[1:] == described
    assert described[0][3].startswith(
        f"CREATE MATERIALIZED VIEW {view} AS\n    SELECT *\n    FROM {base}\n    WHERE k IS NOT "
        "NULL AND d IS NOT NULL AND v IS NOT NULL\n    PRIMARY KEY (v, k, d)\n WITH CLUSTERING"
    )
    cql.execute(f"TRUNCATE {base}")
    assert rows(cql, f"SELECT * FROM {view}") == []
    run(cql, f"DROP MATERIALIZED VIEW {view}", described[0][3])
    assert rows(cql, f"DESCRIBE {view}") == described


def test_what_is_refused(cql, table, keyspace):
    base = table(COLUMNS)
    view = view_of(cql, base)
    new = f"CREATE MATERIALIZED VIEW {keyspace}.refused AS SELECT"
    every = f"{new} * FROM {base}"
    for statement, phrase in [
        (f"INSERT INTO {view} (v, k, c) VALUES (1, 1, 1)", "Cannot directly modify"),
        (f"TRUNCATE {view}", "Cannot TRUNCATE materialized view directly"),
        (f"DROP TABLE {view}", "Cannot use DROP TABLE on a materialized view"),
        (f"ALTER TABLE {view} ADD x int", "Cannot use ALTER TABLE on a materialized view"),
        (f"CREATE INDEX ON {view} (w)", "Secondary indexes on materialized views"),
        (f"DROP TABLE {base}", "materialized views still depend on it"),
        (f"ALTER TABLE {base} DROP w", "Cannot drop column w on base table"),
        (f"DROP MATERIALIZED VIEW {base}", "doesn't exist"),
        (f"{new} * FROM {view} {BY_V}", "against other materialized views"),
        (f"{new} w FROM {base} {BY_V}", "Unknown column 'v' referenced in PRIMARY KEY"),
        (f"{new} ttl(w) FROM {base} {BY_V}", "Can only select columns by name"),
        (f"{every} WHERE {KEYED} PRIMARY KEY (v, k)", "without primary key columns c"),
        (f"{every} WHERE {KEYED} PRIMARY KEY (v, w, k, c)", "more than one non-primary key"),
        (f"{every} WHERE {KEYED} PRIMARY KEY (s, k, c)", "Invalid non-frozen collection"),
        (f"{every} WHERE c > 3 PRIMARY KEY (v, k, c)", "columns v, k must be restricted"),
        (f"{every} WHERE {KEYED} AND v = 1 PRIMARY KEY (v, k, c)", "v restricted illegally"),
        (f"{every} {BY_V} WITH CLUSTERING ORDER BY (k DESC)", "must exactly match"),
        (f"{every} {BY_V} WITH default_time_to_live = 1", "Cannot set default_time_to_live"),
    ]:
        assert_invalid(cql, statement, phrase)


@pytest.mark.manto_only
def test_a_value_too_long_for_the_key_of_a_view_is_refused(cql, table):
    base = table("k int PRIMARY KEY, v text")
    view_of(cql, base, "WHERE k IS NOT NULL AND v IS NOT NULL PRIMARY KEY (v, k)")
    assert_invalid(cql, f"UPDATE {base} SET v = ? WHERE k = 1", "Key length of", ["x" * 70_000])
    assert rows(cql, f"SELECT * FROM {base}") == []


@pytest.mark.manto_only
def test_updates_wait_through_a_crash_for_a_replica_of_the_view(tmp_path_factory):
    options = [*PATIENT, "--hinted-handoff-enabled=false"]
    with running_cluster(tmp_path_factory, [options] * 2) as members:
        first, second = members
        create_keyspace(first, "ks", 1)
        first.run(Level.ONE, f"CREATE TABLE ks.t ({COLUMNS})")
        first.run(Level.ONE, f"CREATE MATERIALIZED VIEW ks.v AS SELECT * FROM ks.t {BY_V}")
        k = next(k for k in range(99) if first.replicas("ks.t", k) == {first.address})
        old, new = [v for v in range(99) if first.replicas("ks.v", v) == {second.address}][:2]
        update = f"UPDATE ks.t SET v = {{}} WHERE k = {k} AND c = 0"
        first.run(Level.ONE, update.format(old))
        assert second.run(Level.ONE, "SELECT v FROM ks.v") == [(old,)]

        second.node.stop()
        settle(members)
        first.run(Level.ONE, update.format(new))
        first.node.kill()
        first.node.shards = 2
        restore(members)
        wait_for(lambda: second.run(Level.ONE, "SELECT v FROM ks.v") == [(new,)], "the view")


@pytest.mark.manto_only
def test_repair_mends_a_view_whose_base_has_lost_writes(new_node):
    node = new_node("--auto-repair=false", shards=1)
    cql = node.connect()
    cql.execute(
        "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
    )
    cql.execute(f"CREATE TABLE ks.t ({COLUMNS})")
    by_c = "WHERE k IS NOT NULL AND c IS NOT NULL PRIMARY KEY (c, k)"
    views = [view_of(cql, "ks.t"), view_of(cql, "ks.t", by_c)]
    [(table_id,)] = rows(cql, "SELECT id FROM system_schema.tables WHERE keyspace_name = 'ks'")
    update = "UPDATE ks.t USING TIMESTAMP {} SET {} WHERE k = 1 AND c IN ({})".format

    def files():
        node.flush("ks")
        return set(node.data.glob(f"shard-*/{table_id}-*.sst"))

    def repair(*options):
        answer = json.loads(node.admin("repair", *options, "--json", "ks", "t").stdout)
        return [view["mended_rows"] for view in answer["views"]]

    def are_in_step():
        base = sorted(rows(cql, "SELECT k, c, v, w FROM ks.t"))
        return [sorted(rows(cql, f"SELECT k, c, v, w FROM {view}")) == base for view in views]

    cql.execute(update(10, "v = 1, w = 'kept'", "1, 2, 3, 4"))
    kept = files()
    run(cql, update(20, "v = 2", 1), update(20, "w = 'lost'", 2), update(20, "v = 5", 5))
    cql.execute("DELETE FROM ks.t USING TIMESTAMP 20 WHERE k = 1 AND c = 3")
    [lost] = files() - kept
    assert repair() == [0, 0]

    node.stop()
    lost.write_bytes(b"")
    cql = node.start().connect()
    node.admin("scrub", "--skip-corrupted", "ks", "t")
    assert rows(cql, "SELECT v, w FROM ks.t") == [(1, "kept")] * 4
    assert are_in_step() == [False, False]
    assert sorted(repair("--full")) == [4, 5]
    assert are_in_step() == [True, True]
    assert repair("--full") == [0, 0]

    # These are older than what was lost.
    run(cql, update(15, "w = 'later'", "1, 2, 3"), update(16, "v = 7", 1))
    repair()
    assert are_in_step() == [True, True]

    member = Member(node)
    node.flush("ks")
    repair()
    before = member.metric("view_rows_checked")
    cql.execute(update(30, "w = 'last'", 4))
    assert repair() == [0, 0]
    assert member.metric("view_rows_checked") == before + 4  # One row, of two views, both ways.
