"""Each type's literals, order and checks. Cassandra gives the same answers."""

import random
import struct

import pytest
from cassandra import InvalidRequest
from cassandra.protocol import SyntaxException
from cassandra.query import UNSET_VALUE, BoundStatement

# Literals in ascending order.
ORDERS = {
    "text": ["''", "'A'", "'a'", "'ab'", "'é'", "'🦉'"],
    "blob": ["0x", "0x00", "0x0000", "0x01", "0x0100", "0x02", "0xff"],
    "int": ["blobAsInt(0x)", "-2147483648", "-257", "-256", "-1", "0", "255", "256"],
    "varint": [str(n) for n in (-(10**30), -(2**64), -129, -1, 0, 128, 2**64, 10**30)],
    "decimal": ["-1E+30", "-1.5", "-0.001", "0", "1E-30", "0.1", "0.11", "10", "1E+30"],
    "double": ["-Infinity", "-1.5", "-0.0", "0.0", "4.9e-324", "Infinity", "NaN"],
    "boolean": ["false", "true"],
    "date": ["'0001-01-01'", "'1969-12-31'", "'1970-01-01'", "'9999-12-31'"],
    "timestamp": ["-1", "0", "'2038-01-19 03:14:08'"],
    "inet": ["'::1'", "'1.2.3.4'", "'2001:db8::'", "'255.0.0.0'"],
    "timeuuid": [
        "ffffffff-0000-1000-8000-000000000000",
        "00000000-0001-1000-8080-000000000000",
        "00000000-0001-1000-807f-000000000000",
        "00000000-0001-1000-0000-000000000000",
    ],
    "uuid": [
        "ffffffff-0000-1000-8000-000000000000",
        "00000000-0001-1000-807f-000000000000",
        "00000000-0001-1000-8080-000000000000",
        "00000000-0000-4000-8000-000000000000",
        "80000000-0000-4000-8000-000000000000",
    ],
    "frozen<list<int>>": ["[]", "[-1, 5]", "[1]", "[1, 0]", "[2]"],
    "frozen<map<text, int>>": ["{'': 9}", "{'a': 1}", "{'b': 0, 'a': 1}", "{'a': 2}"],
    "tuple<int, text>": ["(null, 'z')", "(1, null)", "(1, '')", "(1, 'a')", "(2, null)"],
    "vector<float, 2>": ["[-1, 9]", "[0, -1]", "[0, 1]"],
}

# Column, literal, and the value as JSON.
SPELLINGS = [
    ("ts", "'2011-02-03'", '"2011-02-03 00:00:00.000Z"'),
    ("ts", "'2011-02-03+0100'", '"2011-02-02 23:00:00.000Z"'),
    ("ts", "'2011-2-3 4:5'", '"2011-02-03 04:05:00.000Z"'),
    ("ts", "'2011-02-03T04:05:06.789012Z'", '"2011-02-03 04:05:06.789Z"'),
    ("ts", "'2011-02-03 04:05:06 +05:30'", '"2011-02-02 22:35:06.000Z"'),
    ("ts", "'2011-02-03 04:05 PST'", '"2011-02-03 12:05:00.000Z"'),
    ("ts", "'2011-02-03 04:05 GMT+02:00'", '"2011-02-03 02:05:00.000Z"'),
    ("ts", "'2011-02-30 24:00'", '"2011-03-01 00:00:00.000Z"'),
    ("ts", "-1", '"1969-12-31 23:59:59.999Z"'),
    ("ts", "'2011-02-03 04:05:06+01:02:03'", '"2011-02-03 03:03:03.000Z"'),
    ("da", "2147483648", '"1970-01-01"'),
    ("da", "'-5877641-06-23'", '"-5877641-06-23"'),
    ("da", "4294967295", '"+5881580-07-11"'),
    ("tm", "'4:5:6.7'", '"04:05:06.700000000"'),
    ("du", "1y2mo3w4d5h6m7s8ms9us10ns", '"1y2mo25d5h6m7s8ms9us10ns"'),
    ("du", "-P1Y2M3DT4H5M6S", '"-1y2mo3d4h5m6s"'),
    ("du", "P2W", '"14d"'),
    ("du", "P1Y2D", '"1y2d"'),
    ("du", "3µs", '"3us"'),
    ("du", "P0001-02-03T04:05:06", '"1y2mo3d4h5m6s"'),
    ("ip", "'::ffff:1.2.3.4'", '"1.2.3.4"'),
    ("ip", "'[fe80::1]'", '"fe80:0:0:0:0:0:0:1"'),
    ("ip", "'010.1'", '"10.0.0.1"'),
    ("f", "1.1", "1.1"),
    ("f", "123456789", "1.23456792E8"),
    ("f", "2147483647", "2.14748365E9"),
    ("d", "9999999", "9999999.0"),
    ("d", "1e7", "1.0E7"),
    ("d", "0.0001", "1.0E-4"),
    ("d", "NaN", "null"),
    ("de", "12.34", "12.34"),
    ("de", "1.5e30", "1.5E+30"),
    ("de", "0.00000012", "1.2E-7"),
    ("t", "'it''s \"é\"\n'", '"it\'s \\"é\\"\\n"'),
    ("s", "{3, 1, 2, 1}", "[1, 2, 3]"),
    ("m", "{2: 'b', 1: 'a'}", '{"1": "a", "2": "b"}'),
    ("tp", "(1, null)", "[1, null]"),
    ("tp", r"'@:a\:b'", '[null, "a:b"]'),
    ("u", "{\"Y\": 'y'}", '{"x": null, "\\"Y\\"": "y"}'),
    ("v", "[1, 2.5]", "[1.0, 2.5]"),
]

REFUSALS = [
    ("i", "2147483648", "Unable to make int from '2147483648'"),
    ("i", "'1'", 'Invalid STRING constant (1) for "i" of type int'),
    ("i", "(bigint)1", "Cannot assign value (bigint)1 to i of type int"),
    ("i", "(int)'a'", "Cannot cast value 'a' to type int"),
    ("a", "'é'", "Invalid ASCII character in string literal"),
    ("tu", "123e4567-e89b-42d3-a456-426614174000", "TimeUUID supports only version 1 UUIDs"),
    ("ts", "'2011-02-03 04'", "Unable to parse a date/time from '2011-02-03 04'"),
    ("da", "'2011-02-30'", "Unable to coerce '2011-02-30' to a formatted date"),
    ("da", "'+5881580-07-12'", "is greater than max supported date"),
    ("tm", "'24:00:00'", "Unable to coerce '24:00:00' to a formatted time"),
    ("du", "1m1h", "The minutes should be after hours"),
    ("du", "2147483648d", "The total number of days must be less or equal to 2147483647"),
    ("s", "{1, 'a'}", "Invalid set literal for s: value 'a' is not of type int"),
    ("s", "{null}", "null is not supported inside collections"),
    ("m", "{'a': 'a'}", "Invalid map literal for m: key 'a' is not of type int"),
    ("tp", "(1, 'a', 2)", "Invalid tuple literal for tp: too many elements"),
    ("tp", "'1:a:2'", "expects 2 but got 3"),
    ("u", "{z: 1}", "Unknown field 'z' in value of user defined type point"),
    ("v", "[1]", "expected 2 elements, but given 1"),
    ("v", "[1, null]", "null is not supported inside vectors"),
    ("tp", "('a', 'a')", "Invalid tuple literal for tp: component 0 is not of type int"),
    ("u", "{x: 'a'}", "Invalid user type literal for u: field x is not of type int"),
    ("ts", "'2011-13-03'", "Unable to parse a date/time from '2011-13-03'"),
    ("ts", "'2011-02-03 04:60'", "Unable to parse a date/time"),
    ("ts", "'2011-02-03 04:05+18:01'", "Unable to parse a date/time"),
    ("ts", "9223372036854775808", "Unable to make long (for date) from: '9223372036854775808'"),
    ("da", "4294967296", "Unable to make unsigned int (for date) from: '4294967296'"),
    ("da", "'-5877641-06-22'", "is less than min supported date"),
    ("da", "'+2011-02-03'", "Unable to coerce '+2011-02-03' to a formatted date"),
    ("tm", "86400000000000", "Unable to make long (for time) from: '86400000000000'"),
    ("tm", "'04:05'", "Unable to coerce '04:05' to a formatted time"),
    ("du", "1h1h", "The hours are specified multiple times"),
]

# Column, JSON, and a phrase of the error.
JSON_REFUSALS = [
    ("t", "1", "Expected a UTF-8 string, but got a Integer: 1"),
    ("i", "2147483648", "Expected an int value, but got a Long: 2147483648"),
    ("b", '"cafe"', "String representation of blob is missing 0x prefix: cafe"),
    ("b", '"0xzz"', "Value '0xzz' is not a valid blob representation"),
    ("bo", '"yes"', "Unable to make boolean from 'yes'"),
    ("de", '"1,5"', "Value '1,5' is not a valid representation of a decimal value"),
    ("vi", "1.5", "Value '1.5' is not a valid representation of a varint value"),
    ("s", "[1, null]", "Invalid null element in set"),
    ("s", "{}", "Expected a list (representing a set), but got a LinkedHashMap"),
    ("s", '"[1"', "Error decoding JSON string"),
    ("m", '{"1": null}', "Invalid null value in map"),
    ("tp", "[1]", "Tuple is missing items (expected 2)"),
    ("tp", '[1, "a", 2]', "Tuple contains extra items (expected 2)"),
    ("u", '{"z": 1}', "Unknown field 'z' in value of user defined type point"),
]


@pytest.fixture(scope="module")
def values(cql, keyspace, table):
    cql.execute(f'CREATE TYPE {keyspace}.point (x int, "Y" text)')
    return table(
        "k int PRIMARY KEY, i int, f float, d double, de decimal, vi varint, t text, a ascii, "
        "ip inet, tu timeuuid, ts timestamp, da date, tm time, du duration, "
        "s frozen<set<int>>, m map<int, text>, tp tuple<int, text>, u frozen<point>, "
        "v vector<float, 2>, b blob, bo boolean"
    )


def json_of(cql, values, column):
    return cql.execute(f"SELECT to_json({column}) FROM {values} WHERE k = 0").one()[0]


def bind_bytes(cql, values, column, data):
    """Send bytes that the driver would not make."""
    bound = BoundStatement(cql.prepare(f"UPDATE {values} SET {column} = ? WHERE k = 0"))
    bound.values = [data]
    cql.execute(bound)


def packed(*numbers):
    return struct.pack(f">{len(numbers)}i", *numbers)


@pytest.mark.parametrize(("kind", "literals"), ORDERS.items())
def test_clustering_order(cql, table, kind, literals):
    name = table(
        f"k int, up {kind}, down {kind}, place int, PRIMARY KEY (k, up, down)",
        "WITH CLUSTERING ORDER BY (up ASC, down DESC)",
    )
    places = list(range(len(literals)))
    for place in random.Random(1).sample(places, len(places)):
        insert = f"INSERT INTO {name} (k, up, down, place) VALUES"
        cql.execute(f"{insert} (0, {literals[place]}, {literals[0]}, {place})")
        cql.execute(f"{insert} (1, {literals[0]}, {literals[place]}, {place})")
    assert [row.place for row in cql.execute(f"SELECT place FROM {name} WHERE k = 0")] == places
    descending = [row.place for row in cql.execute(f"SELECT place FROM {name} WHERE k = 1")]
    assert descending == places[::-1]


def test_a_decimal_key_keeps_its_scale_and_equals_other_scales(cql, table):
    name = table("k int, c decimal, s set<decimal>, PRIMARY KEY (k, c)")
    cql.execute(f"INSERT INTO {name} (k, c, s) VALUES (0, 1.500, {{2.50}})")
    row = cql.execute(f"SELECT JSON c, s FROM {name} WHERE k = 0 AND c = 1.5").one()
    assert row[0] == '{"c": 1.500, "s": [2.50]}'


@pytest.mark.parametrize(("column", "literal", "expected"), SPELLINGS)
def test_a_literal_and_its_json(cql, values, column, literal, expected):
    cql.execute(f"UPDATE {values} SET {column} = {literal} WHERE k = 0")
    assert json_of(cql, values, column) == expected
    cql.execute(f"INSERT INTO {values} (k, {column}) VALUES (0, null)")
    cql.execute(f"UPDATE {values} SET {column} = from_json($${expected}$$) WHERE k = 0")
    assert json_of(cql, values, column) == expected


@pytest.mark.parametrize(("column", "literal", "phrase"), REFUSALS)
def test_a_bad_literal_is_refused(cql, values, column, literal, phrase):
    with pytest.raises(InvalidRequest) as refusal:
        cql.execute(f"UPDATE {values} SET {column} = {literal} WHERE k = 0")
    assert phrase in str(refusal.value)


@pytest.mark.parametrize(("column", "text", "phrase"), JSON_REFUSALS)
def test_bad_json_is_refused(cql, values, column, text, phrase):
    with pytest.raises(InvalidRequest) as refusal:
        cql.execute(f"""INSERT INTO {values} JSON '{{"k": 0, "{column}": {text}}}'""")
    assert phrase in str(refusal.value)


@pytest.mark.parametrize(
    ("column", "data", "phrase"),
    [
        ("i", b"abc", "Expected 4 or 0 byte int"),
        ("t", b"\xc3(", "String didn't validate"),
        ("a", b"\x80", "Invalid byte for ascii"),
        ("da", b"", "Expected 4 byte long for date"),
        ("du", b"\x02\x01\x00", "must be all of the same sign"),
        ("du", b"\xf1" + bytes(6), "The duration months must be a 32 bits integer"),
        ("de", b"abc", "Expected 0 or at least 4 bytes"),
        ("s", packed(2, 4, 1), "Not enough bytes to read a set"),
        ("s", packed(1, 4, 1, 0), "Unexpected extraneous bytes after set value"),
        ("tp", packed(4, 1, 0, 0), "Invalid remaining data after end of tuple value"),
        ("v", packed(0), "Not enough bytes to read a vector<float, 2>"),
    ],
)
def test_bad_bytes_are_refused(cql, values, column, data, phrase):
    with pytest.raises(InvalidRequest, match=phrase):
        bind_bytes(cql, values, column, data)


@pytest.mark.parametrize(
    ("kind", "error", "phrase"),
    [
        ("frozen<set<duration>>", InvalidRequest, "inside sets: frozen<set<duration>>"),
        ("list<set<int>>", InvalidRequest, "Non-frozen collections are not allowed inside"),
        ("tuple<counter>", InvalidRequest, "Counters are not allowed inside tuples"),
        ("vector<int, 0>", InvalidRequest, "vectors may only have positive dimensions"),
        ("'Nothing'", SyntaxException, "Error setting type Nothing: Unable to find"),
    ],
)
def test_a_bad_type_is_refused(table, kind, error, phrase):
    with pytest.raises(error, match=phrase):
        table(f"k int PRIMARY KEY, v {kind}")


def test_a_bound_set_is_sorted_and_loses_repeats(cql, values):
    bind_bytes(cql, values, "s", packed(3, 4, 7, 4, -1, 4, 7))
    assert json_of(cql, values, "s") == "[-1, 7]"


def test_markers_inside_literals(cql, values):
    update = cql.prepare(f"UPDATE {values} SET tp = (?, :word), u = {{x: ?}} WHERE k = 0")
    assert [column.name for column in update.column_metadata] == ["tp[0]", "word", "u.x"]
    cql.execute(update, [1, "a", 2])
    assert json_of(cql, values, "(tp, u.x)") == '[[1, "a"], 2]'
    with pytest.raises(InvalidRequest, match="Invalid unset value for tuple field number 0"):
        cql.execute(update, [UNSET_VALUE, "a", 2])
    with pytest.raises(InvalidRequest, match="not supported inside collection literals"):
        cql.prepare(f"UPDATE {values} SET s = {{?}} WHERE k = 0")


@pytest.mark.manto_only
def test_arithmetic_on_a_very_long_varint(cql, values):
    digits = "7" + "0" * 499_998 + "1"
    cql.execute(f"UPDATE {values} SET vi = {digits} WHERE k = 0")
    assert json_of(cql, values, "vi * vi / vi") == digits


@pytest.mark.manto_only
@pytest.mark.parametrize(
    ("column", "text", "expected"),
    [
        ("de", "0.12345678901234567890123", "0.12345678901234567890123"),
        ("de", "12.340", "12.340"),
        ("du", '"0s"', '"0s"'),
        ("ts", '"-0001-01-01"', '"-0001-01-01 00:00:00.000Z"'),
    ],
)
def test_json_loses_nothing_where_cassandra_does(cql, values, column, text, expected):
    cql.execute(f"UPDATE {values} SET {column} = from_json('{text}') WHERE k = 0")
    assert json_of(cql, values, column) == expected
