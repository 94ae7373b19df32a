"""What the differential tester has found. Those not marked manto_only pass on Cassandra too."""

import json

import pytest
from cassandra import AlreadyExists, InvalidRequest
from cassandra.protocol import ConfigurationException, SyntaxException
from cassandra.query import UNSET_VALUE

from harness import wait_for
from queries import assert_invalid, rows, run, storage_stages, warnings_of


@pytest.fixture(scope="module")
def t(cql, keyspace, table):
    cql.execute(f"CREATE TYPE {keyspace}.pair (a int, b int)")
    return table(
        "k int, c int, s int STATIC, tags set<int> STATIC, v text, l list<int>, m map<int, int>, "
        "u pair, PRIMARY KEY (k, c)"
    )


@pytest.fixture(scope="module")
def grid(table):
    return table("k int, c int, d int, PRIMARY KEY (k, c, d)")


@pytest.mark.parametrize(
    ("selector", "values", "phrase"),
    [
        ("blob_as_bigint((blob) 0x01)", None, "not a valid binary representation"),
        ("count(blob_as_int((blob) ?))", [b"x"], "not a valid binary representation"),
        ("mask_inner(v, 1, 1, 'ab')", None, "should be single-character"),
        ("max(mask_outer(v, 1, 1, ?))", ["ab"], "should be single-character"),
        ("mask_replace(v, ?)", [UNSET_VALUE], "Invalid unset value for argument"),
        ("m[?]", [None], "Invalid null value for element selection"),
    ],
)
def test_a_bad_argument_is_refused_even_if_no_row_is_selected(cql, t, selector, values, phrase):
    assert_invalid(cql, f"SELECT {selector} FROM {t} WHERE k = -1", phrase, values)


def test_a_call_that_only_null_would_fail_is_not_refused(cql, t):
    cql.execute(f"INSERT INTO {t} (k, c) VALUES (1, 2)")
    selectors = "{c, (int) ?}, blob_as_int(text_as_blob(to_json(c + (int) ?)))"
    query = f"SELECT {selectors} FROM {t} WHERE k = 1"
    assert rows(cql, query, [1, 1000]) == [({1, 2}, int.from_bytes(b"1002"))]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE {} SET u.a = 1, u.a = 2 WHERE k = 0 AND c = 0",
        "SELECT * FROM {} WHERE k = 0 AND (c) IN ((1), ?)",
        "SELECT * FROM {} WHERE k = 0 AND (c) IN (?, (1))",
    ],
)
def test_syntax_errors(cql, t, statement):
    with pytest.raises(SyntaxException):
        cql.prepare(statement.format(t))


def test_an_empty_in_list_can_be_ordered_and_paged(cql, t):
    assert rows(cql, f"SELECT v FROM {t} WHERE k IN () ORDER BY c DESC", page_size=2) == []
    with pytest.raises(InvalidRequest, match="Cannot page queries"):
        rows(cql, f"SELECT count(*) FROM {t} WHERE k IN () ORDER BY c DESC", page_size=2)


def test_distinct_cannot_be_ordered_across_partitions(cql, t):
    query = f"SELECT DISTINCT k FROM {t} WHERE k IN (1, 2) ORDER BY c"
    assert_invalid(cql, query, "must only request partition key columns")


@pytest.mark.parametrize(("where", "index"), [("k > ? AND k < ?", 1), ("k IN (?, 5)", 0)])
def test_the_last_marker_for_the_key_is_the_routing_key(cql, t, where, index):
    prepared = cql.prepare(f"SELECT v FROM {t} WHERE {where} ALLOW FILTERING")
    assert prepared.routing_key_indexes == [index]


def test_the_names_of_selectors(cql, table):
    t = table("k int, c int, v text, PRIMARY KEY (k, c)", "WITH CLUSTERING ORDER BY (c DESC)")
    cql.execute(f"INSERT INTO {t} (k, c, v) VALUES (0, 0, 'v')")
    result = cql.execute(f"SELECT CAST(k AS int), CAST(c AS int), v + 'a\0b' FROM {t}")
    assert result.column_names == ["k", "cast(c as int)", "v + 'a\0b'"]
    [(text,)] = rows(cql, f"SELECT JSON v + 'a\0B' FROM {t}")
    assert json.loads(text) == {"\"v + 'a\0B'\"": "va\0B"}


@pytest.mark.parametrize(
    ("statement", "idle", "busy", "phrase"),
    [
        ("UPDATE {} USING TTL -1 SET v = '' WHERE k = 5 AND c", "IN ()", "= 0", "A TTL must be"),
        ("UPDATE {} USING TTL -1 SET v = '' WHERE k = 5 AND c = 0 IF", "v = ''", "v = null", "TTL"),
        ("DELETE v FROM {} WHERE k = 5 AND c > 1 AND c <", "0", "9", "Range deletions are not"),
        ("DELETE v FROM {} WHERE k IN", "()", "(5)", "Range deletions are not"),
    ],
)
def test_a_fault_does_not_count_if_nothing_is_to_be_written(cql, t, statement, idle, busy, phrase):
    cql.execute(f"{statement.format(t)} {idle}")
    assert_invalid(cql, f"{statement.format(t)} {busy}", phrase)
    assert rows(cql, f"SELECT * FROM {t} WHERE k = 5") == []


def test_a_compact_row_needs_its_value_only_if_it_is_to_be_written(cql, table):
    t = table("k int, c int, v int, PRIMARY KEY (k, c)", "WITH COMPACT STORAGE")
    insert = f"INSERT INTO {t} (k, c) VALUES (0, 0) IF NOT EXISTS"
    assert_invalid(cql, insert, "Column v is mandatory")
    cql.execute(f"INSERT INTO {t} (k, c, v) VALUES (0, 0, 1)")
    assert rows(cql, insert) == [(False, 0, 0, 1)]


def test_a_batch_that_is_spread_wide_draws_a_warning(cql, t):
    def warnings(kind, keys, size):
        inserts = (f"INSERT INTO {t} (k, c, v) VALUES ({k}, 0, '{'x' * size}');" for k in keys)
        return "".join(warnings_of(cql, f"BEGIN {kind} BATCH {' '.join(inserts)} APPLY BATCH"))

    eleven = range(100, 111)
    assert f"Batch for [{t}] is of size" in warnings("", (100, 101), 3000)
    assert "Unlogged batch covering 11 partitions" in warnings("UNLOGGED", eleven, 1)
    assert warnings("", eleven, 1) == warnings("UNLOGGED", eleven[1:], 1) == ""
    assert warnings("", (100, 100), 6000) == ""


@pytest.mark.parametrize(("deleted", "left"), [("", [1]), ("AND c > 0", [0, 1])])
def test_a_transaction_can_clear_rows_and_write_them_anew(cql, t, deleted, left):
    run(cql, *(f"INSERT INTO {t} (k, c, v) VALUES (6, {c}, 'old')" for c in range(3)))
    cql.execute(
        f"BEGIN BATCH DELETE FROM {t} WHERE k = 6 {deleted}; "
        f"UPDATE {t} SET v = 'new' WHERE k = 6 AND c = 1 IF v = 'old'; APPLY BATCH"
    )
    expected = [(c, "new" if c == 1 else "old") for c in left]
    assert rows(cql, f"SELECT c, v FROM {t} WHERE k = 6") == expected


def test_a_static_column_changes_once_for_each_row_named(cql, table):
    counts = table("k int, c int, s counter STATIC, n counter, PRIMARY KEY (k, c)")
    lists = table("k int, c int, s list<int> STATIC, n int, PRIMARY KEY (k, c)")
    run(
        cql,
        f"UPDATE {counts} SET s = s + 3, n = n + 1 WHERE k = 0 AND c IN (1, 2, 2)",
        f"UPDATE {lists} SET s = s + [3], n = 1 WHERE k = 0 AND c IN (1, 2, 2)",
    )
    assert rows(cql, f"SELECT s, n FROM {counts}") == [(6, 1)] * 2
    assert rows(cql, f"SELECT s, n FROM {lists}") == [([3, 3], 1)] * 2


@pytest.mark.parametrize(("order", "values"), [("ASC", ["", "a"]), ("DESC", ["a", ""])])
def test_a_compact_row_may_lack_its_last_clustering_value(cql, node, table, order, values):
    t = table(
        "k int, c decimal, d text, v int, PRIMARY KEY (k, c, d)",
        f"WITH COMPACT STORAGE AND CLUSTERING ORDER BY (c ASC, d {order})",
    )
    run(cql, *(f"INSERT INTO {t} (k, c, d, v) VALUES (0, 1.50, '{d}', 0)" for d in values))
    cql.execute(f"INSERT INTO {t} (k, c, v) VALUES (0, 1.50, 0)")
    for _ in storage_stages(node, t):
        found = rows(cql, f"SELECT CAST(c AS text), d FROM {t} GROUP BY k, c, d")
        assert found == [("1.50", d) for d in (None, *values)]


def test_a_tuple_of_one_string_can_be_the_key_of_a_map(cql, table):
    t = table("k int PRIMARY KEY, m map<tuple<text>, text>")
    cql.execute(f"INSERT INTO {t} (k, m) VALUES (0, {{('a'): 'b', ('c'): blob_as_text(0x64)}})")
    assert rows(cql, f"SELECT to_json(map_values(m)) FROM {t}") == [('["b", "d"]',)]


def test_the_routing_key_of_a_batch_may_come_from_several_statements(cql, table):
    t = table("a int, b int, v int, PRIMARY KEY ((a, b))")
    updates = (f"UPDATE {t} SET v = 0 WHERE a = {a} AND b = {b};" for a, b in ("0?", "?0"))
    assert cql.prepare(f"BEGIN BATCH {' '.join(updates)} APPLY BATCH").routing_key_indexes == [1, 0]


@pytest.mark.parametrize("where", ["k IN () AND c > ?", "k = 0 AND c IN () AND d > ?"])
def test_a_value_after_an_empty_in_list_is_not_looked_at(cql, grid, where):
    assert rows(cql, f"SELECT * FROM {grid} WHERE {where}", [UNSET_VALUE]) == []


def test_an_empty_batch_does_not_look_at_its_timestamp(cql):
    assert rows(cql, "BEGIN BATCH USING TIMESTAMP ? APPLY BATCH", [None]) == []


def test_no_named_rows_beside_static_columns_cannot_be_ordered_and_paged(cql, t):
    query = f"FROM {t} WHERE k IN (1, 2) AND c IN () ORDER BY c DESC"
    assert rows(cql, f"SELECT v {query}", page_size=2) == []
    with pytest.raises(InvalidRequest, match="Cannot page queries"):
        rows(cql, f"SELECT s, v {query}", page_size=2)


def test_a_misspelled_duration_in_json_is_an_invalid_request(cql, table):
    t = table("k int PRIMARY KEY, l list<duration>")
    assert_invalid(cql, f"UPDATE {t} SET l = from_json('[\"x\"]') WHERE k = 0", "to a duration")


def test_one_byte_in_hex_is_a_tinyint(cql, table):
    t = table("k tinyint PRIMARY KEY")
    cql.execute(f"INSERT INTO {t} (k) VALUES (0xfe)")
    assert rows(cql, f"SELECT k FROM {t}") == [(-2,)]


@pytest.mark.parametrize(
    "statement",
    [
        "BEGIN BATCH DELETE FROM {} USING TIMESTAMP ? WHERE k = 5 AND c IN (); APPLY BATCH",
        "BEGIN BATCH DELETE FROM {0} USING TIMESTAMP ? WHERE k = 5 AND c = 0; "
        "DELETE FROM {0} WHERE k = 5 AND c = 1 IF v = null; APPLY BATCH",
        "SELECT v FROM {} WHERE token(k) > ? AND c IN () ALLOW FILTERING",
        "SELECT v FROM {} WHERE token(k) > ? AND c > 1 AND c < 0 ALLOW FILTERING",
        "SELECT (vector<int, 1>) [?] FROM {} WHERE k = 5",
    ],
)
def test_a_null_that_is_not_needed_is_not_refused(cql, t, statement):
    assert rows(cql, statement.format(t), [None]) in ([], [(True,)])


def test_an_empty_key_is_refused_only_if_it_would_be_read(cql, table):
    t = table("k text, c int, PRIMARY KEY (k, c)")
    assert rows(cql, f"SELECT * FROM {t} WHERE k = '' AND c IN ()") == []
    assert_invalid(cql, f"SELECT * FROM {t} WHERE k = '' AND c IN (1, 2)", "Key may not be empty")


def test_a_map_literal_is_more_than_a_static_column(cql, t):
    query = f"FROM {t} WHERE k = 5 AND c = 0"
    assert rows(cql, f"SELECT s, (map<int, int>) {{1: 2}} {query}") == []
    for other in ("(set<int>) {1}", "(map<int, frozen<map<int, int>>>) {1: {2: 3}}"):
        assert_invalid(cql, f"SELECT s, {other} {query}", "selecting only static columns")


def test_an_unset_selector_is_empty(cql, t):
    cql.execute(f"INSERT INTO {t} (k, c) VALUES (8, 0)")
    query = f"SELECT (text) ?, ((text) ?, c) FROM {t} WHERE k = 8"
    assert rows(cql, query, [UNSET_VALUE] * 2) == [("", ("", 0))]


def test_deleting_an_unset_member_does_nothing(cql, t):
    cql.execute(f"UPDATE {t} SET tags = {{1}} WHERE k = 9")
    rows(cql, f"DELETE tags[?] FROM {t} WHERE k = 9", [UNSET_VALUE])
    assert rows(cql, f"SELECT tags FROM {t} WHERE k = 9") == [({1},)]


def test_a_list_that_the_statement_has_deleted_has_no_elements(cql, t):
    cql.execute(f"INSERT INTO {t} (k, c, l) VALUES (10, 0, [1])")
    assert_invalid(cql, f"DELETE l, l[0] FROM {t} WHERE k = 10 AND c = 0", "list which is null")


@pytest.mark.parametrize(
    ("number", "logarithm"),
    [
        ("(decimal) 1", "0E+33"),
        ("(decimal) 0.01", "-2"),
        ("(decimal) 1e5", "5"),
        ("(decimal) 1e20", "2E+1"),
        ("(decimal) 1000", "3.0000000000000000000000000000000"),
        ("(double) 0.5752", "-0.24018112262517377"),
    ],
)
def test_log10_to_the_last_digit(cql, number, logarithm):
    assert rows(cql, f"SELECT CAST(log10({number}) AS text) FROM system.local") == [(logarithm,)]


def test_an_empty_number_in_a_conditions_bound_list_is_null(cql, table):
    t = table("k int PRIMARY KEY, n int")
    statement = cql.prepare(f"UPDATE {t} SET n = 1 WHERE k = 0 IF n IN ?").bind([[]])
    statement.values = [bytes.fromhex("00000001 00000000")]
    assert cql.execute(statement).was_applied


def test_an_empty_key_that_the_tokens_leave_out_is_not_refused(cql, table):
    query = f"SELECT * FROM {table('k text PRIMARY KEY')} WHERE k = '' AND token(k)"
    assert rows(cql, f"{query} > 0") == []
    assert_invalid(cql, f"{query} < 0", "Key may not be empty")


@pytest.mark.manto_only
def test_a_partition_past_the_limit_cannot_fail_the_grouping(cql, table):
    t = table("k int, c date, PRIMARY KEY (k, c)")
    run(cql, *(f"INSERT INTO {t} (k, c) VALUES ({k}, '{2022 - k}-01-01')" for k in (1, 2)))
    query = f"SELECT k FROM {t} GROUP BY k, floor(c, 1d, '2020-06-01')"
    assert rows(cql, f"{query} LIMIT 1", page_size=100) == [(1,)]


def test_a_column_cannot_be_renamed_twice_at_once(cql, grid):
    assert_invalid(cql, f"ALTER TABLE {grid} RENAME c TO e AND e TO f", "Undefined column name e")


def test_a_bloom_filter_chance_of_minus_one_is_the_default(cql, table):
    t = table("k int PRIMARY KEY", "WITH bloom_filter_fp_chance = -1")
    assert "bloom_filter_fp_chance = 0.01\n" in rows(cql, f"DESCRIBE TABLE {t}")[0][-1]


def test_describe_lists_columns_that_are_not_frozen_last(cql, t):
    [(*_, text)] = rows(cql, f"DESCRIBE TABLE {t}")
    names = [line.split()[0] for line in text.splitlines()[1:9]]
    assert names == ["k", "c", "s", "tags", "v", "l", "m", "u"]


@pytest.mark.manto_only
@pytest.mark.parametrize("absent", [None, UNSET_VALUE])
def test_an_absent_choice_in_a_filter_matches_nothing(cql, t, absent):
    run(cql, *(f"INSERT INTO {t} (k, c, v) VALUES (7, {len(v)}, '{v}')" for v in ("", "a")))
    query = f"SELECT v FROM {t} WHERE k = 7 AND v IN (?, 'a') ALLOW FILTERING"
    assert rows(cql, query, [absent]) == [("a",)]


@pytest.mark.manto_only
def test_a_descending_column_keeps_its_type(cql, table):
    t = table("k int, c bigint, PRIMARY KEY (k, c)", "WITH CLUSTERING ORDER BY (c DESC)")
    run(cql, *(f"INSERT INTO {t} (k, c) VALUES (0, {c})" for c in range(4)))
    query = f"SELECT max((c, k)), CAST(c AS varchar) FROM {t} WHERE k = 0 AND c < 1 + 2"
    assert rows(cql, query) == [((2, 0), "2")]


@pytest.mark.manto_only
def test_a_slice_of_tuples_may_follow_an_in_list_with_a_repeat(cql, table):
    t = table("k int, c int, d int, e int, PRIMARY KEY (k, c, d, e)")
    cql.execute(f"INSERT INTO {t} (k, c, d, e) VALUES (0, 0, 1, 0)")
    where = "k = 0 AND c IN (0, 0) AND (d) <= (1) AND (d, e) > (0, 0)"
    assert rows(cql, f"SELECT d FROM {t} WHERE {where}") == [(1,)]


@pytest.mark.manto_only
def test_json_of_every_column_is_sorted_across_partitions(cql, grid):
    run(cql, *(f"INSERT INTO {grid} (k, c, d) VALUES ({1 + c % 2}, {c}, 0)" for c in range(4)))
    found = rows(cql, f"SELECT JSON * FROM {grid} WHERE k IN (1, 2) ORDER BY c")
    assert [json.loads(text)["c"] for (text,) in found] == [0, 1, 2, 3]


@pytest.mark.manto_only
def test_a_condition_compares_a_maps_value_by_its_own_type(cql, table):
    t = table("k int PRIMARY KEY, m map<tinyint, int>")
    cql.execute(f"INSERT INTO {t} (k, m) VALUES (0, {{8: -3}})")
    update = f"UPDATE {t} SET m[9] = 0 WHERE k = 0 IF m[8] "
    assert [rows(cql, update + test)[0][0] for test in ("< -1", "= -1")] == [True, False]


@pytest.mark.manto_only
def test_an_empty_value_and_an_unset_one_are_told_apart(cql, keyspace, table):
    cql.execute(f"CREATE TYPE {keyspace}.named (name text, n int)")
    t = table("k int, c text, d int, e int, u named, PRIMARY KEY (k, c, d, e)")
    insert = f"INSERT INTO {t} (k, c, d, e, u) VALUES (0, '', 0, 0, {{name: ?, n: 1}})"
    rows(cql, insert, [UNSET_VALUE])
    where = "k = 0 AND (c, d) IN (('', 0), ('a', 0)) AND e = 0"
    assert rows(cql, f"SELECT u.name, u.n FROM {t} WHERE {where}") == [(None, 1)]


@pytest.mark.manto_only
def test_a_row_outlives_its_insert_by_a_column_that_is_not_selected(cql, t):
    run(
        cql,
        f"UPDATE {t} USING TIMESTAMP 1 SET v = 'old' WHERE k = 2 AND c = 0",
        f"INSERT INTO {t} (k, c, l) VALUES (2, 0, [1]) USING TIMESTAMP 2 AND TTL 1",
    )
    wait_for(lambda: rows(cql, f"SELECT l, v FROM {t} WHERE k = 2") == [(None, "old")], "the TTL")
    assert rows(cql, f"SELECT c FROM {t} WHERE k = 2") == [(0,)]


@pytest.mark.manto_only
def test_a_static_collection_does_not_contain_what_was_removed(cql, t):
    run(
        cql,
        f"UPDATE {t} SET tags = {{1, 2}} WHERE k = 3",
        f"UPDATE {t} SET tags = tags - {{1}} WHERE k = 3",
    )
    query = f"SELECT k FROM {t} WHERE k = 3 AND tags CONTAINS ? ALLOW FILTERING"
    assert [rows(cql, query, [tag]) for tag in (1, 2)] == [[], [(3,)]]


@pytest.mark.manto_only
def test_a_transaction_reads_a_list_in_a_row_without_a_condition(cql, t):
    run(
        cql,
        f"INSERT INTO {t} (k, c, l) VALUES (4, 0, [0])",
        f"INSERT INTO {t} (k, c, l) VALUES (4, 1, [1, 2])",
        f"UPDATE {t} SET l = l - [1] WHERE k = 4 AND c = 1 IF s = null",
    )
    assert rows(cql, f"SELECT l FROM {t} WHERE k = 4 AND c = 1") == [([2],)]


def test_names_outside_ascii_are_listed_in_cassandras_order(cql, table):
    name = table('k int PRIMARY KEY, a int, "é" int, "lä" int, la set<int>, "日" set<int>')
    cql.execute(f"INSERT INTO {name} (k) VALUES (1)")
    starred = ["k", "é", "a", "lä", "日", "la"]
    assert cql.execute(f"SELECT * FROM {name}").column_names == starred
    refused = cql.execute(f"INSERT INTO {name} (k) VALUES (1) IF NOT EXISTS")
    assert refused.column_names == ["[applied]", *starred]
    lines = cql.execute(f"DESCRIBE TABLE {name}").one()[-1].splitlines()[1:7]
    assert [line.split()[0].strip('"') for line in lines] == ["k", "é", "a", "lä", "日", "la"]


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        (
            "CREATE TABLE IF NOT EXISTS {t} (k int PRIMARY KEY) WITH gc_grace_seconds = 'x'",
            SyntaxException,
        ),
        ("CREATE TABLE {t} (k int PRIMARY KEY) WITH gc_grace_seconds = -1", AlreadyExists),
        ("CREATE TABLE {t}x (k list<int> PRIMARY KEY) WITH id = 'x'", InvalidRequest),
        ("ALTER TABLE {t}x WITH compaction = {{'class': 'x'}}", ConfigurationException),
        (
            "ALTER TABLE {t} WITH gc_grace_seconds = 'x' AND caching = {{'x': 1}}",
            ConfigurationException,
        ),
        (
            "ALTER TABLE {t} WITH gc_grace_seconds = -1 AND x = 1",
            SyntaxException,
        ),
        (
            "ALTER KEYSPACE nowhere WITH replication = {{'replication_factor': 1}}",
            ConfigurationException,
        ),
        ("CREATE TABLE {t}x (k int PRIMARY KEY, k int) WITH cdc = 1 AND cdc = 1", InvalidRequest),
        ("ALTER TYPE {keyspace}.pair ADD IF NOT EXISTS a counter", InvalidRequest),
        ("ALTER KEYSPACE nowhere WITH durable_writes = {{}}", InvalidRequest),
    ],
)
def test_of_two_faults_the_one_that_cassandra_checks_first_is_reported(cql, t, statement, error):
    with pytest.raises(error) as raised:
        cql.execute(statement.format(t=t, keyspace=t.split(".")[0]))
    assert raised.type is error


def test_cdc_is_accepted_and_read_back(cql, table):
    name = table("k int PRIMARY KEY", "WITH cdc = true")
    assert "AND cdc = true" in cql.execute(f"DESCRIBE TABLE {name}").one()[-1]


@pytest.mark.manto_only
def test_cdc_draws_a_warning(cql, table):
    statement = f"ALTER TABLE {table('k int PRIMARY KEY')} WITH cdc = true"
    assert "no effect" in warnings_of(cql, statement)[0]
