"""Selectors, operators and the native functions. Cassandra gives the same answers."""

import datetime
import decimal
import hashlib
import uuid

import pytest
from cassandra import FunctionFailure, InvalidRequest
from cassandra.metadata import Murmur3Token

from harness import wait_for

# A selector, and its value in the first row as JSON.
RESULTS = [
    ("i + 1", "-2147483648"),
    ("i + b", "2147483638"),
    ("b / 2", "-4"),
    ("b % 2", "-1"),
    ("-b * (c + 2)", "18"),
    ("f * 2", "2.2"),
    ("f + d", "3.600000023841858"),
    ("d / 0", "null"),
    ("de + 1", "13.340"),
    ("de / 3", "4.11333333333333333333333333333333"),
    ("de % 5", "2.340"),
    ("vi * vi", "100000000000000000000000000000000000000000000"),
    ("t + '!'", '"héllo!"'),
    ("missing + 1", "null"),
    ("ts + 1mo", '"2020-02-29 04:05:06.007Z"'),
    ("da - 1y1d", '"2019-01-30"'),
    ("abs(b)", "9"),
    ("round(d)", "3.0"),
    ("round(-d)", "-2.0"),
    ("round(de)", "12"),
    ("exp(de)", "228661.95205680982959041592507120"),
    ("log(de)", "2.5128460184772417553788208906996"),
    ("log10(vi)", "22"),
    ("cast(i as tinyint)", "-1"),
    ("cast(de as int)", "12"),
    ("cast(f as decimal)", "1.1"),
    ("cast(vi as double)", "1.0E22"),
    ("cast(ts as text)", '"2020-01-31T04:05:06.007Z"'),
    ("cast(tu as date)", '"2015-07-13"'),
    ("toTimestamp(tu)", '"2015-07-13 23:59:57.985Z"'),
    ("to_unix_timestamp(da)", "1580428800000"),
    ("minTimeuuid(0)", '"13814000-1dd2-11b2-8080-808080808080"'),
    ("max_timeuuid(0)", '"1381670f-1dd2-11b2-7f7f-7f7f7f7f7f7f"'),
    ("floor(ts, 1h)", '"2020-01-31 04:00:00.000Z"'),
    ("floor(ts, 5mo, '2019-01-15')", '"2019-11-15 00:00:00.000Z"'),
    ("floor(da, 1w)", '"2020-01-30"'),
    ("intAsBlob(i)", '"0x7fffffff"'),
    ("blob_as_text(0x6869)", '"hi"'),
    ("m[2]", '"b"'),
    ("m[9]", "null"),
    ("m[2..]", '{"2": "b", "3": "c"}'),
    ("m[7..]", "null"),
    ("fs[7..]", "[]"),
    ("u.x", "1"),
    ("[i, c]", "[2147483647, 0]"),
    ("(map<text, int>){t: c}", '{"héllo": 0}'),
    ("((pair){y: c}).y", "0"),
    ("writetime(m)", "[10, 20, 10]"),
    ("maxwritetime(m)", "20"),
    ("writetime(m[2])", "20"),
    ("writetime(m[2..])", "[20, 10]"),
    ("writetime(fs[9])", "null"),
    ("writetime(fu.x)", "10"),
    ("writetime(fu.y)", "null"),
    ("writetime(u.y)", "null"),
    ("ttl(i)", "null"),
    ("map_keys(m)", "[1, 2, 3]"),
    ("map_values(m)", '["a", "b", "c"]'),
    ("collection_count(m)", "3"),
    ("collection_max(fs)", "4"),
    ("collection_avg(fs)", "2"),
    ("collection_sum([1, 2, c])", "3"),
    ("mask_inner(t, 1, 1)", '"h***o"'),
    ("mask_outer(t, 1, 2, '#')", '"#él##"'),
    ("mask_default(fu)", '{"x": 0, "y": 0}'),
    ("mask_replace(i, 5)", "5"),
    ("mask_null(i)", "null"),
    ("mask_hash(t)", f'"0x{hashlib.sha256("héllo".encode()).hexdigest()}"'),
    ("similarity_cosine(v, [-4, 3])", "0.5"),
    ("similarity_euclidean(v, [3, 3])", "0.5"),
    ("similarity_dot_product(v, v)", "13.0"),
    ("abs(-d)", "2.5"),
    ("exp(d - d)", "1.0"),
    ("exp(de - de)", "1"),
    ("exp(-de)", "0.0000043732680098504336637832054821456"),
    ("round((d - d) / 0)", "0.0"),
    ("cast(d * 1e300 as int)", "2147483647"),
    ("cast(d * -1e300 as bigint)", "-9223372036854775808"),
    ("de % 100", "12.340"),
    ("floor(ts, 1mo, '2019-01-15')", '"2020-01-15 00:00:00.000Z"'),
    ("floor((time)'10:20:30', 15m)", '"10:15:00.000000000"'),
    ("floor((time)'10:20:30', 0m)", '"10:20:30.000000000"'),
    ("(varint)i + vi", "10000000000002147483647"),
    ("(blob)t", '"0x68c3a96c6c6f"'),
    ("(map<varint, blob>){1: t}", '{"1": "0x68c3a96c6c6f"}'),
    ("de / 1e2000", "0"),
    ("mask_default(da)", '"1970-01-01"'),
    ("token(k) - token(0)", "0"),
]

REFUSALS = [
    ("1", "Cannot infer type for term 1 in selection clause"),
    ("cast(1 as text)", "Cannot infer type for term 1 in selection clause"),
    ("nope(i)", "Unknown function 'nope'"),
    ("abs(t)", "Invalid call to function abs, none of its type signatures match"),
    ("abs(ts)", "Ambiguous call to function abs"),
    ("t + 1", "the '+' operation is not supported between t and 1"),
    ("intAsBlob(t)", "t cannot be passed as argument 0 of function system.intasblob of type int"),
    ("blobAsInt(0x01)", "value 0x01 is not a valid binary representation for type int"),
    ("writetime(k)", "Cannot use selection function writetime on PRIMARY KEY part k"),
    ("i[0]", "Invalid element selection: i is of type int is not a collection"),
    ("u.z", "u of type pair has no field z"),
    ("max(min(i))", "aggregate functions cannot be used as arguments of aggregate functions"),
    ("map_keys(fs)", "Function system.map_keys requires a map argument"),
    ("from_json(t)", "cannot be used in the selection clause"),
    ("floor(da, 1h)", "precision is below 1 day"),
    ("similarity_cosine(v, [0, 0])", "support all-zero vectors"),
    ("similarity_cosine(v, [1])", "All arguments must have the same vector dimensions"),
    ("mask_hash(t, 'nope')", "Hash algorithm not found: nope"),
    ("i.x", "Invalid field selection: i of type int is not a user type"),
    ("(int)t", "Cannot assign value (int)t to (int)t of type int"),
    ("cast(i as blob)", "i cannot be cast to blob"),
    ("other.abs(i)", "Unknown function 'other.abs'"),
    ("collection_count({1d})", "Durations are not allowed inside sets: set<duration>"),
    ("mask_replace(null, null)", "Cannot infer type of argument NULL"),
    ("floor(ts, 1us)", "precision is below 1 millisecond"),
    ("floor(ts, -1h)", "Negative durations are not supported by the floor function"),
    ("floor(ts, 1h, '2021-01-01')", "starting time is greater than the provided time"),
    ("floor((time)'10:20:30', 1d)", "can only be computed for durations smaller that a day"),
]


@pytest.fixture(scope="module")
def rows(cql, keyspace, table):
    cql.execute(f"CREATE TYPE {keyspace}.pair (x int, y int)")
    name = table(
        "k int, c int, i int, missing int, b bigint, f float, d double, de decimal, vi varint, "
        "t text, ts timestamp, da date, tu timeuuid, m map<int, text>, fs frozen<set<int>>, "
        "u pair, fu frozen<pair>, v vector<float, 2>, PRIMARY KEY (k, c)"
    )
    cql.execute(
        f"INSERT INTO {name} (k, c, i, b, f, d, de, vi, t, ts, da, tu, m, fs, u, fu, v) VALUES "
        f"(0, 0, 2147483647, -9, 1.1, 2.5, 12.340, {10**22}, 'héllo', '2020-01-31 04:05:06.007', "
        "'2020-01-31', 43ec58f0-29bb-11e5-b345-feff819cdc9f, {1: 'a', 3: 'c'}, {1, 4}, {x: 1}, "
        "{x: 1}, [3, 4]) USING TIMESTAMP 10"
    )
    cql.execute(f"UPDATE {name} USING TIMESTAMP 20 SET m[2] = 'b' WHERE k = 0 AND c = 0")
    cql.execute(
        f"INSERT INTO {name} (k, c, i, d, de, vi, t) VALUES (0, 1, 2147483645, 0.5, 1, 1, 'a')"
    )
    cql.execute(f"INSERT INTO {name} (k, c) VALUES (0, 2)")
    return name


def select(cql, rows, selectors, where="k = 0 AND c = 0"):
    return cql.execute(f"SELECT {selectors} FROM {rows} WHERE {where}")


@pytest.mark.parametrize(("selector", "expected"), RESULTS)
def test_a_selector(cql, rows, selector, expected):
    assert select(cql, rows, f"JSON {selector} AS r").one()[0] == f'{{"r": {expected}}}'


@pytest.mark.parametrize(("selector", "phrase"), REFUSALS)
def test_a_bad_selector_is_refused(cql, rows, selector, phrase):
    with pytest.raises(InvalidRequest) as refusal:
        select(cql, rows, selector)
    assert phrase in str(refusal.value)


def test_result_columns_are_named_as_cassandra_names_them(cql, keyspace, rows):
    names = {
        "count(*)": "count",
        "COUNT(1)": "count",
        "MAX(i)": "system.max(i)",
        "toDate(ts)": "system.todate(ts)",
        "CAST(i AS TEXT)": "cast(i as text)",
        "cast(i as int)": "i",
        "(i+1)*-c": "(i + 1) * -c",
        "WRITETIME(m[1..])": "writetime(m[1..])",
        "(text)'a'": "(text)'a'",
        "(pair){x:i}": f"({keyspace}.pair){{x: i}}",
    }
    prepared = cql.prepare(f"SELECT {', '.join(names)} FROM {rows}")
    assert [column[2] for column in prepared.result_metadata] == list(names.values())


def test_aggregates(cql, rows):
    selectors = "count(*), count(i), min(t), max(d), sum(i), avg(i), avg(d), sum(de), avg(vi), c"
    assert tuple(select(cql, rows, selectors, "k = 0").one()) == (
        *(3, 2, "a", 2.5, -4, 2147483646, 1.5),
        *(decimal.Decimal("13.340"), 10**22 // 2, 0),
    )
    nothing = (0, 0, None, None, 0, 0, 0, 0, 0, None)
    assert tuple(select(cql, rows, selectors, "k = 9").one()) == nothing


@pytest.mark.parametrize(
    ("numbers", "mean"), [("1, 2", "1"), ("1, 4", "3"), ("1.0, 2, 6", "3.0"), ("-1.00, 2", "0.50")]
)
def test_a_decimal_mean_moves_by_steps_that_are_rounded_to_even(cql, rows, numbers, mean):
    assert str(select(cql, rows, f"collection_avg((list<decimal>)[{numbers}])").one()[0]) == mean


@pytest.mark.parametrize(
    ("selector", "phrase"),
    [
        ("vi / 0", "BigInteger divide by zero"),
        ("de % 0", "BigInteger divide by zero"),
        ("log(de - de)", "Natural log of number zero or less"),
        ("da + 1h", "The duration must have a day precision. Was: 1h"),
        ("ts + 1us", "The duration must have a millisecond precision. Was: 1us"),
    ],
)
def test_an_operation_without_a_result_fails(cql, rows, selector, phrase):
    with pytest.raises(FunctionFailure) as failure:
        select(cql, rows, selector)
    assert phrase in str(failure.value)


def test_the_empty_key_has_the_least_token(cql, table):
    name = table("k text PRIMARY KEY, v text")
    cql.execute(f"INSERT INTO {name} (k, v) VALUES ('a', '')")
    assert cql.execute(f"SELECT token(v) FROM {name}").one()[0] == -(2**63)


@pytest.mark.manto_only
@pytest.mark.parametrize(
    "values",
    [
        "(k, c, ts) VALUES (2, 0, 'now')",
        """(k, c, ts) VALUES (2, 0, from_json('"NOW"'))""",
        """JSON '{"k": 2, "c": 0, "ts": "now"}'""",
    ],
)
def test_now_is_the_time_of_each_execution(cql, rows, values):
    insert = cql.prepare(f"INSERT INTO {rows} {values}")

    def clock():
        return select(cql, rows, "current_timestamp()").one()[0]

    prepared_at = clock()
    wait_for(lambda: clock() > prepared_at, "the next millisecond")
    cql.execute(insert)
    assert prepared_at < select(cql, rows, "ts", "k = 2").one()[0] <= clock()


def test_groups_by_a_monotonic_function(cql, table):
    name = table("k int, at timestamp, v int, PRIMARY KEY (k, at)")
    for minute, value in [(0, 1), (59, 2), (60, 4), (181, 8)]:
        cql.execute(f"INSERT INTO {name} (k, at, v) VALUES (0, {minute * 60000}, {value})")
    query = f"SELECT v, sum(v) + 100 FROM {name} WHERE k = 0 GROUP BY "
    groups = [tuple(row) for row in cql.execute(query + "floor(at, 1h)")]
    assert groups == [(1, 103), (4, 104), (8, 108)]
    with pytest.raises(InvalidRequest, match="Only monotonic functions"):
        cql.execute(query + "minTimeuuid(at)")


def test_a_term_takes_its_operators_from_the_column(cql, rows):
    where = "k = 1 AND c = 1 + 2 * 3"
    cql.execute(f"UPDATE {rows} SET b = 2147483647 + 1, d = 1 + 0.5, i = 7 / 2 WHERE {where}")
    assert tuple(select(cql, rows, "c, b, d, i", where).one()) == (7, 2147483648, 1.5, 3)
    with pytest.raises(InvalidRequest, match="Ambiguous '\\+' operation"):
        cql.prepare(f"UPDATE {rows} SET i = ? + 1 WHERE {where}")
    cql.execute(cql.prepare(f"UPDATE {rows} SET i = (int)? + 1 WHERE {where}"), [41])
    assert select(cql, rows, "i", where).one().i == 42


def test_a_function_that_fails_says_which(cql, rows):
    with pytest.raises(FunctionFailure, match="the operation 'int / int' failed") as failure:
        select(cql, rows, "i / c")
    assert (failure.value.function, failure.value.arg_types) == ("_divide", ["int", "int"])
    with pytest.raises(FunctionFailure, match="Expected an int value, but got a Boolean"):
        cql.execute(f"UPDATE {rows} SET i = from_json('true') WHERE k = 2 AND c = 0")


def test_a_misspelled_duration_in_json_is_an_invalid_request(cql, table):
    update = f"UPDATE {table('k int PRIMARY KEY, l list<duration>')} SET l = from_json('[\"zz\"]')"
    with pytest.raises(InvalidRequest, match="Unable to convert 'zz' to a duration"):
        cql.execute(f"{update} WHERE k = 1")


def test_the_clock_is_read_at_each_execution(cql, rows):
    query = cql.prepare(
        f"SELECT now(), currentTimeUUID(), uuid(), current_timestamp() FROM {rows} WHERE k = 0"
    )
    results = [*cql.execute(query), *cql.execute(query)]
    ticks = [identifier.time for row in results for identifier in row[:2]]
    assert ticks == sorted(set(ticks))
    assert len({row[2] for row in results}) == len(results)
    assert (results[0][0].version, results[0][0].variant) == (1, uuid.RFC_4122)
    assert results[0][2].version == 4
    now = datetime.datetime.now(datetime.UTC).replace(tzinfo=None)
    assert abs(now - results[0][3]) < datetime.timedelta(minutes=10)


def test_ttl_counts_down_for_each_element(cql, rows):
    where = "k = 3 AND c = 0"
    cql.execute(f"UPDATE {rows} SET m[1] = 'a' WHERE {where}")
    cql.execute(f"UPDATE {rows} USING TTL 100000 SET m[2] = 'b' WHERE {where}")
    lasting, [expiring] = select(cql, rows, "ttl(m[1]), ttl(m[2..])", where).one()
    assert lasting is None
    assert 99000 < expiring <= 100000


def test_token_is_the_drivers(cql, rows):
    expected = Murmur3Token.hash_fn(bytes(4))
    assert tuple(select(cql, rows, "token(k), token(0)").one()) == (expected, expected)


@pytest.mark.manto_only
def test_a_long_chain_of_operators_is_planned(cql, rows):
    """Each operator has over 80 overloads, so trying them at every level would never end."""
    where = "k = 4 AND c = 0"
    cql.execute(f"UPDATE {rows} SET b = {' + '.join(['1'] * 90)} WHERE {where}")
    assert select(cql, rows, "b", where).one().b == 90


@pytest.mark.manto_only
def test_huge_exponents_are_rounded_or_refused(cql, rows):
    huge = "(decimal)1e2000000000"
    total = select(cql, rows, f"cast({huge} + de as text)").one()[0]
    assert total == "1." + "0" * 9999 + "E+2000000000"
    for selector in (f"{huge} / de", f"{huge} % de", f"round({huge})", f"{huge} * {huge}"):
        with pytest.raises(FunctionFailure, match=r"more than 100000 digits|Overflow"):
            select(cql, rows, selector)


@pytest.mark.manto_only
@pytest.mark.parametrize(
    "text", ["2", "0.5", "1.000000000000000000000000001", "9e5", "3e-40", "0." + "7" * 300]
)
def test_decimal_powers_and_logarithms_are_correctly_rounded(cql, rows, text):
    number = decimal.Decimal(text)
    context = decimal.Context(prec=max(32, len(number.as_tuple().digits)))
    selectors = ", ".join(f"{name}((decimal){text})" for name in ("exp", "log", "log10"))
    expected = (context.exp(number), context.ln(number), context.log10(number))
    assert tuple(select(cql, rows, selectors).one()) == expected


@pytest.mark.manto_only
def test_conversions_that_cassandra_gets_wrong(cql, rows):
    selectors = (
        "JSON to_date((timestamp)-1) AS a, cast((decimal)1e20 as varint) AS b, "
        "(decimal)0 + (bigint)9007199254740993 AS c"
    )
    expected = f'{{"a": "1969-12-31", "b": {10**20}, "c": 9007199254740993}}'
    assert select(cql, rows, selectors).one()[0] == expected


@pytest.mark.manto_only
def test_a_long_selector_has_a_name_that_the_protocol_can_carry(cql, rows):
    text = "é" * 40000
    result = select(cql, rows, f"(text)'{text}'")
    assert result.column_names == [f"(text)'{text}"[: len("(text)'") + 32764]]
    assert result.one()[0] == text
