"""A short statement cannot take any amount of memory or time."""

from contextlib import suppress

import pytest
from cassandra import InvalidRequest
from cassandra.query import BatchStatement

from harness import unique_name, wait_for
from queries import assert_invalid, rows, trace_of

pytestmark = pytest.mark.manto_only

TOO_MUCH = "The statement computes too much"
TOO_LARGE = "MiB to plan"


@pytest.fixture(scope="module")
def things(table):
    return table("k int PRIMARY KEY, t text, b blob, l list<int>, m map<int, int>, s set<int>")


def test_nested_escapes_stop_at_the_size_of_a_value(cql, things):
    cql.execute(f"INSERT INTO {things} (k, t) VALUES (1, '\"')")
    assert rows(cql, f"SELECT to_json(to_json(t)) FROM {things} WHERE k = 1") == [(r'"\"\\\"\""',)]
    assert_invalid(cql, f"SELECT {'to_json(' * 40}t{')' * 40} FROM {things} WHERE k = 1", TOO_MUCH)


@pytest.mark.parametrize(
    ("selectors", "phrase"),
    [
        (f"collection_count([{', '.join('b' * 65)}])", TOO_MUCH),
        (", ".join([f"collection_count([{', '.join('b' * 20)}])"] * 20), TOO_MUCH),
        (", ".join(["max(b)"] * 300), TOO_MUCH),
        (", ".join("b" * 65), "The result is larger than 64 MiB"),
    ],
    ids=["value", "row", "aggregates", "result"],
)
def test_a_repeated_column_stops_at_its_limit(cql, things, selectors, phrase):
    rows(cql, f"INSERT INTO {things} (k, b) VALUES (2, ?)", [bytes(1 << 20)])
    assert_invalid(cql, f"SELECT {selectors} FROM {things} WHERE k = 2", phrase)


def test_a_write_is_refused_rather_than_judged_by_a_part_of_its_rows(cql, table):
    name = table("k int, c int, l list<blob>, PRIMARY KEY (k, c)")
    for c in range(6):
        rows(cql, f"INSERT INTO {name} (k, c, l) VALUES (0, {c}, ?)", [[bytes(14 << 20)]])
    deletes = "; ".join(f"DELETE FROM {name} WHERE k = 0 AND c = {c} IF EXISTS" for c in range(6))
    for statement in [
        f"BEGIN BATCH {deletes} APPLY BATCH",
        f"DELETE l[0] FROM {name} WHERE k = 0 AND c IN (0, 1, 2, 3, 4, 5)",
    ]:
        assert_invalid(cql, statement, "must read first take more than 64 MiB")
    assert rows(cql, f"SELECT count(l) FROM {name} WHERE k = 0 AND c IN (0, 5)") == [(2,)]
    cql.execute(f"DROP TABLE {name}")


def test_list_operations_that_each_pass_over_a_long_list_are_bounded(cql, things):
    rows(cql, f"INSERT INTO {things} (k, l) VALUES (3, ?)", [list(range(50_000))])
    update = f"UPDATE {things} SET {', '.join(['l = l - [7]'] * 100)} WHERE k = 3"
    assert_invalid(cql, update, "Too many list operations")
    updates = f"UPDATE {things} SET l = l - [7] WHERE k = 3 " * 100
    assert_invalid(cql, f"BEGIN BATCH {updates} APPLY BATCH", "Too many list operations")
    assert rows(cql, f"SELECT collection_count(l) FROM {things} WHERE k = 3") == [(50_000,)]


def test_a_batch_reads_a_partition_once_for_all_its_list_operations(cql, table):
    name = table("k int, c int, s list<int> STATIC, l list<int>, PRIMARY KEY (k, c)")
    cql.execute(f"UPDATE {name} SET s = [1, 2] WHERE k = 1")
    cql.execute(f"UPDATE {name} SET l = [1, 2, 3] WHERE k = 1 AND c IN (1, 2)")
    updates = [
        "l = l - [1] WHERE k = 1 AND c = 2",
        "s[0] = 9 WHERE k = 1",
        "l[2] = 8 WHERE k = 1 AND c IN (1, 2)",
    ]
    batch = " ".join(f"UPDATE {name} SET {update}" for update in updates)
    steps = trace_of(cql, f"BEGIN BATCH {batch} APPLY BATCH").events
    assert sum("Reading a partition" in step.description for step in steps) == 1
    assert rows(cql, f"SELECT s, l FROM {name}") == [([9, 2], [1, 2, 8]), ([9, 2], [2, 8])]


@pytest.fixture(scope="module")
def wide_type(cql, keyspace):
    name = f"{keyspace}.{unique_name('wide')}"
    cql.execute(f"CREATE TYPE {name} ({', '.join(f'f{i} int' for i in range(4096))})")
    return name


def test_the_memory_of_a_requests_plans_is_bounded(cql, table, wide_type):
    name = table(f"k int, c int, w frozen<{wide_type}>, PRIMARY KEY (k, c)")
    inserts = [f"INSERT INTO {name} (k, c, w) VALUES (1, {c}, {{f0: ?}})" for c in range(1000)]
    assert_invalid(cql, f"BEGIN BATCH {' '.join(inserts)} APPLY BATCH", TOO_LARGE, [0] * 1000)
    batch = BatchStatement()
    for insert in inserts:
        batch.add(insert.replace("?", "0"))
    with pytest.raises(InvalidRequest, match=TOO_LARGE):
        cql.execute(batch)
    assert rows(cql, f"SELECT c FROM {name}") == []


def test_the_types_that_a_reply_spells_out_are_bounded(cql, table, wide_type):
    name = table(f"k int PRIMARY KEY, w frozen<{wide_type}>")
    assert_invalid(cql, f"SELECT {', '.join('w' * 300)} FROM {name}", "parts in all")


def test_many_tests_of_one_collection_are_each_answered(cql, things):
    evens = list(range(0, 400, 2))
    values = [evens[::-1], {n: -n for n in evens}, set(evens)]
    rows(cql, f"INSERT INTO {things} (k, l, m, s) VALUES (4, ?, ?, ?)", values)
    filters = "l CONTAINS {0}", "s CONTAINS {0}", "m CONTAINS KEY {0}", "m CONTAINS -{0}"
    for form in (*filters, "m[{0}] = -{0}", "l[{1}] = {0}"):
        for last in 0, 200, 398, 201, 402:
            tests = " AND ".join(form.format(n, abs(398 - n) // 2) for n in [*evens[:20], last])
            update = f"UPDATE {things} SET t = '' WHERE k = 4 IF {tests}"
            assert cql.execute(update).was_applied == (last in evens), tests
            if not form.startswith("l["):
                select = f"SELECT k FROM {things} WHERE k = 4 AND {tests} ALLOW FILTERING"
                assert rows(cql, select) == [(4,)] * (last in evens), tests


def test_many_selections_from_one_collection_follow_each_row(cql, things):
    maps = {k: {n: k * n for n in range(0, 40, k)} for k in (5, 6, 7)}
    for k, entries in maps.items():
        for n, value in entries.items():
            cql.execute(
                f"UPDATE {things} USING TIMESTAMP {n + 1} SET m[{n}] = {value} WHERE k = {k}"
            )
    keys = range(41, -2, -1)
    selectors = (f"m[{n}], writetime(m[{n}]), m[{n}..{n + 6}]" for n in keys)
    found = rows(cql, f"SELECT {', '.join(selectors)} FROM {things} WHERE k IN (5, 6, 7)")
    for row, entries in zip(found, maps.values(), strict=True):
        assert list(row[0::3]) == [entries.get(n) for n in keys]
        assert list(row[1::3]) == [n + 1 if n in entries else None for n in keys]
        assert [list(part or ()) for part in row[2::3]] == [
            [key for key in entries if n <= key <= n + 6] for n in keys
        ]


def additions_accepted(cql, statement, value):
    """How many times `statement` adds a new key with `value`, before the row is full."""
    prepared = cql.prepare(statement)
    for count in range(1000):
        try:
            cql.execute(prepared, [count, value])
        except InvalidRequest as refusal:
            message = str(refusal)
            break
    else:
        pytest.fail("the row grows without limit")
    assert "its collections hold over 8 MiB" in message
    return count


def test_additions_to_a_row_stop_at_its_limit(new_node):
    cql = new_node(memory="256M").connect()
    cql.execute(
        "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
    )
    cql.execute(
        "CREATE TABLE ks.t (k int, c int, s map<int, blob> STATIC, m map<int, blob>, "
        "l list<int>, v int, PRIMARY KEY (k, c))"
    )
    row = "WHERE k = 1 AND c = 1"
    count = additions_accepted(cql, f"UPDATE ks.t SET m[?] = ? {row}", bytes(64 << 10))
    assert 128 <= count <= 128 + 9
    assert rows(cql, f"SELECT collection_count(m) FROM ks.t {row}") == [(count,)]

    append = f"UPDATE ks.t SET l = l + [1] {row}"
    assert_invalid(cql, f"{append} IF EXISTS", "Cannot add to this row of ks.t")
    other = "UPDATE ks.t SET l = l + [1] WHERE k = 2 AND c = 1"
    assert_invalid(cql, f"BEGIN BATCH {other}; {append} APPLY BATCH", "Cannot add")
    assert rows(cql, "SELECT l FROM ks.t WHERE k = 2") == []
    for allowed in (
        "UPDATE ks.t SET l = l + [1] WHERE k = 1 AND c = 2",
        f"UPDATE ks.t SET v = 1, l = [1], m = m - {{0}} {row}",
        f"DELETE m[1] FROM ks.t {row}",
        f"DELETE m FROM ks.t {row}",
    ):
        cql.execute(allowed)

    static = "UPDATE ks.t SET s[?] = ? WHERE k = 1 IF s != {-1: 0x}"
    assert additions_accepted(cql, static, bytes(3 << 20)) == 3

    def has_room():
        with suppress(InvalidRequest):
            return cql.execute(append) is not None
        return False

    wait_for(has_room, "an emptied row to take additions")
    assert rows(cql, f"SELECT l FROM ks.t {row}") == [([1, 1],)]
