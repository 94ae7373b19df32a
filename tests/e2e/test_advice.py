"""Errors say what to do instead."""

import pytest
from cassandra import InvalidRequest
from cassandra.protocol import SyntaxException

pytestmark = pytest.mark.manto_only


@pytest.fixture(scope="module")
def refusal(cql, keyspace, table):
    """The message for a statement, in which @ is a table and # its keyspace."""
    name = table(
        "a int, b int, c int, d int, v text, at timestamp, tags set<int>, "
        "PRIMARY KEY ((a, b), c, d)"
    )

    def refusal(kind, statement):
        with pytest.raises(kind) as raised:
            cql.execute(statement.replace("@", name).replace("#", keyspace))
        return str(raised.value)

    return refusal


@pytest.mark.parametrize(
    ("statement", "phrases"),
    [
        (
            "SELECT * FROM @ WHERE a = 1",
            [
                "has PRIMARY KEY ((a, b), c, d)",
                "lacks = or IN on b",
                "PRIMARY KEY (a, b, c, d) would",
            ],
        ),
        (
            "SELECT * FROM @ WHERE v = 'x' AND d > 1",
            ["lacks = or IN on a, b", "does not include v", "PRIMARY KEY (v, d, a, b, c) would"],
        ),
        (
            "SELECT * FROM @ WHERE a = 1 AND b = 1 AND d = 1",
            ['"c" is not restricted', "PRIMARY KEY ((a, b, d), c) would"],
        ),
        (
            "SELECT * FROM @ WHERE c > 1 AND d = 1 AND a = 1 AND b = 1",
            ["restricted by a non-EQ relation", "PRIMARY KEY ((a, b, d), c) would"],
        ),
        ("SELECT local.rack FROM system.local", ["without its table"]),
        ("UPDATE @ SET at = now() WHERE a = 1", ["Use current_timestamp()"]),
        ("SELECT * FROM @ WHERE tags CONTAINS 1", ["keyed by the elements of tags"]),
        (
            "SELECT * FROM @ WHERE a = 1 AND b = 1 ORDER BY v",
            ["has PRIMARY KEY ((a, b), c, d)", "PRIMARY KEY ((a, b), v, c, d) would"],
        ),
        ("SELECT * FROM @ ORDER BY c", ["lacks = or IN on a, b", "an index", "by a bucket"]),
        ("SELECT * FROM @ WHERE v != 'x'", ["a table with indexes"]),
        ("SELECT * FROM @ WHERE v LIKE 'x%'", ["indexed USING 'sai'"]),
        (
            "SELECT * FROM @ WHERE a = 1 AND b = 1 AND c > 1 ORDER BY v",
            ["No key serves a range on c with an order by v"],
        ),
        ("SELECT * FROM @ WHERE a = 1 AND b = 1 ORDER BY tags", ["No key can hold tags"]),
        ("SELECT count(*) FROM @ GROUP BY v", ["PRIMARY KEY (v, a, b, c, d) would"]),
        ("SELECT count(*) FROM @ GROUP BY a", ["PRIMARY KEY (a, b, c, d) would"]),
        ("UPDATE @ SET v = 'x' WHERE a = 1 AND c = 1 AND d = 1", ["are missing: b"]),
        ("INSERT INTO @ (a, b, v) VALUES (1, 1, 'x')", ["are missing: c, d"]),
        ("CREATE TABLE #.t (id serial PRIMARY KEY)", ["no sequences", "uuid()"]),
        ("CREATE TABLE #.t (id int PRIMARY KEY, body jsonb)", ["no JSON type", "map"]),
        ("ALTER TABLE @ ADD seen timestamptz", ["Use timestamp"]),
        (
            "CREATE FUNCTION #.f (x int) CALLED ON NULL INPUT RETURNS int "
            "LANGUAGE java AS 'return x;'",
            ["not supported"],
        ),
        ("CREATE AGGREGATE #.g (int) SFUNC f STYPE int INITCOND 0", ["not supported"]),
        ("CREATE TRIGGER audit ON @ USING 'org.example.Audit'", ["not supported"]),
    ],
)
def test_an_invalid_statement_is_told_what_would_work(refusal, statement, phrases):
    message = refusal(InvalidRequest, statement)
    assert [phrase for phrase in phrases if phrase not in message] == [], message


@pytest.mark.parametrize(
    ("statement", "phrases"),
    [
        ("SELECT *\nFROM t\n  WHERE a 1", ["line 3:10", "expecting"]),
        (
            "SELECT * FROM t JOIN u ON t.a = u.a",
            ["line 1:16", "expecting WHERE", "CQL has no JOIN"],
        ),
        (
            "CREATE TABLE t (id int PRIMARY KEY, at timestamp without time zone)",
            ["Leave out the time zone clause"],
        ),
        ("CREATE TABLE t (\n id int PRIMARY KEY\n name text)", ["line 3:1", "comma missing"]),
        ("INSERT INTO t (a, b) VALUES (1 2)", ["comma missing"]),
        ("CREATE TABLE t (id int PRIMARY KEY, name varchar(20))", ["no length"]),
        ("CREATE TABLE t (id int PRIMARY KEY, name text NOT NULL)", ["no constraints"]),
        ("SELECT * FROM t WHERE a = $1", ["? or :name"]),
        ("SELECT * FROM t WHERE at > now() - interval '1 day'", ["a duration such as 1d"]),
        ("SELECT * FROM t WHERE at > current_timestamp", ["put () after it"]),
        ("SELECT CASE WHEN a = 1 THEN 2 END FROM t", ["no CASE"]),
        ("SELECT count(DISTINCT a) FROM t", ["DISTINCT can only follow SELECT"]),
        ("SELECT TOP 5 * FROM t", ["Write LIMIT"]),
        ("SELECT * FROM t ORDER BY c DESC NULLS LAST", ["Leave out NULLS"]),
        ("SELECT * FROM t WHERE v ILIKE 'a%'", ["no ILIKE"]),
        ("SELECT * FROM t WHERE a = 1 FOR UPDATE", ["no locks"]),
        ("SELECT * FROM t ALLOW FILTERING LIMIT 1", ["clauses go in this order"]),
        ("SELECT now();", ["FROM system.local"]),
        ("EXPLAIN SELECT * FROM t", ["TRACING ON"]),
        ("INSERT INTO t (a, l) VALUES (1, ARRAY[1])", ["without ARRAY"]),
        ("INSERT INTO t (a, v) VALUES (1, DEFAULT)", ["leave the column out"]),
        ("INSERT INTO t (a) SELECT a FROM u", ["cannot take rows from a query"]),
        ("DELETE * FROM t WHERE a = 1", ["Leave out the *"]),
        ("CREATE SEQUENCE s", ["no sequences"]),
        ("CREATE VIEW w AS SELECT * FROM t", ["only a MATERIALIZED VIEW"]),
        ("CREATE TYPE mood AS ENUM ('sad')", ["no enums"]),
    ],
)
def test_a_syntax_error_gives_the_place_and_a_hint(refusal, statement, phrases):
    message = refusal(SyntaxException, statement)
    assert [phrase for phrase in phrases if phrase not in message] == [], message
