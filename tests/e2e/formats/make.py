"""Write the fixture of one format version: a data directory, and what queries answer on it.

The test holds every later release to it, so a released version's fixture is never made again.
"""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from harness import Node, wait_for

CODECS = {
    "lz4": "{'class': 'LZ4Compressor'}",
    "zstd": "{'class': 'ZstdCompressor'}",
    "snappy": "{'class': 'SnappyCompressor'}",
    "deflate": "{'class': 'DeflateCompressor'}",
    "plain": "{'enabled': false}",
}
VALUES = {
    "ascii": "'a'",
    "bigint": "-9000000000",
    "blob": "0x00ff",
    "boolean": "true",
    "date": "'1969-07-20'",
    "decimal": "1.50",
    "double": "0.25",
    "float": "-1.5",
    "inet": "'::1'",
    "int": "-7",
    "smallint": "300",
    "text": "'é'",
    "time": "'01:02:03.000000004'",
    "timestamp": "'2001-02-03T04:05:06.007Z'",
    "timeuuid": "50554d6e-29bb-11e5-b345-feff819cdc9f",
    "tinyint": "-3",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
    "varint": "123456789012345678901234567890",
    "frozen<list<int>>": "[2, 1]",
    "frozen<set<text>>": "{'a', 'b'}",
    "frozen<map<int, text>>": "{1: 'a'}",
    "tuple<int, text>": "(1, 'a')",
    "frozen<place>": "{city: 'Oslo', floor: 2}",
    "vector<float, 2>": "[1.5, 2]",
}
# Twenty years, the longest there is.
LONG_TTL = 630720000


def schema():
    yield (
        "CREATE KEYSPACE ks WITH replication = "
        "{'class': 'NetworkTopologyStrategy', 'datacenter1': 1}"
    )
    yield "CREATE TYPE ks.place (city text, floor int)"
    columns = ", ".join(f"c{index} {name}" for index, name in enumerate(VALUES))
    clustering = ", ".join(f"c{index}" for index in range(len(VALUES)))
    yield f"CREATE TABLE ks.keys (a int, b text, {columns}, PRIMARY KEY ((a, b), {clustering}))"
    yield f"CREATE TABLE ks.scalars (k int PRIMARY KEY, span duration, {columns})"
    yield "CREATE TABLE ks.counters (k int PRIMARY KEY, n counter)"
    # Enough entries for the metadata log to hold a snapshot, and more after it.
    yield from (f"ALTER TABLE ks.counters WITH comment = '{turn}'" for turn in range(256))
    yield (
        "CREATE TABLE ks.cells (k int, c int, d decimal, shared text static, v text, gone int, "
        "l list<int>, s set<text>, m map<decimal, text>, u place, PRIMARY KEY (k, c, d)) "
        "WITH CLUSTERING ORDER BY (c DESC, d ASC)"
    )
    yield "CREATE INDEX ON ks.cells (shared)"
    yield "CREATE INDEX ON ks.cells (ENTRIES(m)) USING 'sai'"
    yield "CREATE INDEX ON ks.cells (v) USING 'sai' WITH OPTIONS = {'index_analyzer': 'standard'}"
    strategies = ["SizeTiered", "Leveled", "Unified", "TimeWindow", "SizeTiered"]
    for (name, compression), strategy in zip(CODECS.items(), strategies, strict=True):
        yield (
            f"CREATE TABLE ks.{name} (k int, c int, v text, PRIMARY KEY (k, c)) "
            f"WITH compression = {compression} "
            f"AND compaction = {{'class': '{strategy}CompactionStrategy'}}"
        )
    yield "CREATE TABLE ks.points (k int, c int, n int, v vector<float, 2>, PRIMARY KEY (k, c))"
    yield (
        "CREATE INDEX ON ks.points (v) USING 'sai' "
        "WITH OPTIONS = {'similarity_function': 'dot_product', 'maximum_node_connections': '4'}"
    )
    yield "CREATE TABLE ks.truncated (k int PRIMARY KEY)"
    yield "CREATE TABLE ks.dropped (k int PRIMARY KEY)"


def writes(keys):
    names = ", ".join(f"c{index}" for index in range(len(VALUES)))
    values = ", ".join(VALUES.values())
    for key in keys:
        yield f"INSERT INTO ks.keys (a, b, {names}) VALUES ({key}, 'b', {values})"
        yield f"INSERT INTO ks.scalars (k, span, {names}) VALUES ({key}, 1mo2d3s, {values})"
        yield f"UPDATE ks.counters SET n = n + 5 WHERE k IN ({key}, {key + 1})"
        for partition in (key, key + 1):
            for row in range(8):
                yield (
                    "INSERT INTO ks.cells (k, c, d, shared, v, gone, l, s, m, u) VALUES "
                    f"({partition}, {row}, 1.0, 'all', 'v', 1, [1, 2], {{'a', 'b'}}, "
                    "{1.00: 'one', 2: 'two'}, {city: 'Oslo', floor: 2})"
                )


def changes(keys):
    for key in keys:
        row = f"WHERE k = {key} AND d = 1.0 AND c ="
        yield f"DELETE FROM ks.cells WHERE k = {key + 1}"
        yield f"DELETE FROM ks.cells WHERE k = {key} AND c >= 6"
        yield f"DELETE FROM ks.cells {row} 5"
        yield f"DELETE v, s, l[0], m[2], u.floor FROM ks.cells {row} 4"
        yield f"UPDATE ks.cells SET l = [0] + l, s = s + {{'c'}} {row} 3"
        yield f"UPDATE ks.cells USING TTL {LONG_TTL} SET v = 'for long' {row} 2"
        yield f"UPDATE ks.cells USING TTL 1 SET v = 'expired' {row} 1"
        yield f"INSERT INTO ks.cells (k, c, d) VALUES ({key}, -1, 1) USING TTL {LONG_TTL}"
        yield f"UPDATE ks.cells SET v = 'by Paxos' {row} 0 IF v = 'v'"
        yield f"UPDATE ks.points SET n = 1, v = [{key}, 41] WHERE k = 0 AND c = {key}"
        yield f"DELETE FROM ks.counters WHERE k = {key + 1}"
        yield f"UPDATE ks.counters SET n = n - 2 WHERE k IN ({key}, {key + 1})"
        yield (
            f"BEGIN BATCH INSERT INTO ks.truncated (k) VALUES ({key}); "
            f"INSERT INTO ks.truncated (k) VALUES ({key + 1}); APPLY BATCH"
        )


def blocks():
    """A partition of several blocks, in each codec."""
    for name in CODECS:
        for row in range(40):
            yield f"INSERT INTO ks.{name} (k, c, v) VALUES (0, {row}, '{f'row {row}. ' * 100}')"
        yield f"DELETE FROM ks.{name} WHERE k = 0 AND c > 0 AND c < 39"


def points():
    """Enough on one shard for a graph."""
    for c in range(1040):
        yield f"INSERT INTO ks.points (k, c, n, v) VALUES (0, {c}, 0, [{c // 40}, {c % 40}])"


def fill(node):
    session = node.connect(schema_metadata_enabled=False)

    def run(*statements):
        for statement in statements:
            session.execute(statement)

    run(*schema(), *writes([0, 2, 4]), *blocks(), *points())
    run("INSERT INTO ks.truncated (k) VALUES (-1)", "INSERT INTO ks.dropped (k) VALUES (0)")
    node.flush()
    node.compact("ks", "points")
    run(
        "CREATE MATERIALIZED VIEW ks.by_n AS SELECT k, c, n FROM ks.points "
        "WHERE k IS NOT NULL AND c < 8 AND n IS NOT NULL PRIMARY KEY (n, k, c)"
    )
    wait_for(lambda: session.execute("SELECT * FROM system.built_views").one(), "the view")
    run("TRUNCATE ks.truncated", "DROP TABLE ks.dropped", *changes([0, 2]))
    node.flush()
    run(*writes([6]), *changes([4, 6]), "ALTER TABLE ks.cells DROP gone")
    return session


def main(directory):
    tables = ["keys", "scalars", "counters", "cells", "truncated", "by_n", *CODECS]
    queries = [f"SELECT JSON * FROM ks.{table}" for table in tables]
    queries.append("SELECT JSON k, c, writetime(v), maxwritetime(s) FROM ks.cells")
    queries += [
        f"SELECT JSON k, c FROM ks.cells {clauses}"
        for clauses in ("WHERE shared = 'all'", "ORDER BY m[2] DESC", "WHERE v : 'paxos'")
    ]
    queries.append("SELECT JSON c FROM ks.points ORDER BY v ANN OF [0.07, 1] LIMIT 6")
    with tempfile.TemporaryDirectory() as scratch:
        node = Node(scratch, shards=2).start()
        try:
            session = fill(node)
            wait_for(lambda: "expired" not in str(list(session.execute(queries[3]))), "expiry")
            answers = {query: [row[0] for row in session.execute(query)] for query in queries}
            node.kill()
        finally:
            node.close()
        directory.mkdir(parents=True, exist_ok=True)
        with tarfile.open(directory / "data.tar.xz", "w:xz", preset=1) as archive:
            archive.add(node.data, "data", filter=anonymous)
    (directory / "answers.json").write_text(
        json.dumps(answers, indent=1, ensure_ascii=False) + "\n"
    )


def anonymous(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    main(Path(sys.argv[1]))
