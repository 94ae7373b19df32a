"""What the cluster's settings do, and who is let in on the port between nodes."""

import random
import socket
from contextlib import suppress

import pytest
from cassandra import ConsistencyLevel as Level

from harness import PATIENCE_SECONDS, manto, wait_for
from members import PATIENT, UNREPAIRED, Member, create_keyspace, restore, running_cluster, settle

pytestmark = pytest.mark.manto_only

STORAGE_PORT = 7000


def test_snitches_place_the_nodes_and_a_node_keeps_its_place(tmp_path_factory, tmp_path):
    properties = tmp_path / "cassandra-rackdc.properties"
    properties.write_text("# Where this node is.\ndc = north\nrack=r7\nprefer_local=true\n")
    from_file = ["--rackdc-properties", properties, "--endpoint-snitch"]
    options = [
        [*from_file, "GossipingPropertyFileSnitch", "--num-tokens=3"],
        [*from_file, "GossipingPropertyFileSnitch", "--rack=r8"],
        [*from_file, "org.apache.cassandra.locator.SimpleSnitch"],
        ["--endpoint-snitch=RackInferringSnitch"],
    ]
    with running_cluster(tmp_path_factory, options) as members:
        inferred = tuple(members[3].address.split(".")[1:3])
        places = [("north", "r7"), ("north", "r8"), ("datacenter1", "rack1"), inferred]
        expected = {
            member.address: (*place, tokens)
            for member, place, tokens in zip(members, places, (3, 16, 16, 16), strict=True)
        }
        for member in members:
            for table, address in ("peers", "peer"), ("peers_v2", "peer"), ("local", "rpc_address"):
                select = f"SELECT {address}, data_center, rack, tokens FROM system.{table}"
                found = {a: (dc, rack, len(t)) for a, dc, rack, t in member.run(Level.ONE, select)}
                is_local = table == "local"
                assert found == {
                    a: place for a, place in expected.items() if (a == member.address) == is_local
                }

        members[0].node.stop()
        properties.write_text("dc=south\nrack=r7\n")
        refused = manto(*members[0].node.serve_arguments(), check=False)
        assert refused.returncode == 1
        assert "north" in refused.stderr


@pytest.mark.parametrize(
    "partitioner", ["Murmur3Partitioner", "RandomPartitioner", "ByteOrderedPartitioner"]
)
def test_a_scan_pages_through_every_node_in_token_order(tmp_path_factory, partitioner):
    options = [["--partitioner", partitioner, *PATIENT]] * 3
    with running_cluster(tmp_path_factory, options, (2, 1, 3)) as members:
        first, second, third = members
        create_keyspace(first, "ks", 1)
        first.session.execute("CREATE TABLE ks.t (k blob PRIMARY KEY)")
        keys = [bytes([byte, 1]) for byte in range(0, 256, 2)]
        for key in keys:
            first.run(Level.ONE, f"INSERT INTO ks.t (k) VALUES (0x{key.hex()})")
        assert len({a for key in keys for a in first.replicas("ks.t", f"0x{key.hex()}")}) == 3

        token_of = first.node.connect().cluster.metadata.token_map.token_class.from_key
        keys.sort(key=token_of)
        rows = [(key,) for key in keys]
        assert second.run(Level.ONE, "SELECT k FROM ks.t", 7) == rows
        between = f"token(k) > token(0x{keys[20].hex()}) AND token(k) <= token(0x{keys[99].hex()})"
        assert third.run(Level.ONE, f"SELECT k FROM ks.t WHERE {between}", 7) == rows[21:100]

        third.node.stop()
        other = "RandomPartitioner" if partitioner[0] != "R" else "Murmur3Partitioner"
        refused = manto(*third.node.serve_arguments(), "--partitioner", other, check=False)
        assert (refused.returncode, "partitioner" in refused.stderr) == (1, True)


def test_hint_settings_decide_which_missed_writes_arrive(tmp_path_factory):
    limits = ["--hinted-handoff-enabled=false", "--max-hint-window=1ms", "--max-hints-size=1MiB"]
    options = [[*UNREPAIRED, limit] for limit in limits] + [UNREPAIRED]
    with running_cluster(tmp_path_factory, options) as members:
        disabled, forgetful, cramped, absent = members
        create_keyspace(absent, "ks", 4)
        absent.session.execute("CREATE TABLE ks.t (k text PRIMARY KEY, v text)")
        absent.node.stop()
        settle(members)

        def write(member, key, value=""):
            member.run(Level.THREE, f"INSERT INTO ks.t (k, v) VALUES ('{key}', '{value}')")

        write(disabled, "while disabled")
        disabled.node.admin("enablehandoff")
        write(disabled, "once enabled")
        write(forgetful, "past the window")
        write(cramped, "too large", "x" * 2_000_000)
        write(cramped, "small enough")
        for member in disabled, cramped:
            wait_for(lambda m=member: m.metric("hints_stored") > 0, "hints to be stored")
        assert cramped.metric("hints_dropped") == 1
        restore(members)
        wait_for(lambda: not any(member.metric("hint_bytes") for member in members), "handoff")
        arrived = absent.run(Level.ONE, "SELECT k FROM ks.t")
        assert sorted(arrived) == [("once enabled",), ("small enough",)]


def test_a_node_can_come_back_on_another_port(tmp_path_factory):
    with running_cluster(tmp_path_factory, [PATIENT] * 3) as members:
        first, _, moved = members
        create_keyspace(first, "ks", 3)
        first.session.execute("CREATE TABLE ks.t (k int PRIMARY KEY)")
        moved.node.stop()
        moved.node.options += ["--storage-port=7100"]
        restore(members)
        first.run(Level.ALL, "INSERT INTO ks.t (k) VALUES (1)")
        select = f"SELECT peer_port FROM system.peers_v2 WHERE peer = '{moved.address}'"
        assert first.run(Level.ONE, select) == [(7100,)]


def is_dropped(address, payload):
    with socket.create_connection((address, STORAGE_PORT), PATIENCE_SECONDS) as connection:
        with suppress(ConnectionError):
            connection.sendall(payload)
            return connection.recv(1) == b""
        return True


def test_garbage_and_strangers_are_dropped_and_logged(tmp_path_factory, new_node):
    with running_cluster(tmp_path_factory, [[], []]) as (first, second):
        noise = random.Random(1).randbytes
        payloads = [noise(100), bytes(100), b"MANTOnet" + bytes(100), b"MANTOnet" + noise(100_000)]
        for payload in payloads:
            assert is_dropped(first.address, payload)
        assert first.metric("internode_connections_refused") == len(payloads)
        assert first.node.log().count("dropped a connection from") == len(payloads)
        create_keyspace(first, "ks", 2)

        # Another cluster of the same name takes a member's address, so the founder calls on it.
        second.node.stop()
        stranger = new_node(start=False)
        stranger.address = second.address
        stranger = Member(stranger)
        stranger.start()
        wait_for(lambda: "belongs to another cluster" in stranger.node.log(), "the refusal")
        assert first.sees_up() == {first.address}
        assert stranger.sees_up() == {stranger.address}
        assert ("ks",) not in stranger.run(
            Level.ONE, "SELECT keyspace_name FROM system_schema.keyspaces"
        )
