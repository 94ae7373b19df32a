"""Real nodes forming a cluster, as a driver sees them."""

import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from cassandra.protocol import ConfigurationException

from harness import manto, wait_for

pytestmark = pytest.mark.manto_only

SIMPLE = "{{'class': 'SimpleStrategy', 'replication_factor': {}}}"


def start_cluster(new_node, *options_of_each):
    first = new_node(*options_of_each[0])
    others = [
        new_node("--seeds", first.address, *options, shards=1, start=False).start(wait=False)
        for options in options_of_each[1:]
    ]
    for node in others:
        node.wait_until_ready()
    return [first, *others]


def refusal(node):
    result = manto(*node.serve_arguments(), check=False)
    assert result.returncode != 0
    return result.stderr


@pytest.mark.parametrize(
    "partitioner", ["Murmur3Partitioner", "RandomPartitioner", "ByteOrderedPartitioner"]
)
def test_the_driver_computes_the_same_replicas(new_node, partitioner):
    places = [("east", "a"), ("east", "a"), ("east", "b"), ("west", "a")]
    nodes = start_cluster(
        new_node,
        *(["--dc", dc, "--rack", rack, "--partitioner", partitioner] for dc, rack in places),
    )
    session = nodes[0].connect()
    metadata = session.cluster.metadata
    assert {host.address: (host.datacenter, host.rack) for host in metadata.all_hosts()} == {
        node.address: place for node, place in zip(nodes, places, strict=True)
    }
    strategies = {
        "simple": SIMPLE.format(2),
        "spread": "{'class': 'NetworkTopologyStrategy', 'east': 2, 'west': 1}",
    }
    for keyspace, replication in strategies.items():
        session.execute(f"CREATE KEYSPACE {keyspace} WITH replication = {replication}")
        session.execute(f"CREATE TABLE {keyspace}.t (k blob PRIMARY KEY)")
        for key in (bytes([first, 7]) for first in range(3, 256, 80)):
            endpoints = nodes[-1].admin("getendpoints", keyspace, "t", f"0x{key.hex()}").stdout
            replicas = metadata.get_replicas(keyspace, key)
            assert sorted(endpoints.split()) == sorted(host.address for host in replicas)


@pytest.mark.threads
def test_racing_creates_make_one_table_and_lose_no_row(new_node):
    nodes = start_cluster(new_node, [], [], [])
    session = nodes[0].connect(schema_metadata_enabled=False)
    hosts = session.cluster.metadata.all_hosts()
    session.execute(f"CREATE KEYSPACE ks WITH replication = {SIMPLE.format(1)}")

    def create_and_write(client):
        create = "CREATE TABLE IF NOT EXISTS ks.t (k int PRIMARY KEY)"
        session.execute(create, host=hosts[client % 3])
        session.execute(f"INSERT INTO ks.t (k) VALUES ({client})", host=hosts[client // 10])

    with ThreadPoolExecutor(30) as pool:
        list(pool.map(create_and_write, range(30)))
    query = "SELECT id FROM system_schema.tables WHERE keyspace_name = 'ks'"
    assert len({session.execute(query, host=host).one() for host in hosts}) == 1
    assert sorted(row.k for row in session.execute("SELECT k FROM ks.t")) == list(range(30))


def test_a_driver_follows_joins_failures_and_schema_changes(new_node):
    first = new_node()
    metadata = first.connect(topology_event_refresh_window=0).cluster.metadata
    second = new_node("--seeds", first.address)
    third = new_node("--seeds", second.address)
    wait_for(lambda: len(metadata.all_hosts()) == 3, "the driver to hear of the new nodes")
    third.kill()
    wait_for(lambda: "DN" in first.admin("status").stdout, "the failure to be detected")
    second.connect().execute(f"CREATE KEYSPACE ks WITH replication = {SIMPLE.format(3)}")
    wait_for(lambda: "ks" in metadata.keyspaces, "the driver to hear of the keyspace")
    cluster = third.start().connect().cluster
    assert "ks" in cluster.metadata.keyspaces
    assert cluster.control_connection.wait_for_schema_agreement()
    assert "DN" not in first.admin("status").stdout


def test_a_fleet_with_one_configuration_waits_for_init(new_node):
    nodes = [new_node(start=False) for _ in range(2)]
    for node in nodes:
        node.options = ["--seeds", ",".join(seed.address for seed in nodes)]
        node.start(wait=False)
    wait_for(lambda: nodes[1].admin("init", check=False).returncode == 0, "init to be taken")
    nodes[0].wait_until_ready()
    hosts = nodes[0].connect().cluster.metadata.all_hosts()
    assert {host.address for host in hosts} == {node.address for node in nodes}
    assert "already in a cluster" in nodes[0].admin("init", check=False).stderr


def test_what_does_not_fit_is_refused(new_node):
    first, second = start_cluster(new_node, [], [])
    session = first.connect()
    session.execute(f"CREATE KEYSPACE ks WITH replication = {SIMPLE.format(2)}")
    session.execute("CREATE TABLE ks.t (k int PRIMARY KEY)")
    session.execute("INSERT INTO ks.t (k) VALUES (1)")

    def stranger(*options):
        return new_node("--seeds", second.address, *options, start=False)

    assert "cluster's name" in refusal(stranger("--cluster-name", "Other"))
    assert "cluster's partitioner" in refusal(stranger("--partitioner", "RandomPartitioner"))
    assert "only a dead node" in refusal(stranger("--replace", first.address))
    assert "no member has" in refusal(stranger("--replace", "127.0.0.1:1"))
    with pytest.raises(ConfigurationException, match="only copy"):
        session.execute(f"ALTER KEYSPACE ks WITH replication = {SIMPLE.format(0)}")

    with socket.create_connection((first.address, 7000)) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\n\r\n")
        wait_for(lambda: "does not speak the protocol" in first.log(), "the garbage to be logged")

    stranger().start()
    assert len(list(session.execute("SELECT peer FROM system.peers_v2"))) == 2


def test_data_without_its_metadata_log_is_left_alone(new_node):
    node = new_node()
    session = node.connect(schema_metadata_enabled=False)
    session.execute(f"CREATE KEYSPACE ks WITH replication = {SIMPLE.format(1)}")
    session.execute("CREATE TABLE ks.t (k int PRIMARY KEY)")
    session.execute("INSERT INTO ks.t (k) VALUES (1)")
    node.stop()
    log = node.data / "metadata/metadata.log"
    contents = log.read_bytes()
    log.unlink()
    assert "metadata.log is missing" in refusal(node)
    log.write_bytes(contents[:100] + bytes([contents[100] ^ 1]) + contents[101:])
    assert "metadata.log is damaged at byte" in refusal(node)
    log.write_bytes(contents)
    assert list(node.start().connect().execute("SELECT k FROM ks.t")) == [(1,)]


def test_a_data_directory_can_move_but_not_run_twice(new_node):
    first, original = start_cluster(new_node, [], [])

    def members():
        nodes = json.loads(first.admin("status", "--json").stdout)["nodes"]
        return {node["address"] for node in nodes if node["up"]}

    original.stop()
    copy = new_node(shards=original.shards, start=False)
    shutil.copytree(original.data, copy.data)
    original.start()
    assert f"{original.address}:7000 runs from a copy" in refusal(copy)
    assert members() == {first.address, original.address}

    original.stop()
    copy.start().restart()
    wait_for(lambda: members() == {first.address, copy.address}, "the new address to be known")
    original.start(wait=False)
    wait_for(lambda: f"{copy.address}:7000 runs from a copy" in original.log(), "the original")
    assert "an old copy" in original.log()
    # It exits if it finds out while it is still starting.
    wait_for(lambda: "removed from" in original.log() or "serves nothing" in original.log(), "it")
    process, original.process = original.process, None
    process.kill()
    process.wait()
    assert members() == {first.address, copy.address}
    assert "an old copy" not in copy.log()
