"""INSERT, UPDATE and DELETE, with and without conditions."""

import random
import time

import pytest
from cassandra import Unauthorized
from cassandra.query import UNSET_VALUE

from queries import assert_invalid, rows, run, storage_stages, warnings_of

KEYS = iter(range(1, 10**6))


@pytest.fixture
def k():
    """A partition that no other test uses."""
    return next(KEYS)


@pytest.fixture(scope="module")
def t(cql, keyspace, table):
    cql.execute(f"CREATE TYPE {keyspace}.point (x int, y int)")
    return table(
        "k int, c int, st int STATIC, v int, w text, l list<int>, s set<int>, m map<int, text>, "
        "u point, f frozen<list<int>>, PRIMARY KEY (k, c)"
    )


@pytest.fixture(scope="module")
def narrow(table):
    return table("k int, c int, s int STATIC, v int, PRIMARY KEY (k, c)")


@pytest.fixture(scope="module")
def counters(table):
    return table("k int, c int, s counter STATIC, n counter, PRIMARY KEY (k, c)")


def test_only_insert_keeps_a_row_without_values(cql, shared_node, narrow, k):
    run(
        cql,
        f"INSERT INTO {narrow} (k, c, v) VALUES ({k}, 1, 1)",
        f"UPDATE {narrow} SET v = 2 WHERE k = {k} AND c IN (2, 3)",
        f"DELETE v FROM {narrow} WHERE k = {k} AND c IN (1, 2)",
    )
    for _ in storage_stages(shared_node, narrow):
        assert rows(cql, f"SELECT c, v FROM {narrow} WHERE k = {k}") == [(1, None), (3, 2)]


def test_null_deletes_and_unset_leaves_alone(cql, t, k):
    insert = f"INSERT INTO {t} (k, c, v, w, l, s) VALUES ({k}, 0, ?, ?, ?, ?)"
    rows(cql, insert, [1, "a", [1], {2}])
    rows(cql, insert, [None, UNSET_VALUE, UNSET_VALUE, None])
    assert rows(cql, f"SELECT v, w, l, s FROM {t} WHERE k = {k}") == [(None, "a", [1], None)]


def test_the_later_timestamp_wins_and_a_deletion_wins_a_tie(cql, narrow, k):
    def write(c, v, timestamp):
        return f"UPDATE {narrow} USING TIMESTAMP {timestamp} SET v = {v} WHERE k = {k} AND c = {c}"

    run(cql, write(0, 1, 20), write(0, 2, 10), write(1, 3, -5), write(2, 4, 30))
    cql.execute(f"DELETE FROM {narrow} USING TIMESTAMP 30 WHERE k = {k} AND c = 2")
    assert rows(cql, f"SELECT v, writetime(v) FROM {narrow} WHERE k = {k}") == [(1, 20), (3, -5)]


def test_the_default_ttl_applies_unless_one_is_given(cql, table):
    name = table("k int PRIMARY KEY, v int", "WITH default_time_to_live = 50000")
    insert = f"INSERT INTO {name} (k, v) VALUES (?, 0) USING TTL ?"
    for key, ttl in enumerate([UNSET_VALUE, 90000, 0, None]):
        rows(cql, insert, [key, ttl])
    left = [ttl for (ttl,) in rows(cql, f"SELECT ttl(v) FROM {name} WHERE k IN (0, 1, 2, 3)")]
    assert [ttl and round(ttl, -4) for ttl in left] == [50000, 90000, None, None]


@pytest.mark.parametrize(
    ("column", "steps", "expected"),
    [
        ("l", "l = [2, 3]; l = l + [4, 2]; l = [0, 1] + l; l = [9] + l", [9, 0, 1, 2, 3, 4, 2]),
        ("l", "l = [1, 2, 1, 3]; l = l - [1, 7]; l[1] = 5", [2, 5]),
        ("l", "l = [1, 2, 3]; DELETE l[0]; l[1] = null", [2]),
        ("l", "l = l + [1], l = l + [2], l = [3] + l, l = [4] + l", [4, 3, 1, 2]),
        ("l", "l = [1]; l = l + [2, 3], l = l - [2]", [1, 3]),
        ("l", "l = [1]; l = []", None),
        ("s", "s = {3, 1}; s += {2, 3}; s -= {1}; DELETE s[3]", {2}),
        ("s", "s = {1}; s = {2}; s = s + null", {2}),
        ("m", "m = {1: 'a', 2: 'b'}; m[3] = 'c'; m += {1: 'z'}; m -= {2}", {1: "z", 3: "c"}),
        ("m", "m = {1: 'a', 2: 'b', 3: ''}; m[1] = null; DELETE m[2]", {3: ""}),
        ("m", "m = {1: 'a'}; DELETE m", None),
        ("u", "u = {x: 1, y: 2}; u.x = 5; DELETE u.y", (5, None)),
        ("u", "u = {x: 1}; u = {y: 2}", (None, 2)),
        ("u", "u.y = 1; u.y = null", None),
        ("f", "f = [1]; f = []", []),
    ],
)
def test_collection_and_field_operations(cql, t, k, column, steps, expected):
    cql.execute(f"INSERT INTO {t} (k, c) VALUES ({k}, 0)")
    for step in steps.split("; "):
        verb = f"{step} FROM {t}" if step.startswith("DELETE") else f"UPDATE {t} SET {step}"
        cql.execute(f"{verb} WHERE k = {k} AND c = 0")
    assert rows(cql, f"SELECT {column} FROM {t} WHERE k = {k}") == [(expected,)]


def test_a_static_list_is_changed_by_index(cql, table):
    name = table("k int, c int, l list<int> STATIC, PRIMARY KEY (k, c)")
    run(
        cql, *(f"UPDATE {name} SET {step} WHERE k IN (0, 1)" for step in ("l = [1, 2]", "l[1] = 7"))
    )
    assert rows(cql, f"SELECT l FROM {name}") == [([1, 7],)] * 2


def test_random_writes_match_a_model(cql, shared_node, table):
    name = table(
        "k int, c int, d int, l list<int>, m map<int, int>, PRIMARY KEY (k, c, d)",
        "WITH CLUSTERING ORDER BY (c DESC, d ASC)",
    )
    rng = random.Random(3)
    model = {}

    def step():
        key, n = (rng.randrange(3), rng.randrange(3)), rng.randrange(5)
        items, entries = model.setdefault(key, ([], {}))
        choice = rng.randrange(20)
        if choice == 0:
            high = (rng.randrange(3), rng.randrange(3))
            for gone in [other for other in model if key < other <= high]:
                del model[gone]
            return f"DELETE FROM {name} WHERE k = 0 AND (c, d) > {key} AND (c, d) <= {high}"
        if choice < 7:
            items.append(n)
            change = f"l = l + [{n}]"
        elif choice < 10:
            items.insert(0, n)
            change = f"l = [{n}] + l"
        elif choice < 12:
            items[:] = [item for item in items if item != n]
            change = f"l = l - [{n}]"
        elif choice < 17:
            entries[n] = choice
            change = f"m[{n}] = {choice}"
        else:
            entries.clear()
            entries[n] = 0
            change = f"m = {{{n}: 0}}"
        return f"UPDATE {name} SET {change} WHERE k = 0 AND (c, d) = {key}"

    def check():
        keys = sorted((key for key in model if any(model[key])), key=lambda key: (-key[0], key[1]))
        expected = [(*key, model[key][0] or None, model[key][1] or None) for key in keys]
        assert rows(cql, f"SELECT c, d, l, m FROM {name} WHERE k = 0") == expected

    for _ in storage_stages(shared_node, name):
        check()
        for _ in range(80):
            cql.execute(step())
            check()


def test_deletions_cover_rows_ranges_statics_and_partitions(cql, narrow, k):
    def left_after(what, where=""):
        cql.execute(f"DELETE {what} FROM {narrow} WHERE k = {k} {where}")
        return rows(cql, f"SELECT c, s FROM {narrow} WHERE k = {k}")

    run(cql, *(f"INSERT INTO {narrow} (k, c, s) VALUES ({k}, {c}, 9)" for c in range(6)))
    assert left_after("", "AND c > 0 AND c <= 3") == [(0, 9), (4, 9), (5, 9)]
    assert left_after("", "AND c IN ()") == [(0, 9), (4, 9), (5, 9)]
    assert left_after("", "AND c > 5 AND c < 0") == [(0, 9), (4, 9), (5, 9)]
    assert left_after("", "AND c = 4") == [(0, 9), (5, 9)]
    assert left_after("s") == [(0, None), (5, None)]
    assert left_after("") == []


def test_insert_json_nulls_or_keeps_what_it_leaves_out(cql, t, k):
    def after(document, default=""):
        rows(cql, f"INSERT INTO {t} JSON ? {default}", [f'{{"k": {k}, "C": 0, {document}}}'])
        return rows(cql, f"SELECT v, w, m FROM {t} WHERE k = {k}")

    assert after('"v": 1, "w": "a", "m": {"2": "b"}') == [(1, "a", {2: "b"})]
    assert after('"v": "2", "w": null', "DEFAULT UNSET") == [(2, None, {2: "b"})]
    assert after('"w": "z"') == [(None, "z", None)]
    halves = r'"w": "\ud83dab\udc00\ud83d\u0041\ud83d\ude00\\ud83d\ud83d"'
    assert after(halves) == [(None, "?ab??A\U0001f600\\ud83d?", None)]


def test_counters_add_up(cql, shared_node, counters, k):
    update = f"UPDATE {counters} SET %s WHERE k = {k} AND c = 0"
    total = 0
    for _ in storage_stages(shared_node, counters):
        run(cql, update % "n = n + 5, s += 1", update % "n -= 2", update % "n += 1, n += 1")
        rows(cql, update % "n = n + ?", [UNSET_VALUE])
        total += 1
        assert rows(cql, f"SELECT n, s FROM {counters} WHERE k = {k}") == [(5 * total, total)]
    cql.execute(f"DELETE n FROM {counters} WHERE k = {k} AND c = 0")
    assert rows(cql, f"SELECT n, s FROM {counters} WHERE k = {k}") == [(None, total)]


def test_a_compact_row_lives_only_by_its_value(cql, table):
    name = table("k int, c int, d int, v int, PRIMARY KEY (k, c, d)", "WITH COMPACT STORAGE")
    run(
        cql,
        f"INSERT INTO {name} (k, c, d, v) VALUES (0, 1, 1, null)",
        f"INSERT INTO {name} (k, c, v) VALUES (0, 2, 5)",
    )
    assert rows(cql, f"SELECT * FROM {name}") == [(0, 2, None, 5)]
    assert_invalid(cql, f"INSERT INTO {name} (k, c, d) VALUES (0, 1, 1)", "is mandatory")


@pytest.mark.parametrize(("key", "hidden"), [("k", "column1"), ("k, v", "value")])
def test_statements_do_not_see_the_hidden_columns_of_a_compact_table(cql, table, key, hidden):
    name = table(f"k int, v int, PRIMARY KEY ({key})", "WITH COMPACT STORAGE")
    insert = f"INSERT INTO {name} (k, v) VALUES (1, 2) IF NOT EXISTS"
    assert rows(cql, insert) == [(True,)]
    assert rows(cql, insert) == [(False, 1, 2)]
    assert rows(cql, f"SELECT * FROM {name}") == [(1, 2)]
    for statement in ("SELECT {1} FROM {0}", "DELETE {1} FROM {0} WHERE k = 1"):
        assert_invalid(cql, statement.format(name, hidden), f"Undefined column name {hidden}")


def reply(cql, statement):
    result = cql.execute(statement)
    (row,) = result.current_rows
    return list(zip(result.column_names, row, strict=True))


APPLIED, REFUSED = ("[applied]", True), ("[applied]", False)


def test_a_failed_condition_shows_what_it_met(cql, narrow, k):
    insert = f"INSERT INTO {narrow} (k, c, v) VALUES ({k}, 0, 1) IF NOT EXISTS"
    update = f"UPDATE {narrow} SET v = 2 WHERE k = {k} AND c = "
    assert reply(cql, update + "0 IF EXISTS") == [REFUSED]
    assert reply(cql, update + "0 IF v = 1") == [REFUSED]
    assert reply(cql, insert) == [APPLIED]
    assert reply(cql, insert) == [REFUSED, ("k", k), ("c", 0), ("s", None), ("v", 1)]
    assert reply(cql, f"UPDATE {narrow} SET s = 7 WHERE k = {k} IF s = 1") == [REFUSED, ("s", None)]
    assert reply(cql, f"INSERT INTO {narrow} (k, s) VALUES ({k}, 7) IF NOT EXISTS") == [APPLIED]
    assert reply(cql, update + "0 IF s = 7 AND v > 1") == [REFUSED, ("v", 1), ("s", 7)]
    assert reply(cql, update + "5 IF v = 1") == [REFUSED]
    assert reply(cql, update + "5 IF s = 0") == [REFUSED, ("s", 7)]
    assert reply(cql, update + "5 IF v = null AND s = 7") == [APPLIED]
    assert reply(cql, f"DELETE FROM {narrow} WHERE k = {k} AND c = 0 IF EXISTS") == [APPLIED]
    assert rows(cql, f"SELECT c, s, v FROM {narrow} WHERE k = {k}") == [(5, 7, 2)]


def test_conditions_compare_values_elements_and_fields(cql, t, k):
    cql.execute(
        f"INSERT INTO {t} (k, c, v, l, m, u, f) "
        f"VALUES ({k}, 0, 5, [1, 2], {{1: 'a'}}, {{x: 1}}, [3])"
    )
    true = (
        "v != null; v IN (null, 5); v >= 5 AND v < 6; w != 'a'; w = null; l = [1, 2]; l > [1]; "
        "l[1] = 2; l[2] = null; l CONTAINS 2; s = {}; s != {1}; m[1] IN ('a'); m CONTAINS KEY 1; "
        "m CONTAINS 'a'; u = {x: 1}; u.y = null; u.x < 2; f[0] = 3; f CONTAINS 3"
    )
    false = (
        "v = null; v IN (); v > 5; w < 'a'; l = [2, 1]; l = []; l[0] != 1; l CONTAINS 3; "
        "s CONTAINS 1; s < {1}; m[2] = 'a'; m CONTAINS KEY 2; u = null; u.y > 0; f = []"
    )
    for conditions, expected in ((true, APPLIED), (false, REFUSED)):
        for condition in conditions.split("; "):
            update = f"UPDATE {t} SET st = 0 WHERE k = {k} AND c = 0 IF {condition}"
            assert reply(cql, update)[0] == expected, condition


def test_a_conditional_update_builds_on_the_row_it_read(cql, t, k):
    cql.execute(f"INSERT INTO {t} (k, c, v, w, l) VALUES ({k}, 0, 5, 'a', [1, 2]) IF NOT EXISTS")
    changes = "v = v + 2, w = w + 'b', l[0] = 9, l = l + [3]"
    assert reply(cql, f"UPDATE {t} SET {changes} WHERE k = {k} AND c = 0 IF v = 5") == [APPLIED]
    assert rows(cql, f"SELECT v, w, l FROM {t} WHERE k = {k}") == [(7, "ab", [9, 2, 3])]


ROW = "WHERE k = 0 AND c = 0"


@pytest.mark.parametrize(
    ("statement", "phrase"),
    [
        ("INSERT INTO @ (c, v) VALUES (0, 0)", "Some partition key parts are missing: k"),
        ("INSERT INTO @ (k, v) VALUES (0, 0)", "Some clustering keys are missing: c"),
        ("INSERT INTO @ (k, c) VALUES (0)", "Unmatched column names/values"),
        ("INSERT INTO @ (k, c, c) VALUES (0, 0, 0)", "contains duplicates"),
        ("INSERT INTO @ (k, c) VALUES (0, null)", "Invalid null value in condition for column c"),
        ("INSERT INTO @ (k, c) VALUES (0, 0) USING TTL -1", "greater or equal to 0"),
        (
            f"INSERT INTO @ (k, c) VALUES (0, 0) USING TIMESTAMP {-(2**63)}",
            "Out of bound timestamp",
        ),
        ("INSERT INTO @ JSON 'null'", "Got null for INSERT JSON values"),
        ("INSERT INTO @ JSON '[1]'", "Could not decode JSON string as a map"),
        ("INSERT INTO @ JSON '{\"z\": 1}'", "unrecognized column: z"),
        ("INSERT INTO @ JSON '{\"k\": true}'", "Error decoding JSON value for k"),
        (f"UPDATE @ SET c = 1 {ROW}", "PRIMARY KEY part c found in SET part"),
        (
            f"UPDATE @ SET v = 1 {ROW} AND w = ''",
            "Non PRIMARY KEY columns found in where clause: w",
        ),
        (f"UPDATE @ SET st = 1 {ROW}", "modifies only static columns"),
        ("UPDATE @ SET v = 1 WHERE k = 0 AND c > 0", "Slice restrictions are not supported"),
        ("UPDATE @ SET v = 1 WHERE token(k) = 0", "The token function cannot be used"),
        (f"UPDATE @ SET v = v + 1 {ROW}", "(v = v + 1) for non counter column v"),
        (f"UPDATE @ SET f = f + [1] {ROW}", "for frozen collection column f"),
        (f"UPDATE @ SET s[1] = 1 {ROW}", "for set column s"),
        (f"UPDATE @ SET u.z = 1 {ROW}", "does not have a field named z"),
        (f"UPDATE @ SET m = m - [1] {ROW}", "Value for a map substraction has to be a set"),
        (f"UPDATE @ SET m[null] = '' {ROW}", "Invalid null map key"),
        (f"UPDATE @ SET l[0] = 1 {ROW}", "Attempted to set an element on a list which is null"),
        ("DELETE v FROM @ WHERE k = 0", "Range deletions are not supported for specific columns"),
        (f"DELETE c FROM @ {ROW}", "Invalid identifier c for deletion"),
        ("DELETE FROM @ WHERE k > 0", "Only EQ and IN relation are supported"),
        ("DELETE FROM @ WHERE k = 0 IF EXISTS", "must restrict all PRIMARY KEY columns"),
        (f"UPDATE @ SET v = 1 {ROW} IF c = 0", "PRIMARY KEY column 'c' cannot have IF conditions"),
        (f"UPDATE @ SET v = 1 {ROW} IF v > null", "Invalid comparison with null"),
        (f"UPDATE @ SET v = 1 {ROW} IF l > []", "Invalid comparison with an empty list"),
        (f"UPDATE @ SET v = 1 {ROW} IF l[-1] = 0", "Invalid negative list index -1"),
        (
            f"UPDATE @ USING TIMESTAMP 1 SET v = 1 {ROW} IF EXISTS",
            "Cannot provide custom timestamp",
        ),
        ("UPDATE @ SET v = 1 WHERE k IN (0, 1) AND c = 0 IF EXISTS", "IN on the partition key"),
        ("DELETE FROM @ WHERE k = 0 AND c IN (0, 1) IF EXISTS", "IN on the clustering key"),
    ],
)
def test_a_bad_write_is_refused_and_writes_nothing(cql, t, statement, phrase):
    assert_invalid(cql, statement.replace("@", t), phrase)
    assert rows(cql, f"SELECT * FROM {t} WHERE k = 0") == []


@pytest.mark.parametrize(
    ("statement", "phrase"),
    [
        ("INSERT INTO @ (k, c, n) VALUES (0, 0, 1)", "not allowed on counter tables"),
        (f"UPDATE @ SET n = 1 {ROW}", "Cannot set the value of counter column n"),
        (f"UPDATE @ USING TTL 1 SET n += 1 {ROW}", "Cannot provide custom TTL"),
        (f"UPDATE @ SET n += 1 {ROW} IF EXISTS", "not supported on counter tables"),
        (f"UPDATE @ SET n += null {ROW}", "Invalid null value for counter increment"),
        (f"UPDATE @ SET n -= {-(2**63)} {ROW}", "overflows supported counter precision"),
    ],
)
def test_a_counter_can_only_be_added_to(cql, counters, statement, phrase):
    assert_invalid(cql, statement.replace("@", counters), phrase)


def test_keys_have_a_size_limit(cql, table):
    insert = f"INSERT INTO {table('k text, c text, PRIMARY KEY (k, c)')} (k, c) VALUES (?, ?)"
    assert_invalid(cql, insert, "Key may not be empty", ["", "c"])
    assert_invalid(cql, insert, "longer than maximum of 65535", ["k", "c" * 65536])


@pytest.mark.manto_only
def test_a_null_bound_deletes_nothing(cql, narrow):
    assert_invalid(cql, f"DELETE FROM {narrow} WHERE k = 0 AND c > ?", "Invalid null value", [None])


@pytest.mark.manto_only
def test_in_lists_cannot_multiply_a_write_past_its_limit(cql, t):
    update = f"UPDATE {t} SET w = ? WHERE k = 0 AND c IN ?"
    assert_invalid(cql, update, "at most 16 MiB", ["w" * 100_000, list(range(1000))])
    assert rows(cql, f"SELECT * FROM {t} WHERE k = 0") == []


@pytest.mark.manto_only
def test_a_timestamp_far_in_the_future_draws_a_warning(cql, narrow, k):
    insert = f"INSERT INTO {narrow} (k, c) VALUES ({k}, 0) USING TIMESTAMP "
    assert warnings_of(cql, insert + str(time.time_ns() // 1000)) == []
    (warning,) = warnings_of(cql, insert + str(time.time_ns()))
    assert "days in the future" in warning


@pytest.mark.manto_only
def test_system_tables_cannot_be_written(cql):
    with pytest.raises(Unauthorized, match="not user-modifiable"):
        cql.execute("DELETE FROM system.local WHERE key = 'none'")
