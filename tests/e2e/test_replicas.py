"""Replicas that differ, are far away or leave: two nodes in the east and one in the west."""

import json
import socket

import pytest
from cassandra import ConsistencyLevel as Level
from cassandra import WriteTimeout, WriteType

import wire
from harness import CQL_PORT, manto, wait_for
from members import UNREPAIRED, create_keyspace, paused, restore, running_cluster, settle

pytestmark = pytest.mark.manto_only


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    unhinted = [*UNREPAIRED, "--hinted-handoff-enabled=false", "--phi-convict-threshold=16"]
    options = [["--dc", dc, *unhinted] for dc in ("east", "east", "west")]
    with running_cluster(tmp_path_factory, options, (2, 1, 3)) as members:
        create_keyspace(members[0], "ks", 3)
        yield members


@pytest.fixture
def members(cluster):
    yield cluster
    restore(cluster)


def write_only_to(member, members, *statements):
    for other in members:
        if other is not member:
            other.node.stop()
    for statement in statements:
        member.run(Level.ONE, statement)
    restore(members)


def test_reads_merge_what_each_replica_alone_has_and_repair_unless_told_not_to(members):
    first, second, third = members
    tables = {"ks.repaired": "BLOCKING", "ks.left": "NONE"}
    for table, repair in tables.items():
        first.session.execute(
            f"CREATE TABLE {table} (k int, c int, v text, PRIMARY KEY (k, c)) "
            f"WITH read_repair = '{repair}'"
        )
        for key in range(3):
            for c in range(9):
                first.run(Level.ALL, f"INSERT INTO {table} (k, c) VALUES ({key}, {c})")
    # Each misses the others' deletes, so every row that it offers under a limit is dead.
    for i, (member, stamp) in enumerate(zip(members, (20, 30, 10), strict=True)):
        where = "WHERE k IN (0, 1, 2) AND c"
        deletes = [f"DELETE FROM {table} {where} IN ({i}, {i + 3})" for table in tables]
        updates = [f"UPDATE {t} USING TIMESTAMP {stamp} SET v = '{i}' {where} = 6" for t in tables]
        write_only_to(member, members, *deletes, *updates)

    for table in tables:
        select = f"SELECT c, v FROM {table}"
        assert third.run(Level.ONE, f"{select} WHERE k = 0 AND c = 6") == [(6, "2")]
        assert first.run(Level.ALL, f"{select} WHERE k = 0 LIMIT 2") == [(6, "1"), (7, None)]
        assert second.run(Level.ALL, f"{select} PER PARTITION LIMIT 1", 2) == [(6, "1")] * 3
    assert third.run(Level.ONE, "SELECT c, v FROM ks.repaired WHERE k = 0 LIMIT 1") == [(6, "1")]
    assert third.run(Level.ONE, "SELECT c, v FROM ks.left WHERE k = 0 LIMIT 1") == [(0, None)]

    before = first.metric("digest_mismatches")
    first.run(Level.ALL, "SELECT * FROM ks.repaired WHERE k = 0")
    assert first.metric("digest_mismatches") == before
    first.run(Level.ALL, "SELECT * FROM ks.left WHERE k = 0")
    assert first.metric("digest_mismatches") == before + 1


def test_a_read_stays_in_its_data_centre_when_it_can(members):
    first, second, west = members
    first.session.execute(
        "CREATE TABLE ks.near (k int PRIMARY KEY) WITH speculative_retry = 'NONE'"
    )
    with paused(west):
        for key in range(20):
            assert (first, second)[key % 2].run(
                Level.TWO, f"SELECT * FROM ks.near WHERE k = {key}"
            ) == []
        # A read that went there would have waited until the node was given up on.
        assert west.address in first.sees_up() & second.sees_up()


def test_a_drained_node_is_announced_down_and_quorum_goes_on(members):
    first, _, third = members
    first.session.execute("CREATE TABLE ks.drained (k int PRIMARY KEY)")
    listener = wire.Connection(first.address, 4).start()
    listener.call(wire.REGISTER, wire.short(1) + wire.string("STATUS_CHANGE")).body(wire.READY)

    def next_change():
        body = listener.receive().body(wire.EVENT)
        assert body.string() == "STATUS_CHANGE"
        return body.string(), socket.inet_ntoa(body.read(5)[1:]), body.integer()

    third.node.admin("drain")
    assert next_change() == ("DOWN", third.address, CQL_PORT)
    first.run(Level.QUORUM, "INSERT INTO ks.drained (k) VALUES (1)")
    third.node.stop()
    third.start()
    assert next_change() == ("UP", third.address, CQL_PORT)
    listener.close()
    assert third.run(Level.QUORUM, "SELECT k FROM ks.drained") == [(1,)]


def test_every_node_reports_one_schema_and_an_even_ring(members):
    create_keyspace(members[0], "single", {"east": 1})
    addresses = [member.address for member in members]

    def ask(member, *verb):
        return json.loads(manto("-h", member.address, *verb, "--json").stdout)

    (version,) = members[0].run(Level.ONE, "SELECT schema_version FROM system.local")[0]
    for member in members:
        line = next(
            line for line in member.node.admin("describecluster").stdout.splitlines()
            if str(version) in line
        )  # fmt: skip
        assert all(address in line for address in addresses)
        assert len(ask(member, "ring")["tokens"]) == 3 * 16
        owns = {node["address"]: node["owns"] for node in ask(member, "status", "single")["nodes"]}
        assert [owns[address] for address in addresses] == pytest.approx([0.5, 0.5, 0], abs=0.03)


def test_another_node_finishes_a_logged_batch_whose_coordinator_died(members):
    first, second, west = members
    create_keyspace(first, "home", {"east": 2})
    create_keyspace(first, "away", {"west": 1})
    for keyspace in "home", "away":
        first.session.execute(f"CREATE TABLE {keyspace}.t (k int PRIMARY KEY)")
    for member in first, second:
        member.node.stop()
        member.node.options += ["--write-request-timeout=1s"]
    restore(members)
    inserts = "INSERT INTO home.t (k) VALUES (1); INSERT INTO away.t (k) VALUES (1);"

    def is_logged():
        with pytest.raises(WriteTimeout) as raised:
            first.run(Level.ONE, f"BEGIN BATCH {inserts} APPLY BATCH")
        return raised.value.write_type == WriteType.BATCH

    # What was sent to the west dies with it, unread.
    with paused(west):
        wait_for(is_logged, "a batch to be logged")
        first.node.kill()
        west.node.kill()
    west.start()
    settle(members)
    wait_for(lambda: west.run(Level.ONE, "SELECT k FROM away.t") == [(1,)], "the replay")
    assert second.run(Level.ONE, "SELECT k FROM home.t") == [(1,)]
    # It stays in the log until a quorum of both partitions has it.
    restore(members)
    wait_for(lambda: any(m.metric("batches_replayed") for m in members), "the batch to be finished")
