"""Repair, purging and healing on three real nodes that keep no hints."""

import json
import re
import time

import pytest
from cassandra import ConsistencyLevel as Level
from cassandra.query import SimpleStatement

from harness import manto, wait_for
from members import PATIENT, UNREPAIRED, create_keyspace, restore, running_cluster, settle

UNHINTED = "--hinted-handoff-enabled=false"


def cluster_with(tmp_path_factory, options):
    with running_cluster(tmp_path_factory, [[*options, UNHINTED]] * 3, (2, 1, 3)) as members:
        create_keyspace(members[0], "ks", 3)
        yield members


@pytest.fixture(scope="module")
def automatic(tmp_path_factory):
    yield from cluster_with(tmp_path_factory, [*PATIENT, "--repair-interval=100ms"])


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    yield from cluster_with(tmp_path_factory, UNREPAIRED)


def ask(member, *arguments):
    return json.loads(member.node.admin(*arguments, "--json").stdout)


def repair_of(member, table):
    return next(row for row in ask(member, "status", "ks")["repair"] if row["table"] == table)


def stop(members, member):
    member.node.stop()
    settle(members)


def write(member, level, statements):
    for at in range(0, len(statements), 50):
        member.run(level, f"BEGIN UNLOGGED BATCH {'; '.join(statements[at : at + 50])} APPLY BATCH")


def own_keys(member, table):
    """A replica answers a scan at ONE by itself, so this repairs nothing."""
    return {k for (k,) in member.run(Level.ONE, f"SELECT k FROM ks.{table}")}


def files_of(member, table):
    query = f"SELECT id FROM system_schema.tables WHERE keyspace_name='ks' AND table_name='{table}'"
    return list(member.node.data.glob(f"shard-*/{member.run(Level.ONE, query)[0][0]}-*.sst"))


def test_a_replica_that_missed_writes_converges_unaided(automatic):
    first, _, absent = automatic
    first.session.execute("CREATE TABLE ks.missed (k int PRIMARY KEY)")
    stop(automatic, absent)
    write(first, Level.QUORUM, [f"INSERT INTO ks.missed (k) VALUES ({k})" for k in range(1000)])
    behind = repair_of(first, "missed")
    assert not behind["up_to_date"]
    assert (behind["purging_held_by"], behind["reason"]) == (absent.address, "it is down")
    line = rf"ks\.missed +(\d+ s ago|never) +{absent.address}: it is down"
    assert re.search(line, first.node.admin("status").stdout)

    restore(automatic)
    wait_for(lambda: repair_of(first, "missed")["up_to_date"], "repair")
    assert own_keys(absent, "missed") == set(range(1000))
    wait_for(lambda: repair_of(first, "missed")["purging_held_by"] is None, "a confirmation")
    assert re.search(r"ks\.missed +up to date +-", first.node.admin("status").stdout)


def test_a_deleted_row_never_returns_and_its_tombstone_goes_after_repair(automatic):
    first, second, absent = automatic
    first.session.execute("CREATE TABLE ks.gone (k int PRIMARY KEY) WITH gc_grace_seconds = 1")
    first.run(Level.ALL, "INSERT INTO ks.gone (k) VALUES (1)")
    stop(automatic, absent)
    first.run(Level.QUORUM, "DELETE FROM ks.gone WHERE k = 1")
    time.sleep(2.1)  # Past the grace, and many rounds of repair.
    for member in first, second:
        member.node.compact("ks", "gone")
        assert files_of(member, "gone")

    def is_purged(member):
        assert own_keys(first, "gone") == own_keys(second, "gone") == set()
        member.node.compact("ks", "gone")
        return not files_of(member, "gone")

    restore(automatic)
    for member in automatic:
        wait_for(lambda m=member: is_purged(m), "the tombstone to go")
    assert absent.run(Level.ALL, "SELECT * FROM ks.gone") == []


def test_a_damaged_block_fails_over_and_is_rebuilt_without_reviving_rows(automatic):
    first, victim, third = automatic
    first.session.execute(
        "CREATE TABLE ks.hurt (k int PRIMARY KEY, v text) WITH gc_grace_seconds = 0 "
        "AND compaction = {'class': 'SizeTieredCompactionStrategy', 'enabled': false}"
    )
    insert = "INSERT INTO ks.hurt (k, v) VALUES ({}, '{}')".format
    write(first, Level.ALL, [insert(k, "old") for k in range(100)])
    victim.node.flush("ks", "hurt")
    older = files_of(victim, "hurt")
    write(first, Level.ALL, [f"DELETE FROM ks.hurt WHERE k = {k}" for k in range(100)])
    write(first, Level.ALL, [insert(k, "new") for k in range(100, 1000)])
    victim.node.flush("ks", "hurt")
    (newer,) = set(files_of(victim, "hurt")) - set(older)
    # The others purge the tombstones, so only the damaged block knows of some deletions.
    first.node.admin("repair", "ks", "hurt")
    for member in first, third:
        member.node.compact("ks", "hurt")

    victim.node.stop()
    with newer.open("r+b") as file:
        file.seek(100)
        file.write(b"damage")
    restore(automatic)
    assert own_keys(victim, "hurt") == set(range(100, 1000))
    wait_for(lambda: victim.metric("repair_ranges_healed") > 0, "the range to be rebuilt")
    victim.node.admin("verify", "ks", "hurt")
    for member in first, third:
        stop(automatic, member)
    assert own_keys(victim, "hurt") == set(range(100, 1000))
    restore(automatic)


def test_repair_takes_nodetools_arguments(manual):
    first, second, absent = manual
    first.session.execute("CREATE TABLE ks.t (k int PRIMARY KEY)")
    stop(manual, absent)
    write(first, Level.QUORUM, [f"INSERT INTO ks.t (k) VALUES ({k})" for k in range(200)])
    tokens = dict(first.run(Level.ONE, "SELECT k, token(k) FROM ks.t"))
    refusal = first.node.admin("repair", "ks", check=False)
    assert refusal.returncode == 1
    assert f"{absent.address} is down" in refusal.stderr
    first.node.admin("repair", "-force", "ks")
    restore(manual)

    assert ask(first, "repair", "-prv", "ks", "t")["tables"][0]["differing_rows"] == 2 * 200
    first.node.admin("repair", "-hosts", f"{first.address},{second.address}", "ks")
    first.node.admin("repair", "-pl", "ks")
    assert own_keys(absent, "t") == set()

    low, high = sorted(tokens.values())[20], sorted(tokens.values())[150]
    absent.node.admin("repair", "-st", high, "-et", low, "ks", "t")
    outside = {k for k, token in tokens.items() if not low < token <= high}
    assert own_keys(absent, "t") == outside
    first.node.admin("repair", "-pr", "-full", "-local", "ks")
    assert outside < own_keys(absent, "t") < set(tokens)
    assert not repair_of(first, "t")["up_to_date"]
    assert "ks.t: compared" in second.node.admin("repair").stdout
    assert own_keys(absent, "t") == set(tokens)
    assert repair_of(first, "t")["up_to_date"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["-st", "abc"], "'abc' is not a token"),
        (["-dc", "nowhere"], "nowhere is not a data centre"),
        (["-hosts", "nobody"], "nobody is not the address of a node"),
        (["-local", "-dc", "datacenter1"], "only one of"),
        (["nothing"], "nothing"),
    ],
)
def test_bad_arguments_are_named(manual, arguments, complaint):
    refusal = manual[0].node.admin("repair", *arguments, check=False)
    assert refusal.returncode != 0
    assert complaint in refusal.stderr


def test_a_differing_row_costs_under_a_hundredth_of_the_data(manual):
    first, _, absent = manual
    rows, value_bytes = 20_000, 200
    load = ["bench", "-h", first.address, "--replication", 3, "load"]
    manto(*load, "--consistency", "ALL", "--rows", rows)
    stop(manual, absent)
    manto(*load, "--consistency", "QUORUM", "--rows", 1)
    restore(manual)
    (table,) = ask(first, "repair", "bench")["tables"]
    # Each of two replicas may send the new version, and get the old one.
    assert 1 <= table["differing_rows"] <= 4
    assert table["sent_bytes"] < rows * value_bytes / 100
    assert ask(first, "repair", "-vd", "bench")["tables"][0]["differing_rows"] == 0
    assert ask(first, "repair", "bench")["tables"][0]["compared_bytes"] == 0


def test_a_quorum_read_leaves_out_tombstones_once_they_are_repaired(manual):
    first = manual[0]
    first.session.execute("CREATE TABLE ks.queue (k int, c int, PRIMARY KEY (k, c))")
    write(first, Level.ALL, [f"DELETE FROM ks.queue WHERE k = 0 AND c = {c}" for c in range(2000)])
    first.run(Level.ALL, "INSERT INTO ks.queue (k, c) VALUES (0, 2000)")

    def most_bytes_read():
        query = SimpleStatement("SELECT c FROM ks.queue WHERE k = 0 LIMIT 1", None, Level.QUORUM)
        result = first.session.execute(query, trace=True)
        assert list(result) == [(2000,)]
        steps = "\n".join(event.description for event in result.get_query_trace(None).events)
        return max(map(int, re.findall(r"Read 1 live rows, (\d+) bytes", steps)))

    assert most_bytes_read() > 20_000
    first.node.admin("repair", "ks", "queue")
    assert most_bytes_read() < 100
