"""A column that is added under a dropped one's name, with another type."""

import pytest
from cassandra import InvalidRequest

from queries import rows, run, storage_stages


@pytest.fixture(scope="module", autouse=True)
def pair(cql, keyspace):
    cql.execute(f"CREATE TYPE {keyspace}.pair (x int, y int)")


# The dropped type, a value of it, the new type, and that value as the new type's JSON.
COMPATIBLE = [
    ("text", "'a'", "blob", '"0x61"'),
    ("bigint", "1", "timestamp", '"1970-01-01 00:00:00.001Z"'),
    ("list<ascii>", "['b', 'a']", "list<text>", '["b", "a"]'),
    ("set<text>", "{'b', 'a'}", "set<blob>", '["0x61", "0x62"]'),
    ("map<ascii, timestamp>", "{'a': 1}", "map<text, bigint>", '{"a": 1}'),
    ("frozen<list<timestamp>>", "[2, 1]", "frozen<list<bigint>>", "[2, 1]"),
    ("tuple<int>", "(1)", "tuple<varint, text>", "[1, null]"),
    ("frozen<pair>", "{x: 1, y: 2}", "tuple<int, int>", "[1, 2]"),
    ("set<frozen<pair>>", "{{y: 2}}", "set<tuple<int, int>>", "[[null, 2]]"),
    ("vector<frozen<pair>, 1>", "[{x: 1, y: 2}]", "vector<tuple<int, int>, 1>", "[[1, 2]]"),
]
INCOMPATIBLE = [
    ("text", "ascii"),
    ("int", "varint"),
    ("list<int>", "list<varint>"),
    ("list<int>", "frozen<list<int>>"),
    ("list<int>", "blob"),
    ("set<bigint>", "set<timestamp>"),
    ("map<timeuuid, int>", "map<uuid, int>"),
    ("tuple<int, int>", "tuple<int>"),
    ("vector<float, 2>", "vector<float, 3>"),
    ("frozen<pair>", "tuple<int, text>"),
]


@pytest.mark.manto_only
def test_cells_newer_than_the_drop_are_read_as_the_new_type(cql, shared_node, table):
    def listed(pattern):
        return ", ".join(pattern.format(*case, c=f"c{at}") for at, case in enumerate(COMPATIBLE))

    name = table(f"k int PRIMARY KEY, {listed('{c} {0}')}")
    insert = f"INSERT INTO {name} (k, {listed('{c}')}) VALUES"
    run(
        cql,
        f"{insert} (0, {listed('{1}')}) USING TIMESTAMP 10",
        f"{insert} (1, {listed('{1}')}) USING TIMESTAMP 30",
        f"ALTER TABLE {name} DROP ({listed('{c}')}) USING TIMESTAMP 20",
        f"ALTER TABLE {name} ADD ({listed('{c} {2}')})",
    )
    select = f"SELECT {listed('to_json({c})')} FROM {name} WHERE k IN (0, 1)"
    expected = [("null",) * len(COMPATIBLE), tuple(case[3] for case in COMPATIBLE)]
    for stage in storage_stages(shared_node, name):
        assert rows(cql, select) == expected, stage


@pytest.mark.parametrize(("dropped", "added"), INCOMPATIBLE)
def test_a_type_that_cannot_read_the_old_cells_is_refused(cql, table, dropped, added):
    name = table(f"k int PRIMARY KEY, v {dropped}")
    cql.execute(f"ALTER TABLE {name} DROP v USING TIMESTAMP 20")
    with pytest.raises(InvalidRequest, match="incompatible with previously dropped column 'v'"):
        cql.execute(f"ALTER TABLE {name} ADD v {added}")
