"""Prepared statements: their markers, their ids, and the cache that holds them."""

from contextlib import ExitStack, closing

import pytest

import wire
from harness import unique_name
from queries import rows

ONE = wire.integer(1)


@pytest.fixture(scope="module")
def t(table):
    return table(
        "a int, b text, c int, d int, l list<int>, m map<text, int>, PRIMARY KEY ((a, b), c, d)"
    )


@pytest.fixture
def dial():
    with ExitStack() as stack:
        yield lambda host: stack.enter_context(closing(wire.Connection(host, 4))).start()


@pytest.mark.parametrize(
    ("text", "markers", "routing"),
    [
        ("SELECT * FROM @ WHERE b = ? AND a = :x", "b varchar, x int", [1, 0]),
        ("SELECT * FROM @ WHERE b = ? AND a = 1", "b varchar", None),
        ("SELECT * FROM @ WHERE a IN ? AND b = ?", "in(a) list<int>, b varchar", None),
        (
            "SELECT * FROM @ WHERE token(a, b) > ? PER PARTITION LIMIT ? LIMIT ?",
            "partition key token bigint, [per_partition_limit] int, [limit] int",
            None,
        ),
        (
            "SELECT * FROM @ WHERE (c, d) IN ? AND m[?] = ? AND l CONTAINS ? ALLOW FILTERING",
            "in(c,d) list<frozen<tuple<int, int>>>, key(m) varchar, value(m) int, value(l) int",
            None,
        ),
        (
            "INSERT INTO @ (d, b, a, c) VALUES (0, ?, ?, 0) USING TTL ? AND TIMESTAMP ?",
            "b varchar, a int, [ttl] int, [timestamp] bigint",
            [1, 0],
        ),
        ("SELECT * FROM @ WHERE a IN (?, 1) AND b < ? ALLOW FILTERING", "a int, b varchar", [0, 1]),
        ("INSERT INTO @ JSON ?", "[json] varchar", None),
        (
            "UPDATE @ SET l[?] = ?, m = m - ? WHERE a = 1 AND b = '' AND (c, d) = ? IF m[''] IN ?",
            "idx(l) int, value(l) int, m set<varchar>, (c,d) frozen<tuple<int, int>>, "
            "in(value(m)) list<int>",
            None,
        ),
    ],
)
def test_markers_are_described_and_routed_by(cql, t, text, markers, routing):
    prepared = cql.prepare(text.replace("@", t))
    described = [f"{m.name} {m.type.cql_parameterized_type()}" for m in prepared.column_metadata]
    assert ", ".join(described) == markers
    assert (prepared.routing_key_indexes or None) == routing


def test_a_conditional_write_promises_no_result_shape(cql, t):
    text = f"INSERT INTO {t} (a, b, c, d) VALUES (?, '', 0, 0) IF NOT EXISTS"
    assert not cql.prepare(text).result_metadata
    assert rows(cql, text, [7]) == [(True,)]
    assert rows(cql, text, [7]) == [(False, 7, "", 0, 0, None, None)]


def test_values_are_counted_and_checked(dial, host, t):
    connection = dial(host)
    statement = connection.prepare(f"SELECT c FROM {t} WHERE a = ? AND b = ?")
    assert "2 markers(?) in CQL but 1" in connection.execute(statement, ONE).error(wire.INVALID)
    assert "Expected 4 or 0" in connection.execute(statement, b"\1", b"").error(wire.INVALID)
    assert "didn't validate" in connection.execute(statement, ONE, b"\xff").error(wire.INVALID)


def test_one_named_value_serves_every_marker_of_its_name(dial, host, cql, t):
    text = f"INSERT INTO {t} (a, b, c, d) VALUES (:n, :b, :n, :n)"
    named = [wire.string("b") + wire.sized("named"), wire.string("n") + wire.sized(ONE)]
    flags = wire.VALUES | wire.NAMES
    connection = dial(host)
    connection.query(text, flags, wire.short(2) + b"".join(named)).body(wire.RESULT)
    assert rows(cql, f"SELECT c, d FROM {t} WHERE a = 1 AND b = 'named'") == [(1, 1)]
    lacking = connection.query(text, flags, wire.short(1) + named[0])
    assert "Invalid amount of bind variables" in lacking.error(wire.INVALID)


@pytest.mark.threads
def test_a_statement_prepared_once_runs_on_every_connection(dial, host, t):
    statement = dial(host).prepare(f"SELECT count(*) FROM {t} WHERE a = ? AND b = 'none'")
    for _ in range(16):
        assert dial(host).execute(statement, ONE).rows()[1] == [[bytes(8)]]


def test_the_id_depends_on_the_keyspace_only_if_the_text_does(cql, new_session, keyspace, t):
    cql.execute(f"CREATE TABLE {keyspace}.tables (keyspace_name text PRIMARY KEY)")
    here, there = (new_session(schema_metadata_enabled=False) for _ in range(2))
    here.set_keyspace(keyspace)
    there.set_keyspace("system_schema")
    for text, is_shared in ((f"SELECT a FROM {t}", True), ("SELECT * FROM tables", False)):
        assert (here.prepare(text).query_id == there.prepare(text).query_id) == is_shared


def test_a_change_voids_only_the_statements_it_affects(dial, host, cql, keyspace, table, t):
    udt = f"{keyspace}.{unique_name('udt')}"
    cql.execute(f"CREATE TYPE {udt} (x int)")
    name = table(f"k int PRIMARY KEY, u {udt}")
    connection = dial(host)
    bystander = connection.prepare(f"SELECT c FROM {t} WHERE a = ? AND b = 'none'")
    for change in (
        f"ALTER TYPE {udt} ADD y int",
        f"ALTER TABLE {name} ADD v int",
        f"DROP TABLE {name}",
    ):
        affected = connection.prepare(f"SELECT * FROM {name} WHERE k = ?")
        cql.execute(change)
        connection.execute(affected, ONE).error(wire.UNPREPARED)
        assert connection.execute(bystander, ONE).rows()[1] == []


def test_a_statement_still_works_after_truncate(cql, table):
    name = table("k int PRIMARY KEY")
    insert, select = (
        cql.prepare(f"INSERT INTO {name} (k) VALUES (?)"),
        cql.prepare(f"SELECT k FROM {name}"),
    )
    cql.execute(insert, [1])
    cql.execute(f"TRUNCATE {name}")
    cql.execute(insert, [2])
    assert [tuple(row) for row in cql.execute(select)] == [(2,)]


def test_the_cache_evicts_what_is_idle_and_keeps_what_is_used(dial, new_node):
    connection = dial(new_node(memory="128M").address)

    def text(number, size=100_000):
        return f"SELECT key FROM system.local WHERE key = ? /* {number} {'x' * size} */"

    idle, busy = connection.prepare(text(0)), connection.prepare(text(1))
    for number in range(2, 100):
        connection.prepare(text(number))
        assert connection.execute(busy, b"local").rows()[1] == [[b"local"]]
    connection.execute(idle, b"local").error(wire.UNPREPARED)
    huge = connection.call(wire.PREPARE, wire.sized(text(0, 6_000_000)))
    assert "larger than allowed maximum" in huge.error(wire.INVALID)
