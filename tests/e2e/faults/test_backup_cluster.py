"""Backing up a cluster that is in use, and restoring it into clusters of other sizes."""

import itertools
import json
import os
import subprocess

import pytest
from cassandra import ConsistencyLevel as Level

from harness import BINARY, manto, wait_for
from members import PATIENT, create_keyspace, running_cluster, settle
from traffic import traffic


@pytest.fixture
def source(tmp_path_factory):
    with running_cluster(tmp_path_factory, [PATIENT] * 3, (2, 1, 3)) as members:
        for keyspace, factors in {"three": {"datacenter1": 3}, "one": 1}.items():
            create_keyspace(members[0], keyspace, factors)
            members[0].session.execute(
                f"CREATE TABLE {keyspace}.t (k int, c int, v blob, PRIMARY KEY (k, c))"
            )
        members[0].session.execute("CREATE TABLE three.counts (k int PRIMARY KEY, n counter)")
        yield members


def fill(member, table, keys, size):
    rows = {(key % 97, key): os.urandom(size) for key in keys}
    insert = member.session.prepare(f"INSERT INTO {table} (k, c, v) VALUES (?, ?, ?)")
    insert.consistency_level = Level.ALL
    for key, value in rows.items():
        member.session.execute(insert, (*key, value))
    return rows


def read(member, table):
    return {(k, c): v for k, c, v in member.run(Level.ONE, f"SELECT k, c, v FROM {table}")}


def test_three_nodes_under_load_restore_into_one_and_into_five(source, tmp_path, tmp_path_factory):
    written = {table: fill(source[0], table, range(1500), 2000) for table in ("three.t", "one.t")}
    keys, counted = itertools.count(1500), []

    def writer(member, table):
        def write():
            key, value = next(keys), os.urandom(50)
            text = f"INSERT INTO {table} (k, c, v) VALUES ({key % 97}, {key}, 0x{value.hex()})"
            member.run(Level.ONE, text)
            written[table][key % 97, key] = value
            member.run(Level.QUORUM, "UPDATE three.counts SET n = n + 1 WHERE k = 0")
            counted.append(key)
            return True

        return write

    with traffic([writer(member, table) for member in source for table in written]) as load:
        load.wait_for_progress(30)
        source[0].node.admin("backup", tmp_path)
        load.wait_for_progress(30)
        before = {table: rows.copy() for table, rows in written.items()}
        counted_before = len(counted)
        print(source[1].node.admin("backup", tmp_path).stdout)
        load.wait_for_progress(5)

    for shards in [(2,), (1, 2, 1, 1, 1)]:
        with running_cluster(tmp_path_factory, [PATIENT] * len(shards), shards) as target:
            report = target[-1].node.admin("restore", tmp_path).stdout
            assert ("keyspace three has datacenter1=1" in report) == (len(shards) == 1)
            for member, table in itertools.product(target, written):
                assert (
                    before[table].items() <= read(member, table).items() <= written[table].items()
                )
            (count,) = target[0].run(Level.ONE, "SELECT n FROM three.counts")[0]
            assert counted_before <= count <= len(counted)
    print(f"{sum(map(len, before.values()))} rows and {counted_before} increments came back")


def test_a_backup_that_is_killed_spoils_nothing(source, tmp_path, tmp_path_factory):
    def unfinished():
        listings = (member.node.admin("listsnapshots", "-e", "--json") for member in source)
        return [row for listing in listings for row in json.loads(listing.stdout)["snapshots"]]

    rows = fill(source[0], "three.t", range(100), 100)
    source[0].node.admin("backup", tmp_path)
    fill(source[0], "three.t", range(100, 200), 200_000)
    backup = [BINARY, "-h", source[0].address, "backup", "--keep", "1", tmp_path]
    with subprocess.Popen(backup) as killed:
        wait_for(lambda: any((tmp_path / "files/incoming").glob("*")), "the copying to begin")
        killed.kill()
    assert [path.name for path in tmp_path.glob("backup-*")] == ["backup-1"]
    assert unfinished()
    with running_cluster(tmp_path_factory, [PATIENT]) as (target,):
        target.node.admin("restore", tmp_path)
        assert read(target, "three.t") == rows
    source[0].node.admin("backup", tmp_path)
    assert not unfinished()
    manto("restore", "--verify", tmp_path)


def test_a_node_that_is_down(source, tmp_path):
    rows = fill(source[0], "three.t", range(200), 100)
    first = source[0].node
    first.admin("snapshot", "--cluster", "-t", "all")
    source[2].node.kill()
    settle(source)
    assert "is down, so rows may be missing" in first.admin("backup", tmp_path, check=False).stderr
    assert "It may lack rows" in first.admin("backup", "--partial", tmp_path).stdout
    assert "It may lack rows" in manto("restore", "--list", tmp_path).stdout

    source[0].session.execute("DROP TABLE three.t")
    listed = json.loads(first.admin("listsnapshots", "--json").stdout)["snapshots"]
    (tag,) = {row["tag"] for row in listed} - {"all"}
    assert "found on 2 of 3 nodes" in first.admin("restore", "--snapshot", tag, check=False).stderr
    source[2].start()
    settle(source)
    wait_for(lambda: "kept three.t as" in source[2].node.log(), "the late snapshot")
    first.admin("restore", "--snapshot", tag)
    assert all(read(member, "three.t") == rows for member in source)

    source[1].node.kill()
    settle(source)
    restore = ["restore", "--only", "three.t", "--as", "copy", tmp_path]
    assert "is down" in first.admin(*restore, check=False).stderr
    first.admin(*restore, "--consistency", "QUORUM")
    assert len(source[0].run(Level.QUORUM, "SELECT k FROM three.copy")) == len(rows)
