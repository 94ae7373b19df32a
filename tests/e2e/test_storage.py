"""What one node does with its disk, seen from outside."""

import shutil
import struct

import pytest
from cassandra import ReadFailure
from cassandra.cluster import NoHostAvailable
from cassandra.concurrent import execute_concurrent_with_args

import wire
from harness import manto, wait_for
from members import Member
from queries import rows, run

pytestmark = pytest.mark.manto_only

KEYSPACE = (
    "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
)


def session_with(node, *statements):
    session = node.connect(schema_metadata_enabled=False)
    run(session, *statements)
    return session


def sstables(node):
    return sorted(path.name for path in node.data.glob("shard-*/*.sst"))


@pytest.mark.parametrize("part", ["metadata/metadata.log", "shard-0", "shard-1"])
def test_a_directory_with_a_part_missing_is_refused_and_left_alone(new_node, tmp_path, part):
    node = new_node(shards=2)
    inserts = [f"INSERT INTO ks.t (k) VALUES ({key})" for key in range(10)]
    session_with(node, KEYSPACE, "CREATE TABLE ks.t (k int PRIMARY KEY)", *inserts)
    node.flush("ks")
    node.stop()

    shutil.move(node.data / part, tmp_path / "aside")
    result = manto(*node.serve_arguments(), check=False)
    assert result.returncode == 1
    assert f"{node.data / part} is missing" in result.stderr

    (tmp_path / "aside").rename(node.data / part)
    assert rows(session_with(node.start()), "SELECT count(*) FROM ks.t") == [(10,)]


@pytest.mark.parametrize("flushed", [False, True])
def test_data_newer_than_the_metadata_log_is_refused_and_left_alone(new_node, flushed):
    node = new_node(shards=1)
    log = node.data / "metadata/metadata.log"
    session = session_with(node, KEYSPACE)
    before = log.read_bytes()
    run(session, "CREATE TABLE ks.t (k int PRIMARY KEY)", "INSERT INTO ks.t (k) VALUES (1)")
    if flushed:
        node.flush("ks")
    node.stop()
    if flushed:
        shutil.rmtree(node.data / "shard-0/log")
        (roster,) = node.data.glob("shard-0/log-needs-*")
        roster.unlink()

    after = log.read_bytes()
    log.write_bytes(before)
    result = manto(*node.serve_arguments(), check=False)
    assert result.returncode == 1
    assert "the metadata log ends at entry" in result.stderr

    log.write_bytes(after)
    assert rows(session_with(node.start()), "SELECT k FROM ks.t") == [(1,)]


def test_a_lost_commit_log_is_noticed(new_node):
    node = new_node(shards=1)
    session = session_with(node, KEYSPACE, "CREATE TABLE ks.t (k int PRIMARY KEY)")
    run(session, "INSERT INTO ks.t (k) VALUES (1)")
    node.kill()
    log = node.data / "shard-0/log"
    aside = log.rename(node.data.parent / "aside")
    result = manto(*node.serve_arguments(), check=False)
    assert result.returncode == 1
    assert f"{log}/{0:016x}-*.log is missing" in result.stderr

    aside.replace(log)
    assert rows(session_with(node.start()), "SELECT k FROM ks.t") == [(1,)]


@pytest.mark.parametrize("disk_io", ["auto", "threads"])
def test_flushes_and_compactions_happen_by_themselves(new_node, disk_io):
    node = new_node("--memtable-space", "1M", "--disk-io", disk_io, shards=1)
    session = session_with(node, KEYSPACE, "CREATE TABLE ks.t (k int PRIMARY KEY, v blob)")
    insert = session.prepare("INSERT INTO ks.t (k, v) VALUES (?, ?)")
    for version in range(3):
        values = [(key, bytes([key, version]) * 20_000) for key in range(50)]
        execute_concurrent_with_args(session, insert, values, concurrency=4)
    wait_for(lambda: Member(node).metric("compactions"), "a compaction")
    wait_for(lambda: 0 < len(sstables(node)) < 4, "the files to be merged")
    node.kill()
    assert sorted(rows(session_with(node.start()), "SELECT k, v FROM ks.t")) == values


def test_periodic_sync_acknowledges_first_and_syncs_in_its_own_time(new_node):
    def is_logged(text):
        return any(text.encode() in log.read_bytes() for log in node.data.glob("shard-0/log/*"))

    insert = "INSERT INTO ks.t (k) VALUES ('{}')".format
    node = new_node("--commitlog-sync", "periodic", "--commitlog-sync-period", "1h", shards=1)
    session_with(node, KEYSPACE, "CREATE TABLE ks.t (k text PRIMARY KEY)", insert("at a stop"))
    assert not is_logged("at a stop")

    node.options[-1] = "20ms"
    session_with(node.restart(), insert("on the timer"))
    wait_for(lambda: is_logged("on the timer"), "the sync")
    node.kill()
    found = rows(session_with(node.start()), "SELECT k FROM ks.t")
    assert sorted(found) == [("at a stop",), ("on the timer",)]


def test_compaction_purges_a_deletion_only_after_its_grace(new_node):
    node = new_node(shards=1)
    session = session_with(
        node,
        KEYSPACE,
        "CREATE TABLE ks.t (k int PRIMARY KEY)",
        "INSERT INTO ks.t (k) VALUES (1)",
    )
    node.flush("ks")
    session.execute("DELETE FROM ks.t WHERE k = 1")
    node.flush("ks")
    node.compact("ks")
    assert len(sstables(node)) == 1

    session.execute("ALTER TABLE ks.t WITH gc_grace_seconds = 0")
    wait_for(lambda: node.compact("ks") or not sstables(node), "the purge")
    node.kill()
    assert rows(session_with(node.start()), "SELECT k FROM ks.t") == []


def test_the_log_does_not_refill_a_truncated_or_recreated_table(new_node):
    create = "CREATE TABLE ks.t (k int PRIMARY KEY) WITH ID = 5a1c395e-b41f-41e5-9f22-ba0be0483c18"
    insert = "INSERT INTO ks.t (k) VALUES ({})".format
    node = new_node(shards=1)
    session = session_with(node, KEYSPACE, create, insert(1), "DROP TABLE ks.t", create, insert(2))
    node.flush("ks")
    run(session, insert(3), "TRUNCATE ks.t", insert(4))
    wait_for(lambda: not sstables(node), "the files to be deleted")
    node.kill()
    assert rows(session_with(node.start()), "SELECT k FROM ks.t") == [(4,)]


def test_extreme_timestamps_and_expiry_times_survive_the_files(new_node):
    least, most = 1 - 2**63, 2**63 - 1
    node = new_node(shards=1)
    session_with(
        node,
        KEYSPACE,
        "CREATE TABLE ks.t (k int, c int, a int, b int, s set<int>, PRIMARY KEY (k, c))",
        "CREATE TABLE ks.leases (k int PRIMARY KEY, v int)",
        f"INSERT INTO ks.t (k, c, a, s) VALUES (1, 1, 1, {{1}}) USING TIMESTAMP {least}",
        f"UPDATE ks.t USING TIMESTAMP {most} SET b = 2 WHERE k = 1 AND c = 1",
        f"INSERT INTO ks.t (k, c) VALUES (1, 2) USING TIMESTAMP {most}",
        f"DELETE FROM ks.t USING TIMESTAMP {most} WHERE k = 1 AND c > 1",
        f"DELETE FROM ks.t USING TIMESTAMP {least} WHERE k = 2",
    )

    def query_at(now, text):
        connection = wire.Connection(node.address, 5).start()
        try:
            return connection.query(text, wire.NOW_IN_SECONDS, struct.pack(">I", now))
        finally:
            connection.close()

    # One lease ends after the 32-bit signed second in 2038, and one after the unsigned in 2106.
    lease = "INSERT INTO ks.leases (k, v) VALUES ({}, 0) USING TTL 100".format
    query_at(2**31 - 50, lease(2038)).body(wire.RESULT)
    query_at(2**32 - 50, lease(2106)).body(wire.RESULT)

    def seconds_left(now, key):
        _, found = query_at(now, f"SELECT ttl(v) FROM ks.leases WHERE k = {key}").rows()
        return [int.from_bytes(ttl, "big") for (ttl,) in found]

    for step in (node.restart, node.flush, node.compact):
        step()
        select = "SELECT c, writetime(a), writetime(b), s FROM ks.t"
        assert rows(session_with(node), select) == [(1, least, most, {1})]
        assert seconds_left(2**31 + 49, 2038) == [1]
        assert seconds_left(2**31 + 50, 2038) == []
        assert seconds_left(2**32 - 1, 2106) == [51]


def test_every_compressor_shrinks_the_files_and_reads_them_back(new_node):
    node = new_node(shards=1)
    session = session_with(node, KEYSPACE)
    value = "wide columns " * 5000
    for name in ("Noop", "LZ4", "Zstd", "Snappy", "Deflate"):
        before = set(sstables(node))
        session.execute(
            f"CREATE TABLE ks.{name} (k int PRIMARY KEY, v text) "
            f"WITH compression = {{'class': '{name}Compressor'}}"
        )
        session.execute(f"INSERT INTO ks.{name} (k, v) VALUES (1, '{value}')")
        node.flush("ks")
        (file,) = set(sstables(node)) - before
        assert ((node.data / "shard-0" / file).stat().st_size > len(value)) == (name == "Noop")
        assert rows(session, f"SELECT v FROM ks.{name}") == [(value,)]


def test_the_longest_keys_and_values_survive_the_log_and_the_files(new_node):
    node = new_node(shards=1)
    create = "CREATE TABLE ks.t (k blob, c blob, v blob, PRIMARY KEY (k, c))"
    session = session_with(node, KEYSPACE, create)
    insert = session.prepare("INSERT INTO ks.t (k, c, v) VALUES (?, ?, ?)")
    key = b"\xff" * 65535
    written = [(key, bytes(65534) + bytes([last]), b"") for last in range(8)]
    written.append((key, key, bytes(15 << 20)))
    for row in written:
        session.execute(insert, row)
    node.kill()
    for step in (node.start, node.flush, node.compact):
        step()
        session = session_with(node)
        select = session.prepare("SELECT k, c, v FROM ks.t WHERE k = ? ORDER BY c DESC")
        select.fetch_size = 4
        assert list(session.execute(select, [key])) == written[::-1]


def test_a_damaged_block_fails_only_the_reads_that_reach_it(new_node):
    node = new_node(shards=1)
    create = "CREATE TABLE ks.t (k int PRIMARY KEY, v text) WITH compression = {'enabled': false}"
    insert = "INSERT INTO ks.t (k, v) VALUES ({}, '{}')".format
    session = session_with(node, KEYSPACE, create, insert(1, "a" * 5000), insert(2, "b" * 5000))
    node.flush("ks")
    (file,) = node.data.glob("shard-0/*.sst")
    file.write_bytes(file.read_bytes().replace(b"a" * 5000, b"a" * 4999 + b"z"))

    with pytest.raises((NoHostAvailable, ReadFailure)):
        session.execute("SELECT v FROM ks.t WHERE k = 1")
    assert rows(session, "SELECT v FROM ks.t WHERE k = 2") == [("b" * 5000,)]
    assert f"{file} is damaged: a wrong checksum" in node.log()
    assert "is damaged" in node.admin("compact", "ks", check=False).stderr
    assert sstables(node) == [file.name]
