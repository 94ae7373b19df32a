"""SELECT: which rows it gives, in what shape, and what it refuses."""

import itertools
import json
import operator
import random
from decimal import Decimal

import pytest
from cassandra.query import UNSET_VALUE

from queries import assert_invalid, rows, run, storage_stages, warnings_of

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
FILTERING = "use ALLOW FILTERING"


@pytest.fixture(scope="module")
def grid(cql, table):
    """Partitions 1 and 2 hold (c, d) in 0..2 with v = 10c + d. Partition 3 has only statics."""
    name = table(
        "k int, c int, d int, s int STATIC, v int, PRIMARY KEY (k, c, d)",
        "WITH CLUSTERING ORDER BY (c ASC, d DESC)",
    )
    insert = cql.prepare(f"INSERT INTO {name} (k, c, d, v) VALUES (?, ?, ?, ?)")
    for k, c, d in itertools.product((1, 2), range(3), range(3)):
        cql.execute(insert, (k, c, d, 10 * c + d))
    run(cql, *(f"UPDATE {name} SET s = {k}00 WHERE k = {k}" for k in (1, 3)))
    return name


@pytest.fixture(scope="module")
def bags(cql, table):
    name = table(
        "a int, b int, c frozen<list<int>>, l list<int>, s set<text>, m map<text, int>, "
        "f frozen<map<int, int>>, t duration, PRIMARY KEY ((a, b), c)"
    )
    insert = f"INSERT INTO {name} (a, b, c, l, s, m, f) VALUES "
    run(
        cql,
        insert + "(1, 1, [1], [1, 2], {'x'}, {'p': 1, 'q': 2}, {1: 5})",
        insert + "(1, 2, [1, 2], [2, 3], {'x', 'y'}, {'p': 2}, {2: 6})",
        insert + "(2, 1, [], null, null, null, null)",
    )
    return name


def random_tuple_bound(rng, columns, symbols):
    """A relation on leading `columns`, and the test that it stands for."""
    width = rng.randint(1, len(columns))
    bound = tuple(rng.randint(-1, 3) if rng.random() < 0.2 else rng.randrange(3) for _ in columns)
    symbol = rng.choice(symbols)
    text = f"({', '.join(columns[:width])}) {symbol} ({', '.join(map(str, bound[:width]))})"
    return text, lambda key: COMPARISONS[symbol](key[:width], bound[:width])


@pytest.mark.parametrize("signs", [(1, 1, 1), (-1, -1, -1), (1, -1, 1), (-1, 1, 1), (-1, 1, -1)])
def test_tuple_slices_follow_value_order_whatever_the_clustering_order(cql, table, signs):
    words = ["ASC" if sign > 0 else "DESC" for sign in signs]
    name = table(
        "k int, a int, b int, c int, PRIMARY KEY (k, a, b, c)",
        "WITH CLUSTERING ORDER BY (a {}, b {}, c {})".format(*words),
    )
    keys = sorted(
        itertools.product(range(3), repeat=3), key=lambda key: list(map(operator.mul, key, signs))
    )
    inserts = "".join(f"INSERT INTO {name} (k, a, b, c) VALUES {(0, *key)};" for key in keys)
    cql.execute(f"BEGIN BATCH {inserts} APPLY BATCH")

    rng = random.Random(str(signs))
    for _ in range(60):
        firsts = rng.sample(range(3), 2) if rng.random() < 0.3 else None
        columns = "bc" if firsts else "abc"
        sides = rng.choice([[(">", ">=")], [("<", "<=")], [(">", ">="), ("<", "<=")]])
        bounds = [random_tuple_bound(rng, columns, symbols) for symbols in sides]
        where = ["k = 0", f"a IN {tuple(firsts)}"] if firsts else ["k = 0"]
        query = f"SELECT a, b, c FROM {name} WHERE " + " AND ".join(where + [b[0] for b in bounds])
        expected = [
            key
            for key in keys
            if (not firsts or key[0] in firsts)
            and all(holds(key[-len(columns) :]) for _, holds in bounds)
        ]
        if rng.random() < 0.5:
            query += f" ORDER BY a {'DESC' if signs[0] > 0 else 'ASC'}"
            expected.reverse()
        assert rows(cql, query, page_size=rng.choice([None, 4])) == expected, query


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("k = 1 AND c = 1 AND d = 2", [12]),
        ("k = 1 AND c = 1", [12, 11, 10]),
        ("k = 1 AND c = 1 AND d > 0", [12, 11]),
        ("k = 1 AND c > 1 AND c < 1", []),
        ("k = 1 AND c IN (2, 0, 2) AND d IN (0, 1)", [1, 0, 21, 20]),
        ("k = 1 AND c IN ()", []),
        ("k IN ()", []),
        ("k = 1 AND (c, d) IN ((2, 0), (0, 1))", [1, 20]),
        ("k = 1 AND (c, d) = (2, 0)", [20]),
        ("k = 1 AND (c, d) > (1, 1) AND c < 2", [12]),
        ("k = 1 ORDER BY c DESC LIMIT 4", [20, 21, 22, 10]),
        ("k = 1 AND c = 0 ORDER BY d ASC", [0, 1, 2]),
        ("k IN (1, 2) PER PARTITION LIMIT 2 LIMIT 3", [2, 1, 2]),
        ("k IN (1, 2) AND c > 0 ORDER BY c DESC, d ASC LIMIT 5", [20, 20, 21, 21, 22]),
        ("k = 1 AND d = 1 ALLOW FILTERING", [1, 11, 21]),
        ("k = 1 AND c > 0 AND d < 1 ALLOW FILTERING", [10, 20]),
        ("k = 1 AND v IN (21, 0, 7) ALLOW FILTERING", [0, 21]),
        ("v > 10 AND v <= 12 PER PARTITION LIMIT 1 ALLOW FILTERING", [12, 12]),
        ("s = 100 AND c = 2 ALLOW FILTERING", [22, 21, 20]),
        ("s = 300 ALLOW FILTERING", [None]),
        ("k > 1 AND c = 0 AND d = 1 ALLOW FILTERING", [1]),
    ],
)
def test_restrictions_choose_rows(cql, grid, where, expected):
    assert rows(cql, f"SELECT v FROM {grid} WHERE {where}") == [(v,) for v in expected]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("l CONTAINS 2", [(1, 1), (1, 2)]),
        ("l CONTAINS 2 AND l CONTAINS 3", [(1, 2)]),
        ("s CONTAINS 'y'", [(1, 2)]),
        ("m CONTAINS 1", [(1, 1)]),
        ("m CONTAINS KEY 'q'", [(1, 1)]),
        ("m['p'] = 2", [(1, 2)]),
        ("f CONTAINS KEY 2", [(1, 2)]),
        ("f CONTAINS 2", []),
        ("f = {1: 5}", [(1, 1)]),
        ("c CONTAINS 2", [(1, 2)]),
        ("b = 1", [(1, 1), (2, 1)]),
    ],
)
def test_filters_look_inside_collections(cql, bags, where, expected):
    assert sorted(rows(cql, f"SELECT a, b FROM {bags} WHERE {where} ALLOW FILTERING")) == expected


def test_named_partitions_come_in_the_order_of_their_values(cql, bags):
    query = f"SELECT a, b FROM {bags} WHERE a IN ? AND b IN (2, 1)"
    assert rows(cql, query, [[2, 1, 2]]) == [(1, 1), (1, 2), (2, 1)]


def test_markers_stand_for_tuples_and_lists_of_them(cql, grid):
    query = f"SELECT v FROM {grid} WHERE k = 1 AND (c, d) "
    assert rows(cql, query + ">= ?", [(2, 1)]) == [(22,), (21,)]
    assert rows(cql, query + "IN ?", [[(2, 1), (0, 0)]]) == [(0,), (21,)]
    assert rows(cql, query + "IN (?, ?)", [(2, 1), (0, 2)]) == [(2,), (21,)]


def test_token_ranges_split_a_scan(cql, table):
    name = table("k int PRIMARY KEY")
    run(cql, *(f"INSERT INTO {name} (k) VALUES ({k})" for k in range(30)))
    ring = rows(cql, f"SELECT token(k), k FROM {name}")
    assert len(ring) == 30
    assert ring == sorted(ring)

    def scan(where, *values):
        return rows(cql, f"SELECT token(k), k FROM {name} WHERE {where}", values, page_size=7)

    low, high = ring[5][0], ring[20][0]
    assert scan("token(k) > ? AND token(k) <= ?", low, high) == ring[6:21]
    assert scan("token(k) >= ? AND token(k) < ?", low, high) == ring[5:20]
    assert scan("token(k) > ? AND token(k) < ?", high, low) == []
    assert scan("token(k) = ?", low) == [ring[5]]
    assert scan("token(k) >= token(?)", ring[28][1]) == ring[28:]
    assert scan("token(k) > ?", 2**63 - 1) == []
    assert scan("token(k) > ? AND token(k) <= ?", high, -(2**63)) == ring[21:]
    assert scan("token(k) > ? AND k IN (?, ?)", low, ring[2][1], ring[9][1]) == [ring[9]]


def test_a_static_row_stands_alone_only_when_whole_partitions_are_asked_for(cql, shared_node, grid):
    for _ in storage_stages(shared_node, grid):
        assert rows(cql, f"SELECT * FROM {grid} WHERE k = 3") == [(3, None, None, 300, None)]
        assert rows(cql, f"SELECT k, v FROM {grid} WHERE k = 3") == [(3, None)]
        assert rows(cql, f"SELECT * FROM {grid} WHERE k = 3 AND c > 0") == []
        assert rows(cql, f"SELECT s FROM {grid} WHERE k = 1") == [(100,)] * 9
        distinct = rows(cql, f"SELECT DISTINCT k, s FROM {grid}")
        assert sorted(distinct) == [(1, 100), (2, None), (3, 300)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("count(*), count(v), sum(v), min(v), max(v) FROM {}", [(19, 18, 198, 0, 22)]),
        ("count(*), max(v), c FROM {} WHERE k = 9", [(0, None, None)]),
        ("count(*) FROM {} WHERE k = 1 LIMIT 2", [(9,)]),
        ("count(*) FROM {} WHERE v > 20 ALLOW FILTERING", [(4,)]),
        ("DISTINCT count(k) FROM {}", [(3,)]),
        ("k, count(*) FROM {} WHERE k IN (1, 2, 3) GROUP BY k", [(1, 9), (2, 9), (3, 1)]),
        ("c, sum(v) FROM {} WHERE k = 1 GROUP BY c", [(0, 3), (1, 33), (2, 63)]),
        ("c, v FROM {} WHERE k = 1 GROUP BY c ORDER BY c DESC LIMIT 2", [(2, 20), (1, 10)]),
        ("count(*) FROM {} WHERE k = 9 GROUP BY c", []),
        (
            "k, c FROM {} WHERE k IN (1, 2) GROUP BY k, c ORDER BY c LIMIT 3",
            [(1, 0), (2, 0), (1, 1)],
        ),
    ],
)
def test_aggregates_and_groups(cql, grid, query, expected):
    assert rows(cql, "SELECT " + query.format(grid)) == expected


def test_groups_by_a_function_of_time(cql, table):
    name = table("k int, t timestamp, PRIMARY KEY (k, t)")
    run(cql, *(f"INSERT INTO {name} (k, t) VALUES (0, {m * 60000})" for m in (0, 59, 60, 200)))
    query = f"SELECT count(*) FROM {name} WHERE k = 0 GROUP BY floor(t, 1h)"
    assert rows(cql, query, page_size=1) == [(2,), (1,), (1,)]


def test_an_aggregate_over_the_whole_table_draws_a_warning(cql, grid):
    query = f"SELECT count(*) FROM {grid}"
    assert warnings_of(cql, query) == ["Aggregation query used without partition key"]
    assert warnings_of(cql, query + " WHERE k = 1") == []


def test_aliases_and_json_name_the_columns(cql, grid):
    selectors = f'v AS "Speed", s, c + d FROM {grid} WHERE k = 2 AND c = 1 AND d = 2'
    assert cql.execute(f"SELECT {selectors}").column_names == ["Speed", "s", "c + d"]
    result = cql.execute(f"SELECT JSON {selectors}")
    assert result.column_names == ["[json]"]
    assert json.loads(result.one()[0]) == {'"Speed"': 12, "s": None, "c + d": 3}


def test_keys_keep_the_spelling_that_their_order_ignores(cql, shared_node, table):
    name = table("k int, c decimal, s set<decimal>, m map<decimal, int>, PRIMARY KEY (k, c)")
    cql.execute(f"INSERT INTO {name} (k, c, s, m) VALUES (0, 1.50, {{2.500}}, {{3.0: 7}})")
    for _ in storage_stages(shared_node, name):
        ((c, s, m),) = rows(cql, f"SELECT c, s, m FROM {name} WHERE k = 0 AND c = 1.5")
        assert [str(key) for key in (c, *s, *m)] == ["1.50", "2.500", "3.0"]
        assert m[Decimal("3.0")] == 7


@pytest.mark.parametrize(
    ("query", "phrase"),
    [
        ("nope FROM {}", "Undefined column name nope"),
        ("* FROM {}_not", "does not exist"),
        ("* FROM {} WHERE v = 1", FILTERING),
        ("* FROM {} WHERE c = 1", FILTERING),
        ("* FROM {} WHERE k > 1", FILTERING),
        ("* FROM {} WHERE k = 1 AND d = 1", 'preceding column "c" is not restricted'),
        ("* FROM {} WHERE k = 1 AND c > 1 AND d = 1", 'Clustering column "d" cannot be'),
        ("* FROM {} WHERE k = 1 AND d = 1 AND c > 1", 'PRIMARY KEY column "d" cannot be'),
        ("* FROM {} WHERE k = 1 AND k = 2", "more than one relation if it includes an Equal"),
        ("* FROM {} WHERE k = 1 AND c > 1 AND c >= 2", "for the start bound on c"),
        ("* FROM {} WHERE k = 1 AND c > 1 AND c = 2", "both an equality and an inequality"),
        ("* FROM {} WHERE k = 1 AND (c, d) > (1, 1) AND d < 2", "not starting with the same"),
        ("* FROM {} WHERE k = 1 AND (d, c) = (1, 1)", "must appear in the PRIMARY KEY order"),
        ("* FROM {} WHERE k = 1 AND (c, c) = (1, 1)", 'Column "c" appeared twice'),
        ("* FROM {} WHERE k = 1 AND (c, d) = (1)", "Expected 2 elements in value tuple"),
        ("* FROM {} WHERE (k, c) = (1, 1)", "only be applied to clustering columns"),
        ("* FROM {} WHERE k != 1", 'Unsupported "!=" relation'),
        ("* FROM {} WHERE k = null", "Invalid null value in condition for column k"),
        ("* FROM {} WHERE v = null ALLOW FILTERING", "Unsupported null value for column v"),
        ("* FROM {} WHERE v CONTAINS 1", "CONTAINS on non-collection column v"),
        ("* FROM {} WHERE token(c) > 0", "all partition key components or none"),
        ("s FROM {} WHERE k = 1 AND c = 1", "when selecting only static columns"),
        ("DISTINCT c FROM {}", "partition key columns and/or static columns (not c)"),
        ("DISTINCT k FROM {} WHERE k IN (1, 2) ORDER BY c", "static columns (not c)"),
        ("DISTINCT s FROM {}", "all the partition key columns (missing k)"),
        ("DISTINCT k FROM {} PER PARTITION LIMIT 1", "not allowed with SELECT DISTINCT"),
        ("DISTINCT k FROM {} WHERE k = 1 AND c = 1", "only supports restriction by partition key"),
        ("DISTINCT k FROM {} GROUP BY k, c", "Grouping on clustering columns is not allowed"),
        ("* FROM {} ORDER BY c", "partition key is restricted by an EQ or an IN"),
        ("* FROM {} WHERE k = 1 ORDER BY v", "only supported on the clustered columns"),
        ("* FROM {} WHERE k = 1 ORDER BY d", "following their declared order"),
        ("* FROM {} WHERE k = 1 ORDER BY c, d", "Unsupported order by relation"),
        ("* FROM {} GROUP BY c", "following their declared order"),
        ("* FROM {} GROUP BY v", "only supported on the columns of the PRIMARY KEY"),
        ("count(*) FROM {} PER PARTITION LIMIT 1", "not allowed with aggregate queries"),
        ("* FROM {} LIMIT 0", "LIMIT must be strictly positive"),
    ],
)
def test_a_query_that_does_not_fit_is_refused(cql, grid, query, phrase):
    assert_invalid(cql, "SELECT " + query.format(grid), phrase)


@pytest.mark.parametrize(
    ("where", "phrase"),
    [
        ("l = [1]", "Collection column 'l' (list<int>) cannot be restricted by a '=' relation"),
        ("l[0] = 1", "Indexes on list entries"),
        ("f[0] = 1", "on frozen map column f are not supported"),
        ("s CONTAINS KEY 'x'", "CONTAINS KEY on non-map column s"),
        ("m[null] = 1", "Unsupported null map key for column m"),
        ("t > 1h", "not supported on duration columns"),
        ("token(b, a) > 0", "must be in the partition key order: a, b"),
    ],
)
def test_a_relation_that_the_type_lacks_is_refused(cql, bags, where, phrase):
    assert_invalid(cql, f"SELECT * FROM {bags} WHERE {where} ALLOW FILTERING", phrase)


def test_unset_is_no_key_but_is_no_limit(cql, grid):
    query = f"SELECT v FROM {grid} WHERE k = 1 AND c = ? LIMIT ?"
    assert len(rows(cql, query, [0, UNSET_VALUE])) == 3
    assert_invalid(cql, query, "Invalid unset value for column c", [UNSET_VALUE, 1])
    assert_invalid(cql, query, "Invalid null value of limit", [0, None])


@pytest.mark.manto_only
@pytest.mark.parametrize(
    ("where", "advice"),
    [
        ("c = 1", "has PRIMARY KEY (k, c, d); the query lacks = or IN on k."),
        ("v = 1 AND d > 0", "does not include v. A table with PRIMARY KEY (v, d, k, c) would"),
        ("k = 1 AND d = 1", "A table with PRIMARY KEY ((k, d), c) would serve it"),
        ("v > 1", "keyed by a bucket"),
    ],
)
def test_the_refusal_says_what_would_serve_the_query(cql, grid, where, advice):
    assert_invalid(cql, f"SELECT * FROM {grid} WHERE {where}", advice)


@pytest.mark.manto_only
def test_the_product_of_in_lists_is_bounded(cql, grid):
    query = f"SELECT v FROM {grid} WHERE k = 1 AND c IN ? AND d IN ?"
    assert len(rows(cql, query, [list(range(256))] * 2)) == 9
    assert_invalid(cql, query, "more than 65536 keys", [list(range(257))] * 2)
