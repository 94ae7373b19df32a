"""Statements that must be refused, and must leave the rows and the schema as they were.

A line of a table is a statement, " -> ", and a phrase of its error.
"""

import pytest
from cassandra import ConsistencyLevel, InvalidRequest
from cassandra.protocol import ConfigurationException, SyntaxException
from cassandra.query import UNSET_VALUE, SimpleStatement

from harness import connect
from queries import rows, run

pytestmark = pytest.mark.manto_only

SCHEMA = [
    "CREATE TYPE pair (x int, y int)",
    "CREATE TYPE span (d duration)",
    "CREATE TYPE label (x int)",
    "CREATE TABLE t (k int, c int, d int, s int STATIC, v int, x text, b boolean, l list<int>, "
    "e set<int>, m map<int, int>, fl frozen<list<int>>, u pair, fu frozen<pair>, du duration, "
    "dl list<duration>, dt tuple<duration>, ds frozen<span>, dv vector<duration, 1>, "
    "PRIMARY KEY (k, c, d))",
    "CREATE TABLE keyed (a int, b int, c frozen<set<int>>, n frozen<label>, v int, "
    "PRIMARY KEY ((a, b), c, n))",
    "CREATE TABLE series (k int, at timestamp, c int, v timestamp, PRIMARY KEY (k, at, c))",
    "CREATE TABLE tally (k int PRIMARY KEY, n counter, gone counter)",
    "ALTER TABLE tally DROP gone",
    "CREATE TABLE graceless (k int PRIMARY KEY, v int) WITH gc_grace_seconds = 0",
    "CREATE TABLE dense (k int, c text, v int, PRIMARY KEY (k, c)) WITH COMPACT STORAGE",
    "CREATE TABLE sets (k int, c frozen<set<int>>, PRIMARY KEY (k, c))",
    "CREATE TABLE words (k int, c text, x text, y text, m map<text, text>, PRIMARY KEY (k, c))",
    "CREATE INDEX plain ON words (y)",
    "CREATE INDEX ON words (x) USING 'sai' WITH OPTIONS = {'index_analyzer': 'standard'}",
    "CREATE INDEX ON words (c) USING 'sai' WITH OPTIONS = {'index_analyzer': 'standard'}",
    "CREATE TABLE base (k int, c int, du duration, gone int, PRIMARY KEY (k, c))",
    "ALTER TABLE base DROP gone USING TIMESTAMP 5",
    "CREATE MATERIALIZED VIEW copy AS SELECT * FROM base WHERE k IS NOT NULL AND c IS NOT NULL "
    "PRIMARY KEY (c, k)",
    "INSERT INTO t (k, c, d, v, x, l) VALUES (0, 0, 0, 1, 'a', [1, 2])",
    "UPDATE tally SET n = n + 1 WHERE k = 0",
]
ROW = "WHERE k = 0 AND c = 0 AND d = 0"
VIEW = "CREATE MATERIALIZED VIEW w AS SELECT * FROM"
KEYS = "k IS NOT NULL AND c IS NOT NULL"
SAI = "CREATE INDEX ON words (y) USING 'sai' WITH OPTIONS ="
SASI_CLASS = "org.apache.cassandra.index.sasi"
SASI = f"CREATE CUSTOM INDEX ON words (y) USING '{SASI_CLASS}.SASIIndex' WITH OPTIONS ="
LZ4 = "ALTER TABLE t WITH compression = {'class': 'LZ4Compressor',"
COMPACTION = "ALTER TABLE t WITH compaction = {'class':"
UNIFIED = f"{COMPACTION} 'UnifiedCompactionStrategy',"
SIZE_TIERED = f"{COMPACTION} 'SizeTieredCompactionStrategy',"
REPLICATION = "CREATE KEYSPACE refused WITH replication ="


def table_of(error, text):
    return [(*line.strip().split(" -> "), error) for line in text.strip().splitlines()]


WRITES = table_of(
    InvalidRequest,
    f"""
    UPDATE t SET v = 2, l[2] = 9 {ROW} -> List index 2 out of bound, list has size 2
    UPDATE t SET l[-1] = 9 {ROW} -> List index -1 out of bound
    DELETE l[2] FROM t {ROW} -> List index 2 out of bound
    UPDATE t SET l[null] = 9 {ROW} -> Invalid null value for list index
    UPDATE t SET v[0] = 1 {ROW} -> Invalid operation (v[0] = 1) for non collection column v
    UPDATE t SET fl[0] = 1 {ROW} -> Invalid operation (fl[0] = 1) for frozen collection column fl
    UPDATE t SET v.x = 1 {ROW} -> Invalid operation (v.x = 1) for non-UDT column v
    UPDATE t SET fu.x = 1 {ROW} -> Invalid operation (fu.x = 1) for frozen UDT column fu
    UPDATE t SET b = b + true {ROW} IF EXISTS -> for non-numeric and non-text type b
    UPDATE t SET v = v + null {ROW} IF EXISTS -> Invalid null value to add to column v
    DELETE v.x FROM t {ROW} -> Invalid field deletion operation for non-UDT column v
    DELETE fu.x FROM t {ROW} -> Frozen UDT column fu does not support field deletions
    UPDATE t SET v = max(1) {ROW} -> Aggregation function are not supported
    DELETE FROM t WHERE k = 0 AND expr(plain, 'a') -> Custom index expressions cannot be used
    DELETE FROM t WHERE k = 0 OR k = 1 -> OR is only supported in a SELECT
    UPDATE t SET x = to_json([1, 'a']) {ROW} -> Cannot infer type of argument [1, 'a']
    INSERT INTO dense (k, c, v) VALUES (0, '', 1) -> Invalid empty or null value for column c
    UPDATE words SET y = '{"y" * 65536}' WHERE k = 0 AND c = 'a' -> Cannot index value of size
    INSERT INTO t JSON '{"[" * 2000}' -> Could not decode JSON string as a map
    """,
)

CONDITIONS = table_of(
    InvalidRequest,
    f"""
    DELETE FROM t {ROW} IF e[1] = 1 -> Invalid element access syntax for set column e
    DELETE FROM t {ROW} IF v[1] = 1 -> Invalid element access syntax for non-collection column v
    DELETE FROM t {ROW} IF u.z = 1 -> Unknown field z for column u
    DELETE FROM t {ROW} IF l[null] = 1 -> Invalid null value for list element access
    DELETE FROM t {ROW} IF m[null] = 1 -> Invalid null value for map element access
    DELETE FROM t {ROW} IF du > 1d -> Slice conditions ( > ) are not supported on durations
    DELETE FROM t {ROW} IF dl > [1d] -> not supported on collections containing durations
    DELETE FROM t {ROW} IF dt > (1d) -> not supported on tuples containing durations
    DELETE FROM t {ROW} IF ds > {{d: 1d}} -> not supported on UDTs containing durations
    DELETE FROM t {ROW} IF dv > [1d] -> not supported on vectors containing durations
    DELETE FROM tally WHERE k = 0 IF n = 1 -> Conditions on counters are not supported
    DELETE FROM t {ROW} AND token(k) > 0 IF EXISTS -> excludes its partition
    """,
)

ADD = "USING TIMESTAMP 1 UPDATE tally SET n = n + 1 WHERE k = 0 APPLY BATCH"
BATCHES = table_of(
    InvalidRequest,
    f"""
    BEGIN COUNTER BATCH {ADD} -> Cannot provide custom timestamp for counter BATCH
    BEGIN UNLOGGED BATCH {ADD} -> custom timestamp for a BATCH containing counters
    """,
)

FILTER = "ALLOW FILTERING"
READS = table_of(
    InvalidRequest,
    f"""
    SELECT * FROM absent.t -> keyspace absent does not exist
    SELECT * FROM t WHERE l[0] = 1 {FILTER} -> Indexes on list entries
    SELECT * FROM t WHERE v[0] = 1 {FILTER} -> Column v cannot be used as a map
    SELECT * FROM t WHERE m[0] > 1 {FILTER} -> Only EQ relations are supported on map entries
    SELECT * FROM t WHERE fl CONTAINS 1 AND fl = [1] {FILTER} -> can only be restricted by CONTAINS
    SELECT * FROM t WHERE k = 0 AND (d) > (1) {FILTER} -> Multi-column slice restrictions cannot
    SELECT * FROM t WHERE k = 0 AND (c, d) = (0, null) -> Invalid null value for column d
    SELECT * FROM t WHERE k = 0 AND (c, d) IN ((0, 0), (0, null)) -> for columns: [c, d]
    SELECT * FROM keyed WHERE token(a, b, a) > 0 -> contains duplicate partition key components
    SELECT * FROM keyed WHERE token(a, b, c) > 0 -> must contains only partition key components
    SELECT * FROM keyed WHERE a = 0 AND b = 0 AND c CONTAINS 1 -> only be restricted with CONTAINS
    SELECT * FROM words WHERE expr(plain, 'a') -> Index plain does not support custom expressions
    SELECT * FROM words WHERE expr(absent, 'a') -> index absent not found
    SELECT * FROM words WHERE y = '{"y" * 65536}' -> may not be larger than 64K
    SELECT * FROM words ORDER BY c BM25 OF 'a' LIMIT 1 -> only supported on regular columns
    SELECT * FROM words ORDER BY x BM25 OF 'a' DESC LIMIT 1 -> takes no DESC
    SELECT DISTINCT k FROM t PER PARTITION LIMIT 1 -> not allowed with SELECT DISTINCT
    SELECT DISTINCT k FROM t WHERE k = 0 AND c = 0 -> only supports restriction by partition key
    SELECT DISTINCT k FROM t WHERE v = 0 {FILTER} -> only supports restriction by partition key
    SELECT DISTINCT k FROM t GROUP BY k, c -> Grouping on clustering columns is not allowed
    SELECT k FROM series GROUP BY k, max(at) -> Aggregate functions are not supported within
    SELECT k FROM series GROUP BY k, now() -> must have one clustering column name as parameter
    SELECT k FROM series GROUP BY k, floor(v, 1h) -> only supported on clustering columns, got v
    SELECT k FROM series GROUP BY k, floor(at, 1h), c -> only supported on the last element
    SELECT k FROM series GROUP BY k, floor(at, 1h, v) -> Only monotonic functions
    SELECT k FROM series GROUP BY k, writetime(v) -> Only column names and monotonic scalar
    SELECT l[0] FROM t -> Element selection is only allowed on sets and maps, but l is a list
    SELECT writetime(absent) FROM t -> Undefined column name absent
    SELECT mask_default((vector<vector<int, 8000>, 8000>)null) FROM t -> at most 1048576 elements
    DESCRIBE FUNCTION f -> User defined function 'f' not found
    DESCRIBE AGGREGATE f -> User defined aggregate 'f' not found
    """,
)

TABLES = table_of(
    InvalidRequest,
    """
    ALTER TABLE dense DROP v -> Cannot drop the value column of a COMPACT STORAGE table
    ALTER TABLE absent ADD v int -> .absent' doesn't exist
    ALTER TABLE tally ADD gone counter -> Cannot re-add previously dropped counter column gone
    ALTER TABLE tally WITH default_time_to_live = 1 -> on a table with counters
    ALTER TABLE graceless ADD s int STATIC -> Static columns are only useful
    ALTER TABLE t ALTER absent MASKED WITH DEFAULT -> Column with name 'absent' doesn't exist
    ALTER TABLE t DROP COMPACT STORAGE -> DROP COMPACT STORAGE is disabled
    ALTER TABLE t ADD n frozen<other.pair> -> cannot refer to a user type in keyspace other
    ALTER TABLE t ADD n list<counter> -> Counters are not allowed inside collections
    ALTER TABLE t ADD n map<duration, int> -> Durations are not allowed as map keys
    ALTER TABLE t ADD n 'UserType(k,61,62:Int32Type)' -> A custom type cannot define a user type
    ALTER TYPE absent ADD x int -> .absent doesn't exist
    ALTER TYPE label ADD d duration -> duration type is not supported for PRIMARY KEY columns
    """,
) + table_of(
    SyntaxException,
    """
    ALTER TABLE t DROP v USING TIMESTAMP 9223372036854775808 -> does not fit in a bigint
    ALTER TABLE t ADD n 'VectorType(FloatType,0)' -> Error setting type
    ALTER TABLE t ADD n 'UserType(k,zz,62:Int32Type)' -> Error setting type
    ALTER TABLE t WITH crc_check_chance = 'x' -> Invalid double value x for 'crc_check_chance'
    CREATE INDEX ON words (y) USING 'sai' WITH other = 1 -> Unknown property 'other'
    CREATE INDEX ON words (y) USING 'sai' WITH options = 1 -> It should be a map
    """,
)

OPTIONS = table_of(
    ConfigurationException,
    f"""
    {REPLICATION} {{'replication_factor': 1}} -> Missing replication strategy class
    {REPLICATION} {{'class': 'SimpleStrategy', 'replication_factor': '3/1'}} -> Transient
    {REPLICATION} {{'class': 'SimpleStrategy', 'replication_factor': 'x'}} -> input string: "x"
    ALTER TABLE t WITH compression = {{'chunk_length_in_kb': 4}} -> Missing sub-option 'class'
    ALTER TABLE t WITH compression = {{'class': ''}} -> The 'class' option must not be empty
    ALTER TABLE t WITH compression = {{'class': 'Gzip'}} -> Could not create Compression for type
    {LZ4} 'chunk_length_in_kb': 'x'}} -> Invalid value for chunk_length_in_kb
    {LZ4} 'chunk_length_in_kb': 2097152}} -> chunk_length_in_kb is too large (2097152)
    {LZ4} 'chunk_length_in_kb': 0}} -> Invalid negative or null chunk_length_in_kb
    {LZ4} 'min_compress_ratio': 'x'}} -> Invalid value for min_compress_ratio
    {LZ4} 'min_compress_ratio': -1}} -> Invalid negative min_compress_ratio
    {LZ4} 'min_compress_ratio': 0.5}} -> can either be 0 or greater than or equal to 1
    {SIZE_TIERED} 'min_threshold': 0}} -> set the compaction option 'enabled' to false
    {SIZE_TIERED} 'min_sstable_size': 'x'}} -> an integer
    {UNIFIED} 'sstable_growth': '101%'}} -> sstable_growth 101% must be between 0 and 1
    {UNIFIED} 'sstable_growth': 1.5}} -> sstable_growth 1.5 must be between 0 and 1
    {UNIFIED} 'min_sstable_size': '900MiB'}} -> less than 70% of target_sstable_size
    {COMPACTION} 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'WEEKS'}} -> one of
    ALTER TABLE t WITH caching = {{'keys': 'SOME'}} -> 'SOME' for caching sub-option 'keys'
    ALTER TABLE t WITH caching = {{'rows_per_partition': -1}} -> sub-option 'rows_per_partition'
    ALTER TABLE t WITH read_repair = 'ASYNC' -> Invalid value ASYNC for option 'read_repair'
    ALTER TABLE t WITH speculative_retry = 'MAX(99p)' -> MAX(99p)
    CREATE TABLE n (k int PRIMARY KEY) WITH ID = 'x' -> Invalid table id
    """,
)


def analyzer(text):
    return f"{SAI} {{'index_analyzer': '{text}'}}"


def filtered(filter_json, tokenizer="standard"):
    return analyzer(f'{{"tokenizer": {{"name": "{tokenizer}"}}, "filters": [{filter_json}]}}')


def sasi(name, options=""):
    return f"{SASI} {{'analyzer_class': '{SASI_CLASS}.analyzer.{name}'{options}}}"


KLINGON = '{"name": "snowballporter", "args": {"language": "klingon"}}'
STOP = '{"name": "stop"}'
CHARACTER_FILTER = '{"charFilters": [{"name": "htmlstrip"}]}'
GERMAN_STOPS = ", 'tokenization_locale': 'de', 'tokenization_skip_stop_words': 'true'"
ENTRIES = "CREATE INDEX ON words (entries(m)) USING 'sai'"
INDEXES = table_of(
    InvalidRequest,
    f"""
    CREATE INDEX ON absent (v) -> Table 'absent' doesn't exist
    CREATE INDEX ON t (absent) -> Undefined column name absent
    CREATE INDEX ON tally (n) -> Secondary indexes on counter tables aren't supported
    CREATE INDEX ON dense (v) -> not supported on compact value column of COMPACT STORAGE tables
    CREATE INDEX ON t (u) -> Cannot create index on non-frozen UDT column u
    CREATE INDEX ON t (dl) -> not supported on collections containing durations
    CREATE INDEX ON t (fl) -> Cannot create values() index on frozen column fl
    CREATE INDEX ON t (full(l)) -> full() indexes can only be created on frozen collections
    CREATE INDEX ON t (keys(e)) -> Cannot create index on keys of column e with non-map type
    CREATE INDEX ON t (v, x) USING 'sai' -> An index is on one column
    {SAI} {{'target': 'x'}} -> Cannot specify target as a CUSTOM option
    {filtered("", "ngram")} -> Unsupported tokenizer 'ngram'
    {filtered(KLINGON)} -> There is no stemmer for the language 'klingon'
    {filtered(STOP, "keyword")} -> need a tokenizer that gives words
    {analyzer(CHARACTER_FILTER)} -> Unsupported 'charFilters' in index_analyzer
    {ENTRIES} WITH OPTIONS = {{'index_analyzer': 'standard'}} -> cannot be split into words
    """,
) + table_of(
    ConfigurationException,
    f"""
    CREATE INDEX "a b" ON t (v) -> Illegal index name a b
    CREATE CUSTOM INDEX ON t (l) USING '{SASI_CLASS}.SASIIndex' -> complex columns are not yet
    {SASI} {{'mode': 'SUFFIX'}} -> Incorrect index mode: SUFFIX
    {sasi("Absent")} -> Invalid analyzer class option specified
    {sasi("DelimiterAnalyzer", ", 'delimiter': 'ab'")} -> Only single character delimiters
    {sasi("StandardAnalyzer", GERMAN_STOPS)} -> Stop words are only known for English
    """,
)

OF_BASE = f"base WHERE {KEYS}"
VIEWS = table_of(
    InvalidRequest,
    f"""
    {VIEW} absent PRIMARY KEY (k) -> Base table 'absent' doesn't exist
    {VIEW} other.base PRIMARY KEY (k) -> on a table in a different keyspace
    {VIEW} tally WHERE k IS NOT NULL PRIMARY KEY (k) -> not supported on counter tables
    {VIEW} dense WHERE {KEYS} PRIMARY KEY (c, k) -> not supported on COMPACT STORAGE tables
    {VIEW} sets WHERE k IS NOT NULL AND c CONTAINS 1 PRIMARY KEY (c, k) -> on the elements of c
    {VIEW} graceless WHERE k IS NOT NULL PRIMARY KEY (k) -> with gc_grace_seconds of 0
    {VIEW} t WHERE {KEYS} AND d IS NOT NULL PRIMARY KEY (k, c, d) -> static column 's'
    {VIEW} {OF_BASE} AND du IS NOT NULL PRIMARY KEY (du, k, c) -> duration type is not supported
    {VIEW} {OF_BASE} AND token(k) > 0 PRIMARY KEY (c, k) -> Cannot use token relation
    {VIEW} {OF_BASE} AND expr(plain, 'a') PRIMARY KEY (c, k) -> custom index expressions
    {VIEW} {OF_BASE} AND (c = 1 OR c = 2) PRIMARY KEY (c, k) -> Cannot use OR
    {VIEW} base WHERE k IS NOT NULL AND c = null PRIMARY KEY (c, k) -> Invalid null value
    {VIEW.replace(" w ", " t ")} {OF_BASE} PRIMARY KEY (c, k) -> a table with the same name
    ALTER MATERIALIZED VIEW copy WITH gc_grace_seconds = 0 -> of a materialized view to 0
    ALTER TABLE base WITH gc_grace_seconds = 0 -> of the base table of a materialized view to 0
    ALTER TABLE base ADD gone int -> Cannot add back column gone
    """,
)

STATEMENTS = WRITES + CONDITIONS + BATCHES + READS + TABLES + OPTIONS + INDEXES + VIEWS
PAIR = "SELECT * FROM t WHERE k = 0 AND (c, d)"
BINDINGS = [
    (f"DELETE FROM t {ROW} IF v = ?", UNSET_VALUE, "Invalid 'unset' value in condition"),
    (f"DELETE FROM t {ROW} IF l[?] = 1", UNSET_VALUE, "Invalid 'unset' value in condition"),
    (f"DELETE FROM t {ROW} IF v IN ?", UNSET_VALUE, "Invalid 'unset' value in condition"),
    (f"DELETE FROM t {ROW} IF v IN ?", None, "Invalid null list in IN condition"),
    (f"UPDATE t SET l[?] = 9 {ROW}", UNSET_VALUE, "Invalid unset value for list index"),
    (f"UPDATE t SET fu = {{x: ?}} {ROW}", UNSET_VALUE, "Invalid unset value for field 'x'"),
    ("UPDATE tally SET n = n + ? WHERE k = 0", None, "Invalid null value for counter increment"),
    ("INSERT INTO t JSON ?", UNSET_VALUE, "Invalid unset value for INSERT JSON"),
    ("DELETE FROM t WHERE k IN ?", None, "Invalid null value for column k"),
    ("DELETE FROM t WHERE k IN ?", UNSET_VALUE, "Invalid unset value for column k"),
    (f"{PAIR} = ?", UNSET_VALUE, "Invalid unset value for tuple (c,d)"),
    (f"{PAIR} = (0, ?)", UNSET_VALUE, "Invalid unset value for tuple field number 1"),
    (f"{PAIR} IN ?", UNSET_VALUE, "Invalid unset value for in(c,d)"),
    (f"{PAIR} IN ?", None, "Invalid null value for IN restriction"),
]


def contents(session):
    version = rows(session, "SELECT schema_version FROM system.local")
    return version, [
        rows(session, f"SELECT JSON * FROM {source}") for source in ("t", "tally", "words")
    ]


@pytest.fixture(scope="module")
def filled(host, keyspace):
    """A session in the keyspace, and what it holds."""
    session = connect(host, schema_metadata_enabled=False)
    run(session, f"USE {keyspace}", *SCHEMA)
    yield session, contents(session)
    session.cluster.shutdown()


@pytest.fixture
def session(filled):
    session, before = filled
    yield session
    assert contents(session) == before


@pytest.mark.parametrize(
    ("statement", "phrase", "error"), STATEMENTS, ids=[row[1] for row in STATEMENTS]
)
def test_a_statement_is_refused(session, statement, phrase, error):
    with pytest.raises(error) as refusal:
        session.execute(statement)
    assert phrase in str(refusal.value)


@pytest.mark.parametrize(("statement", "value", "phrase"), BINDINGS)
def test_a_bound_value_is_refused(session, statement, value, phrase):
    prepared = session.prepare(statement)
    with pytest.raises(InvalidRequest) as refusal:
        session.execute(prepared, [value])
    assert phrase in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "level", "phrase"),
    [
        (f"UPDATE t SET l[0] = 9 {ROW}", ConsistencyLevel.ANY, "ANY is not supported on reads"),
        ("SELECT * FROM t WHERE k IN (0, 1)", ConsistencyLevel.SERIAL, "one partition at a time"),
    ],
)
def test_a_level_that_cannot_be_kept_is_refused(session, text, level, phrase):
    with pytest.raises(InvalidRequest, match=phrase):
        session.execute(SimpleStatement(text, consistency_level=level, fetch_size=None))


@pytest.mark.parametrize(
    ("statement", "value"),
    [
        (f"DELETE l[?] FROM t {ROW}", UNSET_VALUE),
        (f"UPDATE t SET l = l - ? {ROW}", []),
        (f"UPDATE t SET v = v + ? {ROW} IF EXISTS", UNSET_VALUE),
        (f"DELETE FROM t {ROW} IF v IN (?, 7)", UNSET_VALUE),
    ],
)
def test_a_write_of_nothing_is_taken_and_changes_nothing(session, statement, value):
    session.execute(session.prepare(statement), [value])
    assert rows(session, f"SELECT v, l FROM t {ROW}") == [(1, [1, 2])]
