"""A table with every type, and rows that are hard to write down."""

NATIVES = {
    "ascii": ["'a,\"b'", "''", "'\\N'"],
    "bigint": ["-9223372036854775808", "blob_as_bigint(0x)"],
    "blob": ["0x00ff", "0x"],
    "boolean": ["true", "false", "blob_as_boolean(0x)"],
    "date": ["'2024-02-29'", "'-5877641-06-23'", "'+5881580-07-11'", "'0001-01-02'"],
    "decimal": ["1.50", "-1E+3", "1e-40"],
    "double": ["0.1", "-0.0", "NaN", "-Infinity", "4.9e-324", "1.7976931348623157e308"],
    "duration": ["1y2mo3d4h5m6s7ms8us9ns", "-1d", "0s"],
    "float": ["0.1", "Infinity", "3.4028235e38"],
    "inet": ["'10.0.0.1'", "'::1'", "blob_as_inet(0x00000000000000000000ffff01020304)"],
    "int": ["-1", "blob_as_int(0x)"],
    "smallint": ["32767"],
    "text": [
        *("''", "'null'", "' a '", "'0x'", "'é\r\n😀\0'", "'\\\\'", "'=1+1'", "'''=1'", "'''a'"),
        *("'-'", "'\t@'", "'a;=b'"),
    ],
    "time": ["'23:59:59.999999999'", "blob_as_time(0xffffffffffffffff)"],
    "timestamp": ["0", "-1", "9223372036854775807", "-9223372036854775808", "'0099-01-01'"],
    "timeuuid": ["50554d6e-29bb-11e5-b345-feff819cdc9f"],
    "tinyint": ["-128"],
    "uuid": ["00000000-0000-0000-0000-000000000000", "blob_as_uuid(0x)"],
    "varint": ["-123456789012345678901234567890", "0"],
}
COMPOSITES = {
    "list<text>": ["['', 'null', '\"', 'a, b', '=1']", "['a']"],
    "frozen<list<double>>": ["[NaN, 1.5]", "[]"],
    "set<timestamp>": ["{0, 1}"],
    "frozen<map<int, blob>>": ["{blob_as_int(0x): 0x, 1: 0x01}", "{}"],
    "map<frozen<map<text, int>>, frozen<set<text>>>": ["{{'\"': 1}: {'\\'}, {}: {}}"],
    "tuple<int, text, frozen<list<int>>>": ["(null, '', [1])", "(1, null, null)"],
    "place": ["{\"Name\": 'x', at: (1.5, 2.5)}", "{at: (0.0, null)}"],
    "frozen<place>": ['{"Name": null, at: null}'],
    "vector<float, 2>": ["[0.1, -2]"],
    "vector<text, 2>": ["['', 'a']"],
}
VALUES = NATIVES | COMPOSITES
COLUMNS = [f"c{number}" for number in range(len(VALUES))]
# In forms that the driver reads whatever the value: bytes, and JSON for what has no function.
EXACTLY = 'k, "C c", s, ' + ", ".join(
    f"{kind}_as_blob({column})" if kind in NATIVES and kind != "blob" else f"to_json({column})"
    for kind, column in zip(VALUES, COLUMNS, strict=True)
)


def create(session, name):
    keyspace = name.split(".")[0]
    session.execute(
        f'CREATE TYPE IF NOT EXISTS {keyspace}.place ("Name" text, at tuple<double, double>)'
    )
    columns = ", ".join(f"{column} {kind}" for column, kind in zip(COLUMNS, VALUES, strict=True))
    session.execute(
        f'CREATE TABLE {name} (k text, "C c" int, s text STATIC, {columns}, PRIMARY KEY (k, "C c"))'
    )


def fill(session, name):
    """The last of a partition's rows has only nulls, and one partition has no rows."""
    for row in range(max(map(len, VALUES.values())) + 1):
        values = ", ".join([*each, "null"][min(row, len(each))] for each in VALUES.values())
        names = ", ".join(COLUMNS)
        session.execute(f"INSERT INTO {name} (k, \"C c\", {names}) VALUES ('@', {row}, {values})")
    session.execute(f"INSERT INTO {name} (k, s) VALUES ('@', 'shared')")
    session.execute(f"INSERT INTO {name} (k, s) VALUES (' ', '')")


def read(session, name):
    return sorted(map(tuple, session.execute(f"SELECT {EXACTLY} FROM {name}")), key=lambda r: r[0])
