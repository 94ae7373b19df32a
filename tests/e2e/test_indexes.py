"""Declaring indexes, and what queries through them give, against answers worked out here."""

import itertools
import random
from decimal import Decimal

import pytest
from cassandra import InvalidRequest
from cassandra.protocol import ConfigurationException

from harness import unique_name, wait_for
from queries import assert_in_order, assert_invalid, pages, rows, run, storage_stages, trace_of

pytestmark = pytest.mark.manto_only

SASI = "org.apache.cassandra.index.sasi"
FILTERING = "ALLOW FILTERING"


def sai(cql, table, *targets, **options):
    suffix = f" WITH OPTIONS = {options}" if options else ""
    run(cql, *(f"CREATE INDEX ON {table} ({target}) USING 'sai'{suffix}" for target in targets))


def keys(cql, table, clauses, values=None):
    return [key for (key,) in rows(cql, f"SELECT k FROM {table} {clauses}", values)]


def fill(cql, table, column, values):
    insert = cql.prepare(f"INSERT INTO {table} (k, {column}) VALUES (?, ?)")
    for key, value in enumerate(values):
        cql.execute(insert, [key, value])


@pytest.fixture(scope="module")
def mixed(cql, table, node):
    """Rows in several files and a memtable, with overwrites and deletes, and a scan of them."""
    name = table(
        "g int, p int, c int, s int static, a int, b text, m map<text, int>, tags set<int>, "
        "l list<int>, free int, PRIMARY KEY ((g, p), c)"
    )
    sai(cql, name, "p", "c", "s", "a", "b", "ENTRIES(m)", "KEYS(m)", "m", "tags", "l")
    rng = random.Random(1)
    for _ in range(3):
        node.flush(*name.split("."))
        for g, p in rng.sample([(g, p) for g in range(4) for p in range(4)], 12):
            key = f"g = {g} AND p = {p}"
            batch = [f"UPDATE {name} SET s = {rng.randrange(5)} WHERE {key}"]
            for c in rng.sample(range(120), 60):
                n = rng.randrange(1000)
                change = rng.choice(
                    [
                        f"a = {n}, b = 'w{n % 50}'",
                        f"a = {n}, m = {{'x': {n % 7}, 'y{n % 2}': {n}}}",
                        f"tags = {{{n % 9}, {n % 4}}}, l = [{n % 6}, {n % 6}], free = {n % 3}",
                        f"a = null, m['x'] = {n % 7}",
                    ]
                )
                batch.append(f"UPDATE {name} SET {change} WHERE {key} AND c = {c}")
            cql.execute(f"BEGIN BATCH {'; '.join(batch)} APPLY BATCH")
            cql.execute(f"DELETE FROM {name} WHERE {key} AND c > {n % 120} AND c < {n % 120 + 6}")
    cql.execute(f"UPDATE {name} SET s = 2 WHERE g = 9 AND p = 1")
    return name, list(cql.execute(f"SELECT * FROM {name}"))


@pytest.fixture(scope="module")
def grid(cql, table):
    name = table("k int, c int, d int, v int, PRIMARY KEY (k, c, d)")
    sai(cql, name, "c", "v")
    writes = (
        f"INSERT INTO {name} (k, c, d, v) VALUES ({k}, {c}, {d}, {(k + c + d) % 3})"
        for k, c, d in itertools.product(range(3), repeat=3)
    )
    cql.execute(f"BEGIN BATCH {'; '.join(writes)} APPLY BATCH")
    return name, rows(cql, f"SELECT k, c, d, v FROM {name}")


def entry(row, key):
    return (row.m or {}).get(key)


def between(value, low, high):
    return value is not None and low <= value <= high


FILTERS = {
    "a = 7 OR a = 500": lambda r: r.a in (7, 500),
    "a >= 100 AND a < 130": lambda r: between(r.a, 100, 129),
    "a > 500": lambda r: between(r.a, 501, 999),
    "a > 5 AND a < 5": lambda r: False,
    "a != 3 AND c = 4": lambda r: r.a not in (None, 3) and r.c == 4,
    "b IN ('w1', 'w33', 'none')": lambda r: r.b in ("w1", "w33"),
    "b LIKE 'w4%' AND a <= 600": lambda r: (r.b or "").startswith("w4") and between(r.a, 0, 600),
    "b LIKE '%7'": lambda r: (r.b or "").endswith("7"),
    "p = 1": lambda r: r.p == 1,
    "s = 2": lambda r: r.s == 2,
    "s < 2 AND m['x'] = 3": lambda r: between(r.s, 0, 1) and entry(r, "x") == 3,
    "(s = 2 OR a < 20) AND p > 0": lambda r: (r.s == 2 or between(r.a, 0, 19)) and r.p > 0,
    "m['y1'] > 800": lambda r: between(entry(r, "y1"), 801, 999),
    "m CONTAINS KEY 'y0' AND m CONTAINS 2": lambda r: "y0" in (r.m or {}) and 2 in r.m.values(),
    "tags CONTAINS 8 AND l CONTAINS 2": lambda r: 8 in (r.tags or []) and 2 in (r.l or []),
    "g = 1 AND p = 2 AND c > 30 AND a > 200": lambda r: (
        (r.g, r.p) == (1, 2) and r.c > 30 and between(r.a, 201, 999)
    ),
    "g IN (0, 3) AND p = 2 AND m['x'] = 1": lambda r: (
        r.g in (0, 3) and r.p == 2 and entry(r, "x") == 1
    ),
}
ORDERS = {
    "a": lambda r: r.a,
    "b": lambda r: r.b,
    "s": lambda r: r.s,
    "m['y1']": lambda r: entry(r, "y1"),
}


@pytest.mark.threads
def test_a_query_gives_what_a_scan_filters(cql, mixed):
    name, scanned = mixed
    for where, holds in FILTERS.items():
        expected = [(r.g, r.p, r.c) for r in scanned if holds(r)]
        assert expected or where == "a > 5 AND a < 5"
        query = f"SELECT g, p, c FROM {name} WHERE {where}"
        assert rows(cql, query) == expected, where
        assert rows(cql, query, page_size=len(expected) // 4 + 1) == expected, where
        assert rows(cql, f"{query} LIMIT 3", page_size=2) == expected[:3], where


@pytest.mark.parametrize("column", ORDERS)
def test_order_by_gives_what_a_scan_sorts(cql, mixed, column):
    name, scanned = mixed
    value = ORDERS[column]
    for i, (where, holds) in enumerate([("", lambda r: True), *FILTERS.items()]):
        ranked = sorted((r for r in scanned if holds(r) and value(r) is not None), key=value)
        expected = [(r.g, r.p, r.c) for r in ranked][:: -1 if i % 2 else 1]
        query = (
            f"SELECT g, p, c FROM {name} {where and 'WHERE'} {where} "
            f"ORDER BY {column} {'DESC' if i % 2 else 'ASC'}"
        )
        assert rows(cql, query, page_size=len(expected) // 3 + 1) == expected, query
        assert rows(cql, f"{query} LIMIT 5") == expected[:5], query


def test_other_clauses_apply_to_what_an_index_finds(cql, mixed):
    name, scanned = mixed
    found = [r for r in scanned if between(r.a, 0, 299)]
    firsts = {}
    for r in found:
        firsts.setdefault((r.g, r.p), []).append(r.c)
    where = f"FROM {name} WHERE a < 300"
    assert rows(cql, f"SELECT count(*) {where}", page_size=7) == [(len(found),)]
    assert rows(cql, f"SELECT g, p, count(*) {where} GROUP BY g, p", page_size=3) == [
        (*key, len(places)) for key, places in firsts.items()
    ]
    assert rows(cql, f"SELECT g, p, c {where} PER PARTITION LIMIT 2", page_size=3) == [
        (*key, c) for key, places in firsts.items() for c in places[:2]
    ]
    backwards = f"SELECT c {where} AND g = 1 AND p = 2 ORDER BY c DESC"
    assert rows(cql, backwards, page_size=4) == [(c,) for c in reversed(firsts[1, 2])]
    assert rows(cql, f"SELECT DISTINCT g, p FROM {name} WHERE s = 2", page_size=2) == list(
        dict.fromkeys((r.g, r.p) for r in scanned if r.s == 2)
    )
    assert rows(cql, f"SELECT c {where} AND token(g, p) > 0 AND free = 1 {FILTERING}") == [
        (c,)
        for c, a, free in rows(cql, f"SELECT c, a, free FROM {name} WHERE token(g, p) > 0")
        if between(a, 0, 299) and free == 1
    ]


def test_a_selective_query_reads_the_index_and_not_the_table(cql, mixed):
    name, _ = mixed
    trace = trace_of(cql, f"SELECT c FROM {name} WHERE a >= 100 AND a < 130 AND b = 'w1'")
    assert_in_order(trace, "Looking up 2 index tests", "Found")
    trace = trace_of(cql, f"SELECT c FROM {name} ORDER BY a DESC LIMIT 5")
    assert_in_order(trace, f"Following index {name.split('.')[1]}_a_idx", "Found 5 rows")


@pytest.mark.parametrize(
    ("clauses", "phrase"),
    [
        ("WHERE a = 1 AND free = 1", FILTERING),
        ("WHERE a = 1 OR free = 1", FILTERING),
        ("WHERE free = 1 ORDER BY a", FILTERING),
        ("WHERE a = 1 OR token(g, p) > 0", "within OR"),
        ("WHERE a LIKE 1", "properly indexed"),
        ("WHERE free : 1", "The : operator"),
        ("WHERE b LIKE '%'", "can't be empty"),
        ("WHERE a != null", "null value"),
        ("WHERE " + " OR ".join(["a = 1"] * 1025), "at most 1024 conditions"),
        ("ORDER BY a, b", "takes one column"),
        ("ORDER BY a PER PARTITION LIMIT 1", "cannot go with"),
        ("ORDER BY l[0]", "ENTRIES(l)"),
        ("ORDER BY b BM25 OF 'x'", "index_analyzer"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(cql, mixed, clauses, phrase):
    assert_invalid(cql, f"SELECT * FROM {mixed[0]} {clauses}", phrase)


def test_stale_entries_and_split_rows(cql, table, node):
    name = table("k int PRIMARY KEY, a int, b int")
    sai(cql, name, "a", "b")
    fill(cql, name, "a", [100, 90, 80, 70, 60, 50])
    node.flush(*name.split("."))
    run(
        cql,
        f"UPDATE {name} SET a = 1 WHERE k = 0",
        f"DELETE FROM {name} WHERE k = 1",
        f"UPDATE {name} USING TTL 1 SET a = 85 WHERE k = 2",
        f"UPDATE {name} SET b = 2 WHERE k = 3",
        f"UPDATE {name} USING TIMESTAMP 1 SET a = 95 WHERE k = 4",
    )
    wait_for(lambda: rows(cql, f"SELECT a FROM {name} WHERE k = 2") == [(None,)], "the expiry")
    for _ in storage_stages(node, name):
        assert keys(cql, name, "ORDER BY a DESC LIMIT 2") == [3, 4]
        assert keys(cql, name, "ORDER BY a") == [0, 5, 4, 3]
        assert keys(cql, name, "WHERE a > 65 LIMIT 1") == [3]
        assert keys(cql, name, "WHERE a = 70 AND b = 2") == [3]
        assert sorted(keys(cql, name, "WHERE a != 100")) == [0, 3, 4, 5]


def test_the_posts_example_with_plain_indexes(cql, table):
    name = table("postid uuid PRIMARY KEY, userid bigint, posttime timestamp, postcontent text")
    run(cql, f"CREATE INDEX ON {name} (userid)", f"CREATE INDEX ON {name} (posttime)")
    insert = f"INSERT INTO {name} (postid, userid, posttime, postcontent) VALUES (uuid(), "
    run(cql, *(f"{insert}{n % 4}, {n * 1000}, 'p{n}')" for n in range(8)))
    select = f"SELECT postcontent FROM {name}"
    assert sorted(rows(cql, f"{select} WHERE userid = 2")) == [("p2",), ("p6",)]
    assert rows(cql, f"{select} ORDER BY posttime DESC LIMIT 5") == [
        (f"p{n}",) for n in (7, 6, 5, 4, 3)
    ]
    assert rows(cql, f"{select} WHERE userid = 2 ORDER BY posttime DESC") == [("p6",), ("p2",)]
    both = f"{select} WHERE userid = 2 AND posttime > 3000"
    assert_invalid(cql, both, "USING 'sai'")
    assert rows(cql, f"{both} {FILTERING}") == [("p6",)]


@pytest.mark.parametrize(
    ("kind", "ascending"),
    [
        ("decimal", [Decimal("-2.5"), Decimal("0"), Decimal("1.10"), Decimal("1e3")]),
        ("double", [float("-inf"), -0.5, 1e-300, 2.0]),
        ("blob", [b"", b"\0", b"\0\1", b"\xff" * 200_000, b"\xff" * 200_000 + b"\0"]),
        ("frozen<list<text>>", [[], ["a"], ["a", ""], ["b"]]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_values_of_any_type_and_size_keep_their_order(cql, table, node, kind, ascending):
    name = table(f"k int PRIMARY KEY, v {kind}")
    sai(cql, name, "FULL(v)" if "frozen" in kind else "v")
    fill(cql, name, "v", ascending)
    every = list(range(len(ascending)))
    for _ in storage_stages(node, name):
        ordered = pages(cql, f"SELECT k FROM {name} ORDER BY v DESC", 1)
        assert [key for page in ordered for (key,) in page] == every[::-1]
        assert sorted(keys(cql, name, "WHERE v > ?", [ascending[1]])) == every[2:]
        assert keys(cql, name, "WHERE v = ?", [ascending[-1]]) == every[-1:]


def test_case_accents_and_composition(cql, table):
    texts = ["Cafe", "caf\u00e9", "cafe\u0301", "CAF\u00c9", "Stra\u00dfe"]
    expected = {
        "case_sensitive": ("false", "caf\u00e9", [1, 3]),
        "normalize": ("true", "caf\u00e9", [1, 2]),
        "ascii": ("true", "cafe", [1, 2]),
    }
    for option, (setting, asked, found) in expected.items():
        name = table("k int PRIMARY KEY, v text, tags set<text>")
        sai(cql, name, "v", "tags", **{option: setting})
        fill(cql, name, "v", texts)
        fill(cql, name, "tags", [{text} for text in texts])
        assert sorted(keys(cql, name, "WHERE v = ?", [asked])) == found
        assert sorted(keys(cql, name, "WHERE tags CONTAINS ?", [asked])) == found
    assert keys(cql, name, "WHERE v LIKE '%ass%'") == [4]


TEXTS = [
    "The runner runs; she is running.",
    "Run, rabbit, run! Visit example.org, don't wait",
    "A quick brown fox went for a long and very leisurely run in the green hills",
    "Foxes and rabbits",
    "nothing here 数据库",
]


def test_words_are_found_by_their_stems_and_ranked(cql, table, node):
    name = table("k int PRIMARY KEY, body text, n int")
    sai(cql, name, "body", index_analyzer="standard")
    sai(cql, name, "n")
    fill(cql, name, "body", ["fox fox fox"] * len(TEXTS))
    fill(cql, name, "body", TEXTS)
    fill(cql, name, "n", [0, 1, 0, 1, 0])
    matches = {
        "RUNS": [0, 1, 2],
        "fox, running": [2],
        "example.org don't": [1],
        "example": [],
        "库": [4],
        "?!": [],
    }
    for _ in storage_stages(node, name):
        for words, found in matches.items():
            assert sorted(keys(cql, name, "WHERE body : ?", [words])) == found, words
        assert sorted(keys(cql, name, "WHERE body : 'fox' OR n = 1")) == [1, 2, 3]
        assert keys(cql, name, "ORDER BY body BM25 OF 'run'") == [0, 1, 2]
        assert keys(cql, name, "ORDER BY body BM25 OF 'fox rabbit' LIMIT 1") == [3]
        assert keys(cql, name, "WHERE n = 0 ORDER BY body BM25 OF ?", ["running"]) == [0, 2]
    assert keys(cql, name, "ORDER BY body BM25 OF 'run nothing'")[0] == 4, "the rarer word wins"
    assert_invalid(cql, f"SELECT k FROM {name} WHERE body = 'fox'", FILTERING)
    many = " ".join(map(str, range(2000)))
    assert_invalid(cql, f"SELECT k FROM {name} WHERE body : ?", "at most 1024", [many])
    assert_invalid(cql, f"SELECT k FROM {name} ORDER BY body BM25 OF ?", "at most 256", [many])


def test_words_match_however_a_keyboard_spells_them(cql, table):
    name = table("k int PRIMARY KEY, body text")
    sai(cql, name, "body", index_analyzer="standard")
    fill(cql, name, "body", ["Anna's caf\u00e9", "Anna\u2019s cafe\u0301", "Annas cafe"])
    assert sorted(keys(cql, name, "WHERE body : ?", ["anna caf\u00e9"])) == [0, 1]


def test_a_huge_word_or_run_of_marks_does_not_hold_up_the_node(cql, table):
    name = table("k int PRIMARY KEY, body text")
    sai(cql, name, "body", index_analyzer="german")
    words = ["\u00e4" * 1_500_000, "a" + "\u0301\u0323" * 100_000]
    fill(cql, name, "body", [f"{word} H\u00e4user" for word in words])
    assert sorted(keys(cql, name, "WHERE body : 'Haus'")) == [0, 1]
    assert keys(cql, name, "WHERE body : ?", words[1:]) == [1]


def test_a_long_key_is_not_repeated_without_end(cql, table):
    name = table("k text, c text, tags set<int>, body text, PRIMARY KEY (k, c)")
    sai(cql, name, "tags")
    sai(cql, name, "body", index_analyzer="whitespace")
    long, many = "k" * 60_000, range(3000)
    for column, value in (("tags", set(many)), ("body", " ".join(map(str, many)))):
        insert = f"INSERT INTO {name} (k, c, {column}) VALUES (?, ?, ?)"
        assert_invalid(cql, insert, "shorter primary key", [long, "c", value])
        assert_invalid(cql, insert, "shorter primary key", ["k", long, value])
        rows(cql, insert, ["k" * 100, "c", value])
    rows(cql, insert, [long, "c", "7 " + "x" * 10_000])
    assert sorted(keys(cql, name, "WHERE body : '7'")) == ["k" * 100, long]


def test_a_long_ranking_is_paged_best_first(cql, table):
    name = table("p int, k int, body text, n int, PRIMARY KEY (p, k)")
    sai(cql, name, "body", index_analyzer="standard")
    sai(cql, name, "n")
    insert = f"INSERT INTO {name} (p, k, body, n) VALUES "
    for p in range(4):
        batch = [f"{insert}({p}, {k}, 'w{' x' * k}', {k % 2})" for k in range(p, 400, 4)]
        cql.execute(f"BEGIN BATCH {'; '.join(batch)} APPLY BATCH")
    ranked = "ORDER BY body BM25 OF 'w'"
    assert rows(cql, f"SELECT k FROM {name} {ranked}", page_size=90) == [(k,) for k in range(400)]
    assert keys(cql, name, f"WHERE n = 1 {ranked} LIMIT 3") == [1, 3, 5]
    assert keys(cql, name, f"WHERE k > 395 {ranked} LIMIT 2 {FILTERING}") == [396, 397]


@pytest.mark.parametrize(
    ("analyzer", "asked", "found"),
    [
        ("whitespace", "Run,", [1]),
        ("simple", "org", [1]),
        ("english", "the foxes", [2, 3]),
        ('{"tokenizer": {"name": "standard"}, "filters": [{"name": "lowercase"}]}', "run", [1, 2]),
        ('{"tokenizer": {"name": "standard"}, "filters": [{"name": "porterstem"}]}', "Fox", [3]),
    ],
)
def test_other_analyzers(cql, table, analyzer, asked, found):
    name = table("k int PRIMARY KEY, body text")
    sai(cql, name, "body", index_analyzer=analyzer)
    fill(cql, name, "body", TEXTS)
    assert sorted(keys(cql, name, "WHERE body : ?", [asked])) == found


@pytest.mark.parametrize(
    ("step", "asked", "found"),
    [
        ('{"name": "asciifolding"}', "cafe", [0]),
        ('{"name": "stop"}', "the café", [0]),
        ('{"name": "snowballporter"}', "run", [1]),
        ('{"name": "snowballporter", "args": {"language": "german"}}', "katze", [2]),
    ],
)
def test_an_analyzers_filters(cql, table, step, asked, found):
    name = table("k int PRIMARY KEY, body text")
    analyzer = f'{{"tokenizer": {{"name": "standard"}}, "filters": [{step}], "charFilters": []}}'
    sai(cql, name, "body", index_analyzer=analyzer)
    fill(cql, name, "body", ["café", "running", "katzen"])
    assert keys(cql, name, "WHERE body : ?", [asked]) == found
    keyspace, bare_name = name.split(".")
    listed = "SELECT table_name, analyzer, is_string FROM system_views.sai_column_indexes"
    assert (bare_name, analyzer, True) in rows(cql, f"{listed} WHERE keyspace_name = '{keyspace}'")


@pytest.mark.parametrize(
    ("where", "holds"),
    [
        ("v = 1 AND (c, d) > (0, 1)", lambda k, c, d, v: v == 1 and (c, d) > (0, 1)),
        (
            "v = 1 AND (c, d) IN ((0, 1), (2, 2))",
            lambda k, c, d, v: v == 1 and (c, d) in ((0, 1), (2, 2)),
        ),
        ("(c) IN ((0), (2))", lambda k, c, d, v: c != 1),
        ("k = 1 AND c = 2 AND v < 2", lambda k, c, d, v: (k, c) == (1, 2) and v < 2),
        ("k = 1 AND d = 2", lambda k, c, d, v: (k, d) == (1, 2)),
        ("v IN (2, null)", lambda k, c, d, v: v == 2),
    ],
)
def test_clustering_ranges_and_nulls_beside_an_index(cql, grid, where, holds):
    name, scanned = grid
    expected = [row for row in scanned if holds(*row)]
    query = f"SELECT k, c, d, v FROM {name} WHERE {where} {FILTERING}"
    assert rows(cql, query) == rows(cql, query, page_size=2) == expected != []


def test_sasi_declarations(cql, table):
    name = table("k int PRIMARY KEY, name text, marks text, n bigint, bio text")
    declared = {
        "name": {
            "mode": "CONTAINS",
            "analyzer_class": f"{SASI}.analyzer.NonTokenizingAnalyzer",
            "case_sensitive": "false",
        },
        "marks": {"analyzer_class": f"{SASI}.analyzer.DelimiterAnalyzer", "delimiter": "░"},
        "n": {"mode": "PREFIX"},
        "bio": {
            "analyzer_class": f"{SASI}.analyzer.StandardAnalyzer",
            "tokenization_enable_stemming": "true",
            "tokenization_skip_stop_words": "true",
        },
    }
    for column, options in declared.items():
        using = f"USING '{SASI}.SASIIndex' WITH OPTIONS = {options}"
        cql.execute(f"CREATE CUSTOM INDEX ON {name} ({column}) {using}")
    fill(cql, name, "name", ["Alice", "Malik", "Bob"])
    fill(cql, name, "marks", ["░get░error=1░", "░error░", "░getter░"])
    fill(cql, name, "n", [5, 10, 15])
    fill(cql, name, "bio", ["She argued", "The end", "Distributing systems"])
    assert sorted(keys(cql, name, "WHERE bio LIKE 'the arguing distribution'")) == [0, 2]
    assert sorted(keys(cql, name, "WHERE name LIKE '%ALI%'")) == [0, 1]
    assert keys(cql, name, f"WHERE marks LIKE 'error' AND n >= 5 {FILTERING}") == [1]
    assert sorted(keys(cql, name, "WHERE marks LIKE 'get%'")) == [0, 2]
    assert_invalid(
        cql,
        f"SELECT k FROM {name} WHERE marks LIKE '%r'",
        "properly indexed columns: a leading % needs",
    )
    using = f"USING '{SASI}.SASIIndex' WITH OPTIONS = {{'analyzer_class': 'StandardAnalyzer'}}"
    with pytest.raises(ConfigurationException, match=f"write {SASI}.analyzer. and then"):
        cql.execute(f"CREATE CUSTOM INDEX ON {name} (name) {using}")


def test_the_schema_shows_indexes_and_guards_their_columns(cql, keyspace, table, new_session):
    name = table("k int, c int, v text, m map<int, int>, PRIMARY KEY (k, c)")
    short = name.split(".")[1]
    watcher = new_session(schema_event_refresh_window=0.01)
    custom = unique_name("custom")
    declared = [
        f"CREATE CUSTOM INDEX {custom} ON {name} (v) USING 'StorageAttachedIndex' "
        "WITH OPTIONS = {'ascii': 'true'};",
        f"CREATE INDEX {short}_c_idx ON {name} (c);",
        f"CREATE INDEX {short}_m_idx ON {name} (keys(m));",
    ]
    run(cql, declared[0], f"CREATE INDEX ON {name} (c)", f"CREATE INDEX ON {name} (KEYS(m))")
    cql.execute(f"CREATE INDEX IF NOT EXISTS ON {name} (c)")
    assert [row[3] for row in rows(cql, f"DESCRIBE TABLE {name}")][1:] == declared
    assert rows(cql, f"DESCRIBE INDEX {keyspace}.{custom}") == [
        (keyspace, "index", custom, declared[0])
    ]
    metadata = watcher.cluster.metadata.keyspaces[keyspace]
    wait_for(lambda: len(metadata.tables[short].indexes) == 3, "the schema events")
    assert dict(metadata.tables[short].indexes[custom].index_options) == {
        "ascii": "true",
        "class_name": "StorageAttachedIndex",
        "target": "v",
    }
    built = f"SELECT index_name FROM system.\"IndexInfo\" WHERE table_name = '{keyspace}'"
    assert (custom,) in rows(cql, built)

    assert_invalid(cql, f"ALTER TABLE {name} DROP v", f"dependent secondary indexes ({custom})")
    assert_invalid(cql, f"ALTER TABLE {name} RENAME c TO d", "dependent secondary indexes")
    assert_invalid(cql, f"CREATE INDEX ON {name} (c)", "is a duplicate")
    prepared = cql.prepare(f"SELECT k FROM {name} WHERE v = ?")
    run(cql, f"DROP INDEX {keyspace}.{custom}", f"DROP INDEX IF EXISTS {keyspace}.{custom}")
    with pytest.raises(InvalidRequest, match=FILTERING):
        cql.execute(prepared, ["x"])
    assert (custom,) not in rows(cql, built)
    cql.execute(f"ALTER TABLE {name} DROP v")


@pytest.mark.parametrize(
    ("declaration", "phrase"),
    [
        ("(k)", "only partition key column"),
        ("(n, v)", "multiple columns"),
        ("(KEYS(n))", "only support simple indexes"),
        ("(d)", "duration columns"),
        ("(v) USING 'other'", "Unable to find custom indexer"),
        ("(v) WITH OPTIONS = {'ascii': 'true'}", "non-CUSTOM"),
        ("(v) USING 'sai' WITH OPTIONS = {'colour': 'red'}", "not understood"),
        ("(v) USING 'sai' WITH OPTIONS = {'ascii': 'maybe'}", "boolean option"),
        ("(n) USING 'sai' WITH OPTIONS = {'ascii': 'true'}", "cannot be analyzed"),
        ("(v) USING 'sai' WITH OPTIONS = {'index_analyzer': 'klingon'}", "Unknown index_analyzer"),
        ("(v) USING 'sai' WITH OPTIONS = {'index_analyzer': '{\"tok'}", "Invalid index_analyzer"),
        ("(v) USING 'sai' WITH OPTIONS = {'index_analyzer': '{\"filters\": [1]}'}", "filter"),
    ],
)
def test_bad_declarations(cql, table, declaration, phrase):
    name = table("k int PRIMARY KEY, n int, v text, d duration")
    with pytest.raises((InvalidRequest, ConfigurationException), match=phrase):
        cql.execute(f"CREATE INDEX ON {name} {declaration}")
