"""Neither bursts, stalled clients, many clients nor large partitions take a node past --memory."""

import random
import re
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from cassandra import ConsistencyLevel
from data_client import Endpoint

import wire
from harness import BINARY, PATIENCE_SECONDS, manto, wait_for
from members import UNREPAIRED, Member, paused, settle

pytestmark = pytest.mark.manto_only

MEMORY_MIB = 128
ROWS = 500
# AddressSanitizer would otherwise hold on to what is freed.
FRUGAL = {"ASAN_OPTIONS": "quarantine_size_mb=1"}


def peak_mib(node):
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) / 1024


def count_answers(connection, requests, expected_rows):
    """Each request gets those rows, or Overloaded."""
    answered = 0
    for _ in range(requests):
        response = connection.receive()
        if response.opcode == wire.ERROR:
            response.error(wire.OVERLOADED)
        else:
            assert response.rows()[1] == expected_rows
            answered += 1
    return answered


@pytest.mark.parametrize("where", ["", "WHERE k = 1"])
def test_large_reads_take_turns(new_node, where):
    node = new_node(memory=f"{MEMORY_MIB}M", environment=FRUGAL)
    value = random.Random(1).randbytes(2000)
    with closing(wire.Connection(node.address, 4).start()) as connection:
        for text in (
            "CREATE KEYSPACE ks WITH replication = "
            "{'class': 'SimpleStrategy', 'replication_factor': 1}",
            "CREATE TABLE ks.t (k int, c int, v blob, PRIMARY KEY (k, c))",
            f"UPDATE ks.t SET v = 0x{value.hex()} WHERE k = 1 AND c IN {tuple(range(ROWS))}",
        ):
            connection.query(text).body(wire.RESULT)
        node.flush("ks")
        before = peak_mib(node)

        select = wire.sized(f"SELECT v FROM ks.t {where}") + connection.parameters()
        streams = range(100)
        connection.socket.sendall(
            b"".join(connection.envelope(wire.QUERY, select, stream) for stream in streams)
        )
        assert count_answers(connection, len(streams), [[value]] * ROWS) > 0
    assert peak_mib(node) - before < MEMORY_MIB


def test_commands_on_large_documents_take_turns(new_node):
    node = new_node(memory=f"{MEMORY_MIB}M", environment=FRUGAL)
    with Endpoint(node.address) as root:
        collection = root.new_keyspace().new_collection(indexing={"deny": ["text"]})
        for number in range(8):
            collection.insert([{"_id": number, "n": 0, "text": "t" * 500_000}])
        node.flush()
        before = peak_mib(node)

        def work(number):
            """How many it changed. Each command gets its answer, or is told to retry."""
            with Endpoint(node.address, collection.path) as own:
                page = own.send("find", projection={"text": 0})
                change = own.send(
                    "updateOne", filter={"_id": number % 8}, update={"$inc": {"n": 1}}
                )
            for error in page.get("errors", []) + change.get("errors", []):
                assert "retry it later" in error["message"]
            assert "errors" in page or len(page["data"]["documents"]) == 8
            return change.get("status", {}).get("modifiedCount", 0)

        with ThreadPoolExecutor(48) as pool:
            changed = sum(pool.map(work, range(48)))
        assert (
            sum(document["n"] for document in collection.find(projection={"n": 1})) == changed > 0
        )
    assert peak_mib(node) - before < MEMORY_MIB / 2


def bench(node, rows, value_bytes, *arguments):
    manto("bench", "--host", node.address, "--rows", rows, "--value-bytes", value_bytes, *arguments)


def queries(connection, text, count):
    body = wire.sized(text) + connection.parameters()
    return b"".join(connection.envelope(wire.QUERY, body, stream) for stream in range(count))


def test_a_partition_of_three_times_the_memory(new_node):
    node = new_node(memory="64M", shards=1, environment=FRUGAL)
    before = peak_mib(node)
    size = (24_000, 8192)
    bench(node, *size, "load-wide", "wide-down")
    node.flush()
    node.compact()
    bench(node, *size, "wide-up")
    assert peak_mib(node) - before < 64


def test_large_rows_from_another_shard_take_turns(new_node):
    node = new_node(memory=f"{MEMORY_MIB}M", shards=2, environment=FRUGAL)
    before = peak_mib(node)
    bench(node, 8, 400_000, "load")
    with closing(wire.Connection(node.address, 4).start()) as connection:
        select = connection.prepare("SELECT v FROM bench.kv WHERE k = ?")
        bodies = [connection.execute_body(select, key.to_bytes(8, "big")) for key in range(8)]
        connection.socket.sendall(
            b"".join(connection.envelope(wire.EXECUTE, bodies[n % 8], n) for n in range(600))
        )
        responses = [connection.receive().opcode for _ in range(600)]
    assert wire.RESULT in responses
    assert peak_mib(node) - before < MEMORY_MIB


def test_large_rows_from_other_nodes_take_turns(new_node):
    options = {"memory": f"{MEMORY_MIB}M", "shards": 1, "environment": FRUGAL}
    patient = [*UNREPAIRED, "--phi-convict-threshold=16"]
    nodes = [new_node(*patient, **options)]
    nodes.append(new_node(*patient, "--seeds", nodes[0].address, **options))
    members = [Member(node) for node in nodes]
    settle(members)

    def run_or_refused():
        return members[0].metric("native_requests") + members[0].metric("native_overloads")

    value = random.Random(1).randbytes(400_000)
    with closing(wire.Connection(nodes[0].address, 4).start()) as connection:
        everywhere = wire.short(ConsistencyLevel.ALL) + bytes(1)
        for text in (
            "CREATE KEYSPACE ks WITH replication = "
            "{'class': 'SimpleStrategy', 'replication_factor': 2}",
            "CREATE TABLE ks.t (k int PRIMARY KEY, v blob)",
            f"INSERT INTO ks.t (k, v) VALUES (1, 0x{value.hex()})",
        ):
            connection.call(wire.QUERY, wire.sized(text) + everywhere).body(wire.RESULT)
        before = [peak_mib(node) for node in nodes]
        select = wire.sized("SELECT v FROM ks.t WHERE k = 1") + everywhere
        earlier = run_or_refused()
        with paused(members[1]):
            connection.socket.sendall(
                b"".join(connection.envelope(wire.QUERY, select, n) for n in range(500))
            )
            wait_for(lambda: run_or_refused() >= earlier + 500, "the reads to be taken")
        assert count_answers(connection, 500, [[value]]) > 0
    assert max(peak_mib(node) - peak for node, peak in zip(nodes, before, strict=True)) < 64


def test_clients_that_never_read(new_node):
    node = new_node(memory="64M", shards=1, environment=FRUGAL)
    before = peak_mib(node)
    bench(node, 1, 100_000, "load")
    select = "SELECT v FROM bench.kv WHERE k = 0"
    with ExitStack() as stack:
        deaf = [stack.enter_context(closing(wire.Connection(node.address, 4))) for _ in range(200)]
        for connection in deaf:
            connection.start()
        for connection in deaf:
            connection.socket.sendall(queries(connection, select, 99))
        reader = stack.enter_context(closing(wire.Connection(node.address, 4).start()))
        wait_for(lambda: reader.query(select).opcode == wire.RESULT, "a read to be served")
    assert peak_mib(node) - before < 64


def test_ten_thousand_connections_by_default(new_node):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most_files < 16384:
        pytest.skip(f"this machine allows a process only {most_files} open files")
    node = new_node(memory=f"{MEMORY_MIB}M", environment=FRUGAL)
    before = peak_mib(node)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as stack:
        crowd = [
            stack.enter_context(closing(wire.Connection(node.address, 4))) for _ in range(10_000)
        ]
        startup = crowd[0].envelope(wire.STARTUP, wire.string_map({"CQL_VERSION": "3.0.0"}), 1)
        for connection in crowd:
            connection.socket.sendall(startup + queries(connection, "USE system", 1))
        for connection in crowd:
            connection.receive().body(wire.READY)
            if (response := connection.receive()).opcode != wire.RESULT:
                response.error(wire.OVERLOADED)
        assert crowd[-1].query("SELECT key FROM system.local").rows()[1] == [[b"local"]]
    assert peak_mib(node) - before < MEMORY_MIB / 2


def test_more_connections_than_open_files_allow_are_refused(tmp_path):
    command = [BINARY, "serve", "--data", tmp_path, "--native-transport-max-concurrent-connections"]
    limited = ["prlimit", "--nofile=1000", *command, "800"]
    result = subprocess.run(limited, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert result.returncode == 2
    assert "at most 750, 3/4 of the hard limit of 1000 open files" in result.stderr
