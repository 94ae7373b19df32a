"""The stock cqlsh, with its default settings."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import PATIENCE_SECONDS, unique_name


@pytest.fixture
def cqlsh(host, tmp_path):
    def run(script):
        result = subprocess.run(
            [Path(sys.executable).with_name("cqlsh"), host],
            input=script,
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env=os.environ | {"HOME": str(tmp_path)},
            timeout=PATIENCE_SECONDS,
        )
        assert (result.returncode, result.stderr) == (0, ""), result.stdout
        return result.stdout

    return run


def test_statements_and_the_cluster(cqlsh, keyspace):
    output = cqlsh(f"""
        USE {keyspace};
        CREATE TABLE greetings (k int PRIMARY KEY, v map<text, int>);
        INSERT INTO greetings (k, v) VALUES (1, {{'olá': 2}});
        SELECT * FROM greetings;
        DESCRIBE TABLES;
        DESCRIBE CLUSTER;
    """)
    for expected in ("1 | {'olá': 2}", "(1 rows)", "greetings", "Partitioner: Murmur3Partitioner"):
        assert expected in output


def test_describe_recreates_a_keyspace(cqlsh, cql):
    name = unique_name("ks")
    describe = f"DESCRIBE KEYSPACE {name};"
    described = cqlsh(f"""
        CREATE KEYSPACE {name}
            WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': 1}};
        CREATE TYPE {name}.point (x int, "Y" int);
        CREATE TABLE {name}.t (k text, c int, s int STATIC, p frozen<point>, PRIMARY KEY (k, c))
            WITH CLUSTERING ORDER BY (c DESC) AND comment = 'it''s here';
        {describe}
    """)
    described = described[described.index("CREATE KEYSPACE") :]
    assert "CLUSTERING ORDER BY (c DESC)" in described and '"Y" int' in described
    cql.execute(f"DROP KEYSPACE {name}")
    assert cqlsh(described + describe).endswith(described)
    cql.execute(f"DROP KEYSPACE {name}")


def test_copy_from_and_to(cqlsh, cql, table, tmp_path):
    name = table("k int, c int, v text, tags set<int>, PRIMARY KEY (k, c)")
    rows = [[str(n % 50), str(n), f"naïve, {n}", f"{{{n}, 1000}}"] for n in range(500)]
    with (tmp_path / "in.csv").open("w") as file:
        csv.writer(file).writerows(rows)
    output = cqlsh(f"""
        COPY {name} (k, c, v, tags) FROM 'in.csv';
        COPY {name} (k, c, v, tags) TO 'out.csv';
    """)
    assert "500 rows imported" in output and "500 rows exported" in output
    assert cql.execute(f"SELECT v FROM {name} WHERE k = 7 AND c = 57").one() == ("naïve, 57",)
    with (tmp_path / "out.csv").open() as file:
        assert sorted(csv.reader(file)) == sorted(rows)


def test_tracing_on(cqlsh, table):
    name = table("k int PRIMARY KEY")
    output = cqlsh(f"""
        INSERT INTO {name} (k) VALUES (1);
        TRACING ON;
        SELECT * FROM {name} WHERE k = 1;
    """)
    for expected in ("Tracing session:", "Parsing SELECT", "Read 1 live rows", "Request complete"):
        assert expected in output
