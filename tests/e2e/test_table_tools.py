"""The verbs that look into tables and their files, and a start with other shards."""

import json
import os
import pty
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cassandra.concurrent import execute_concurrent_with_args

from harness import BINARY, PATIENCE_SECONDS, manto
from queries import rows, run

pytestmark = pytest.mark.manto_only

KEYSPACE = (
    "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
)
UNCOMPACTED = "compaction = {'class': 'SizeTieredCompactionStrategy', 'enabled': false}"


def ask(node, *arguments, status=0):
    result = node.admin(*arguments, "--json", check=False)
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)


def statistics(node, name):
    return ask(node, "tablestats", name)["tables"][0]


def files_of(node, name):
    files = node.data.glob(f"shard-*/{statistics(node, name)['id']}-*.sst")
    return sorted(files, key=lambda path: int(path.stem.rsplit("-", 1)[1]))


def dump(*arguments):
    return json.loads(manto("sstabledump", *arguments).stdout)["partitions"]


def test_statistics_count_what_was_done(cql, table, node):
    name = table("k int, c int, v text, PRIMARY KEY (k, c)", f"WITH {UNCOMPACTED}")
    for row in range(3):
        cql.execute(f"INSERT INTO {name} (k, c, v) VALUES (1, {row}, '{'x' * 1000}')")
    node.flush(name)
    run(cql, f"DELETE FROM {name} WHERE k = 1 AND c IN (0, 1)")
    node.flush(name)
    for key in (1, 1, 1, 2):
        cql.execute(f"SELECT * FROM {name} WHERE k = {key}")

    figures = statistics(node, name)
    assert (figures["reads"], figures["writes"]) == (4, 4)
    for key in ("files_per_read", "tombstones_per_read"):
        assert [figures[key][part] for part in ("min", "p50", "max", "mean")] == [0, 2, 2, 1.5]
    assert (figures["partition_rows"]["min"], figures["partition_rows"]["max"]) == (2, 3)
    assert (
        figures["partition_bytes"]["min"] < 100 and 3000 < figures["partition_bytes"]["max"] < 3200
    )
    for key in ("read_nanoseconds", "write_nanoseconds"):
        assert figures[key]["count"] == 4
        assert 0 < figures[key]["min"] <= figures[key]["p50"] <= figures[key]["max"]
    report = node.admin("tablestats", "-H", name).stdout
    assert "Local read count: 4" in report and re.search(r"maximum bytes: \S+ KiB", report)
    largest = figures["partition_bytes"]["max"]
    histograms = node.admin("tablehistograms", *name.split(".")).stdout
    assert re.search(rf"^Max +[\d.]+ +[\d.]+ +2 +2 +{largest} +3$", histograms, re.MULTILINE)

    # Beyond the first thousand only some are timed, and all are counted.
    select = cql.prepare(f"SELECT c FROM {name} WHERE k = ?")
    execute_concurrent_with_args(cql, select, [[1]] * 1300)
    figures = statistics(node, name)
    assert figures["reads"] == figures["tombstones_per_read"]["count"] == 1304
    assert 1304 - 127 < figures["read_nanoseconds"]["count"] <= 1304


def test_toppartitions_finds_the_hot_keys_and_shows_progress(cql, table, node):
    name = table("a int, b text, v int, PRIMARY KEY ((a, b))")
    command = [BINARY, "-h", node.address, "toppartitions", "-k", "2", "-s", "8", "--json"]
    terminal, device = pty.openpty()
    with (
        subprocess.Popen(
            [*command, *name.split("."), "1500"], stdout=subprocess.PIPE, stderr=device
        ) as watcher,
        ThreadPoolExecutor() as pool,
    ):
        os.close(device)
        answer = pool.submit(watcher.communicate, timeout=PATIENCE_SECONDS)
        cold = 0
        while not answer.done():
            cold += 1
            cql.execute(f"UPDATE {name} SET v = 1 WHERE a IN (-1, {cold}) AND b = 'x:y'")
            cql.execute(f"SELECT * FROM {name} WHERE a = 0 AND b = 'read'")
    shown = os.read(terminal, 1 << 16).decode()
    os.close(terminal)

    hottest = json.loads(answer.result()[0])
    assert [hot["key"] for hot in hottest["READS"]] == ["0:read"]
    first, second = hottest["WRITES"]
    assert first["key"] == hottest["WRITE_SIZE"][0]["key"] == r"-1:x\:y"
    assert abs(first["count"] - hottest["READS"][0]["count"]) <= 2
    assert second["count"] - second["error"] == 1
    assert re.search(r"toppartitions: \d s, \d+% \(\d+ of 1500 ms\)", shown)
    assert "Nothing recorded" in node.admin("toppartitions", "-a", "reads", "1").stdout
    assert "is not READS" in node.admin("toppartitions", "-a", "x", check=False).stderr


def test_garbagecollect_removes_what_other_files_delete(cql, table, node):
    name = table("k int, c int, PRIMARY KEY (k, c)", f"WITH {UNCOMPACTED}")
    run(cql, *(f"INSERT INTO {name} (k, c) VALUES (1, {row})" for row in range(3)))
    node.flush(name)
    cql.execute(f"DELETE FROM {name} WHERE k = 1 AND c < 2")
    before = ask(node, "compactionstats")["completed"]
    node.admin("garbagecollect", "-g", "CELL", *name.split("."))
    stored = [row for file in files_of(node, name) for row in dump(file)[0]["rows"]]
    assert [row["clustering"] for row in stored if row["type"] == "row"] == [{"c": 2}]
    assert len(files_of(node, name)) == 2
    assert ask(node, "compactionstats")["completed"] > before


def test_a_dump_has_names_types_and_tombstones(cql, table, node, keyspace):
    cql.execute(f"CREATE TYPE {keyspace}.place (city text, floor int)")
    name = table(
        "k text, c decimal, s int static, m map<decimal, text>, l list<int>, e set<date>, u place, "
        "old int, PRIMARY KEY (k, c)",
        "WITH CLUSTERING ORDER BY (c DESC)",
    )
    run(
        cql,
        f"INSERT INTO {name} (k, c, s, old) VALUES ('a\"', 1.50, 7, 8) "
        "USING TIMESTAMP 10 AND TTL 9999",
        f"UPDATE {name} USING TIMESTAMP 11 SET m[2.0] = 'two', l = [5], e = e - {{'2020-01-02'}}, "
        "u.floor = 3 WHERE k = 'a\"' AND c = 1.50",
        f"DELETE FROM {name} USING TIMESTAMP 12 WHERE k = 'a\"' AND c < 1",
        f"DELETE FROM {name} USING TIMESTAMP 5 WHERE k = 'a\"'",
    )
    node.flush(name)
    cql.execute(f"ALTER TABLE {name} DROP old")
    (file,) = files_of(node, name)
    (partition,) = dump(file, "-k", 'a"')
    assert partition["key"] == {"k": 'a"'}
    assert int(partition["token"]) == cql.execute(f"SELECT token(k) FROM {name}").one()[0]
    assert partition["deletion"]["timestamp"] == 5
    static, row, begins, ends = partition["rows"]
    assert (static["type"], static["cells"][0]["value"], row["liveness"]["ttl"]) == (
        "static",
        7,
        9999,
    )
    assert '"clustering":{"c":1.50}' in manto("sstabledump", file).stdout
    cells = {(cell["name"], cell["timestamp"]): cell for cell in row["cells"]}
    assert (cells["m", 11]["path"], cells["m", 11]["value"]) == (2.0, "two")
    assert (cells["u", 11]["path"], cells["u", 11]["value"]) == ("floor", 3)
    assert cells["l", 11]["value"] == 5 and "deleted_at" in cells["l", 10]
    assert cells["e", 11]["path"] == "2020-01-02" and "deleted_at" in cells["e", 11]
    assert (cells["old", 10]["value"], cells["old", 10]["dropped"]) == (8, True)
    assert (begins["side"], begins["clustering"], begins["begins"]["timestamp"]) == (
        "after",
        {"c": 1},
        12,
    )
    assert ends["ends"] == begins["begins"]
    assert dump(file, "-x", 'a"') == [] and "rows" not in dump(file, "-e")[0]
    assert (
        "is not a whole SSTable" in manto("sstabledump", node.data / "layout", check=False).stderr
    )


def test_a_dump_shows_a_counters_shares(cql, table, node):
    name = table("k int PRIMARY KEY, n counter")
    run(cql, *(f"UPDATE {name} SET n = n + {step} WHERE k = 1" for step in (7, -2)))
    node.flush(name)
    (partition,) = dump(*files_of(node, name))
    assert sum(cell["total"] for cell in partition["rows"][0]["cells"]) == 5


def test_verify_and_scrub_say_what_is_lost(new_node):
    node = new_node(shards=1)
    session = node.connect(schema_metadata_enabled=False)
    run(
        session,
        KEYSPACE,
        f"CREATE TABLE ks.t (k int PRIMARY KEY, v text) "
        f"WITH compression = {{'enabled': false}} AND {UNCOMPACTED}",
        *(f"INSERT INTO ks.t (k, v) VALUES ({key}, '{str(key) * 5000}')" for key in range(4)),
    )
    node.flush()
    run(session, "DELETE FROM ks.t WHERE k = 0")
    node.flush()
    token = session.execute("SELECT token(k) FROM ks.t WHERE k = 2").one()[0]
    assert ask(node, "verify")["damaged"] == []

    # The cache still has this block, and verify looks past that.
    values, deletion = files_of(node, "ks.t")
    damaged = values.read_bytes().replace(b"2" * 5000, b"2" * 4999 + b"z")
    values.write_bytes(damaged)
    (found,) = ask(node, "verify", "ks", "t", status=1)["damaged"]
    (damage,) = found["damage"]
    assert (found["file"], damage["rows"]) == (str(values), 1)
    assert int(damage["first_token"]) <= token <= int(damage["last_token"])
    assert manto("sstabledump", values, check=False).returncode == 1
    report = node.admin("scrub").stdout
    assert "1 rows of 1 partitions are lost" in report
    assert Path(re.search(r"kept as (.*)", report)[1]).read_bytes() == damaged
    assert sorted(rows(session, "SELECT k FROM ks.t")) == [(1,), (3,)]

    node.stop()
    deletion.write_bytes(b"")
    assert f"reads that need {deletion} fail" in node.start().log()
    assert "deleted data may return" in node.admin("scrub", check=False).stdout
    node.stop()
    refusal = manto(*node.serve_arguments(), "--shards", 2, check=False).stderr
    assert f"{deletion} is damaged" in refusal
    assert "DELETED DATA" in node.start().admin("scrub", "-s", "ks").stdout
    node.shards = 2
    assert sorted(rows(node.restart().connect(), "SELECT k FROM ks.t")) == [(0,), (1,), (3,)]
    assert damaged in [kept.read_bytes() for kept in node.data.glob("shard-*/damaged/*")]


def test_a_start_with_other_shards_keeps_everything(new_node):
    node = new_node(shards=2)
    session = node.connect(schema_metadata_enabled=False)
    run(
        session,
        KEYSPACE,
        "CREATE TABLE ks.t (k int, c int, v int, PRIMARY KEY (k, c))",
        "CREATE TABLE ks.n (k int PRIMARY KEY, n counter)",
    )
    keys = [[key] for key in range(40)]

    def for_each_key(statement):
        results = execute_concurrent_with_args(session, session.prepare(statement), keys)
        return [list(result) for _, result in results]

    for_each_key("INSERT INTO ks.t (k, c, v) VALUES (?, -1, 0)")
    node.flush()
    for_each_key("DELETE FROM ks.t WHERE k = ? AND c < 0")
    for turn, shards in enumerate((3, 1), start=1):
        for_each_key(f"INSERT INTO ks.t (k, c, v) VALUES (?, {turn}, 0) IF NOT EXISTS")
        for_each_key("UPDATE ks.n SET n = n + 1 WHERE k = ?")
        node.kill()
        node.shards = shards
        session = node.start().connect(schema_metadata_enabled=False)
        assert for_each_key("SELECT c FROM ks.t WHERE k = ?") == [[(1,), (2,)][:turn]] * 40
        assert for_each_key("SELECT n FROM ks.n WHERE k = ?") == [[(turn,)]] * 40
        folders = {path.name for path in node.data.iterdir() if path.is_dir()}
        assert folders == {"metadata", "snapshots", *(f"shard-{shard}" for shard in range(shards))}
