"""`manto cql`, and the examples that it runs."""

import json
from pathlib import Path

import pytest

from harness import ROOT, manto, reserve_address

EXAMPLES = sorted((ROOT / "examples").glob("*.cql"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_gives_cassandras_answers_each_time(host, cql, script):
    """The expected rows are this command's output against Cassandra 5.0."""
    expected = (Path(__file__).parent / "expected" / f"{script.stem}.jsonl").read_text()
    for _ in range(2):
        assert manto("cql", "-h", host, "--json", "-f", script).stdout == expected
    cql.execute(f"DROP KEYSPACE {script.stem}")


def test_a_table_lines_up_and_shows_control_characters(host, table):
    keyspace, name = table("k int, c int, v text, PRIMARY KEY (k, c)").split(".")
    script = f"""
        INSERT INTO {name} (k, c, v) VALUES (1, 1, '日本; --語');
        INSERT INTO {name} (k, c, v) VALUES (1, 20, 'a\n\x1b'); -- A comment; with a semicolon.
        INSERT INTO {name} (k, c) VALUES (1, 3);
        SELECT v, c FROM {name}
    """
    assert manto("cql", "-h", host, "-k", keyspace, stdin=script).stdout.splitlines() == [
        " v          | c",
        "------------+----",
        " 日本; --語 | 1",
        " null       | 3",
        " a\\n\\x1b    | 20",
        "(3 rows)",
        "",
    ]


def test_every_page_is_printed(host, table):
    name = table("k int, c int, PRIMARY KEY (k, c)")
    inserts = [f"INSERT INTO {name} (k, c) VALUES (0, {c});" for c in range(5100)]
    batches = (inserts[at : at + 100] for at in range(0, len(inserts), 100))
    script = "".join(f"BEGIN UNLOGGED BATCH {' '.join(batch)} APPLY BATCH;" for batch in batches)
    select = f"SELECT c FROM {name}"
    output = manto("cql", "-h", host, "--json", "-f", "-", "-e", select, stdin=script).stdout
    assert [json.loads(line) for line in output.splitlines()] == [{"c": c} for c in range(5100)]


def test_an_error_names_the_line_and_stops_the_script(host, cql, table, tmp_path):
    name = table("k int PRIMARY KEY")
    script = tmp_path / "broken.cql"
    script.write_text(
        f"INSERT INTO {name} (k) VALUES (1);\n\nSELECT nothing FROM {name};\n"
        f"INSERT INTO {name} (k) VALUES (2);"
    )
    result = manto("cql", "-h", host, "-f", script, check=False)
    assert result.returncode == 1
    assert f"{script}:3: Undefined column name nothing" in result.stderr
    assert [row.k for row in cql.execute(f"SELECT k FROM {name}")] == [1]


def test_describe_prints_a_script(host, table):
    name = table("k int PRIMARY KEY")
    output = manto("cql", "-h", host, "-e", f"DESCRIBE TABLE {name}").stdout
    assert output.startswith(f"CREATE TABLE {name} (\n    k int PRIMARY KEY\n)")


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["-f", "missing.cql"], 1, "cannot open missing.cql"),
        (["--consistency", "MOST"], 2, "MOST is not a consistency level"),
        (["-e", "USE system"], 1, "Connection refused"),
        (["SELECT"], 2, "unexpected argument SELECT"),
    ],
)
def test_mistakes_are_explained(arguments, status, complaint):
    address, claim = reserve_address()
    with claim:
        result = manto("cql", "-h", address, *arguments, check=False)
    assert result.returncode == status
    assert complaint in result.stderr
