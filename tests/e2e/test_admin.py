"""The admin verbs and the HTTP port behind them."""

import http.client
import json
import os
import re
import signal
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import (
    BINARY,
    CQL_PORT,
    HTTP_PORT,
    PATIENCE_SECONDS,
    SANITIZER_REPORT,
    connect,
    manto,
    reserve_address,
    wait_for,
)

pytestmark = pytest.mark.manto_only


def ask(address, *arguments):
    return json.loads(manto("-h", address, *arguments, "--json").stdout)


def request(address, method, path, body=None, **headers):
    connection = http.client.HTTPConnection(address, HTTP_PORT, timeout=PATIENCE_SECONDS)
    try:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def is_listening(address, port):
    with socket.socket() as probe:
        return probe.connect_ex((address, port)) == 0


def test_flush_and_compact_act_on_the_tables_named(cql, table, host, shards):
    name, other = table("k int PRIMARY KEY"), table("k int PRIMARY KEY")
    cql.execute(f"INSERT INTO {other} (k) VALUES (0)")
    for _ in range(2):
        for key in range(50):
            cql.execute(f"INSERT INTO {name} (k) VALUES ({key})")
        (flushed,) = ask(host, "flush", *name.split("."))["tables"]
    assert (flushed["file_count"], flushed["memtable_bytes"]) == (2 * shards, 0)
    (compacted,) = ask(host, "compact", *name.split("."))["tables"]
    assert (compacted["file_count"], compacted["partitions"]) == (shards, 50)
    report = manto("compactionstats", "-h", host).stdout
    assert re.search(r"^pending tasks: \d+$(?s:.*)^compactions completed: [1-9]", report, re.M)
    assert "SSTable count: 0" in manto("tablestats", *other.split("."), "-h", host).stdout
    assert cql.execute(f"SELECT count(*) FROM {name}").one().count == 50


def test_reports_agree_with_the_system_tables(cql, node):
    local = cql.execute("SELECT * FROM system.local").one()
    row = rf"^UN  {node.address} .* 16 +100.0% +{local.host_id}  rack1$"
    assert re.search(row, node.admin("status").stdout, re.MULTILINE)
    assert re.search(rf"^ID +: {local.host_id}$", node.admin("info").stdout, re.MULTILINE)
    assert f"{local.schema_version}: [{node.address}]" in node.admin("describecluster").stdout
    lines = node.admin("ring").stdout.splitlines()
    tokens = [line.split()[-1] for line in lines if line.startswith(node.address)]
    assert tokens == sorted(local.tokens, key=int)


def test_getendpoints_reads_compound_keys(cql, table, node):
    name = table("a int, b text, PRIMARY KEY ((a, b))")
    cql.execute(f"INSERT INTO {name} (a, b) VALUES (-1, 'x:y &é')")
    token = cql.execute(f"SELECT token(a, b) FROM {name}").one()[0]
    result = node.admin("getendpoints", "--json", "--", *name.split("."), r"-1:x\:y &é")
    assert json.loads(result.stdout) == {"token": str(token), "endpoints": [node.address]}
    assert "has 2 parts" in node.admin("getendpoints", *name.split("."), "1", check=False).stderr


def test_mistakes_are_explained(node, keyspace, new_node):
    for arguments, status, complaint in [
        (["flush", "nowhere"], 1, "Keyspace [nowhere] does not exist"),
        (["compact", keyspace, "none"], 1, f"Table [{keyspace}.none] does not exist"),
        (["info", "extra"], 2, "too many arguments"),
        (["getendpoints", keyspace], 2, "too few arguments"),
        (["status", "--port", "65536"], 2, "is not a port"),
        (["snapshot", "-cf", "t"], 1, "--table is for one table of one keyspace"),
        (["toppartitions", keyspace, "none", "soon"], 1, "must be a whole number"),
        (["status", "--frobnicate"], 2, "cannot use --frobnicate"),
        (["-h", new_node(start=False).address, "status"], 1, "is a node running there?"),
    ]:
        result = node.admin(*arguments, check=False)
        assert (result.returncode, result.stdout) == (status, "")
        assert complaint in result.stderr


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (b"", "hung up without an answer"),
        (b"SSH-2.0\r\n", "does not speak HTTP"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}", "was cut short"),
        (b"HTTP/1.1 200 OK\r\n\r\n<html>", "(HTTP 200) is not Manto's"),
        (b"HTTP/1.1 502 Bad Gateway\r\n\r\n<html>", "(HTTP 502) is not Manto's"),
    ],
)
def test_a_verb_fails_unless_a_node_answers_in_full(answer, complaint):
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        server.settimeout(PATIENCE_SECONDS)
        run = pool.submit(manto, "flush", "--port", server.getsockname()[1], check=False)
        with server.accept()[0] as client:
            client.recv(4096)
            client.sendall(answer)
        assert run.result().returncode == 1 and complaint in run.result().stderr


def test_output_that_cannot_be_written_is_a_failure(host):
    for arguments in (["status"], ["cql", "-e", "SELECT key FROM system.local"]):
        with open("/dev/full", "w") as full:
            result = subprocess.run(
                [BINARY, *arguments, "-h", host],
                stdout=full,
                stderr=subprocess.PIPE,
                timeout=PATIENCE_SECONDS,
            )
        assert result.returncode == 1 and b"cannot write the output" in result.stderr


def test_the_http_port_turns_web_pages_and_bad_requests_away(host):
    own = f"http://{host}:{HTTP_PORT}"
    assert request(host, "GET", "/health")[0] == 200
    assert request(host, "GET", "/health", Host="localhost:8181")[0] == 200
    assert request(host, "GET", "/health", Origin=own)[0] == 200
    assert request(host, "GET", "/health", Host="pages.example:8181")[0] == 403
    assert request(host, "POST", "/admin/flush", Origin="http://pages.example")[0] == 403
    assert request(host, "POST", "/admin/flush", Origin="null")[0] == 403
    assert request(host, "GET", "/admin/flush")[0] == 405
    assert request(host, "HEAD", "/admin/flush")[0] == 405
    assert request(host, "GET", "/nothing")[0] == 404
    assert request(host, "POST", "/admin/flush", **{"Content-Length": "70000"})[0] == 413
    assert request(host, "POST", "/admin/flush", iter([b"x" * 40000] * 2))[0] == 413
    assert re.search(r"^manto_fiber_stacks [1-9]", request(host, "GET", "/metrics")[1], re.M)


def test_a_query_that_is_not_understood_changes_nothing(node, keyspace, table):
    table("k int PRIMARY KEY")
    node.admin("snapshot", "-sf", "-sf", "-t", "precious", keyspace)
    clear = f"/admin/clearsnapshot?keyspaces={keyspace}&"
    for query, complaint in [
        ("all=False", "all must be true or false"),
        ("all=true&older_than=7d", "takes no 'older_than'"),
        ("all=true&older-than", "older-than needs a value"),
    ]:
        status, text = request(node.address, "POST", clear + query)
        assert status == 400 and complaint in text
    assert "precious" in node.admin("listsnapshots").stdout
    assert request(node.address, "POST", clear + "all=false&tag=precious&")[0] == 200
    assert "precious" not in node.admin("listsnapshots").stdout


def test_drain_flushes_and_stops_serving(new_node):
    node = new_node()
    manto(
        *("-h", node.address, "cql", "-e"),
        "CREATE KEYSPACE ks WITH replication = "
        "{'class': 'SimpleStrategy', 'replication_factor': 1};"
        "CREATE TABLE ks.t (k int PRIMARY KEY); INSERT INTO ks.t (k) VALUES (1)",
    )
    node.admin("drain")
    node.admin("drain")
    assert ask(node.address, "info")["mode"] == "drained"
    assert ask(node.address, "tablestats", "ks")["tables"][0]["file_count"] == 1
    assert request(node.address, "GET", "/health")[0] == 503
    assert not is_listening(node.address, CQL_PORT)


def test_a_node_with_seeds_waits_for_init_and_can_be_stopped_meanwhile(new_node):
    node = new_node(start=False)
    node.options += ["--seeds", f"{node.address},{new_node(start=False).address}"]
    for stop_early in (True, False):
        node.start(wait=False)
        wait_for(lambda: is_listening(node.address, HTTP_PORT), "the HTTP port")
        assert "still joining" in node.admin("status", check=False).stderr
        if stop_early:
            node.stop()
    node.admin("init")
    node.wait_until_ready()
    assert node.admin("init", check=False).returncode == 1


@pytest.fixture
def local_cluster(tmp_path):
    """The addresses and process ids of `manto cluster --nodes east:2,west:1`."""
    # Claims are for single addresses in one /16, so each stands for a run of them outside it.
    claimed, claim = reserve_address()
    high, low = map(int, claimed.split(".")[2:])
    addresses = [f"127.{128 + high % 128}.{low}.{high // 128 * 100 + n}" for n in (1, 2, 3)]
    place = ["--data", tmp_path / "cluster", "--listen", addresses[0]]
    command = [BINARY, "cluster", "--nodes", "east:2,west:1", "--memory", "128M", *place]
    with claim, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = [process.stdout.readline() for _ in range(4)]
            assert "The cluster is ready" in lines[3]
            yield addresses, [int(re.search(r"process (\d+)", line)[1]) for line in lines[:3]]
        finally:
            process.send_signal(signal.SIGINT)
            status = process.wait(PATIENCE_SECONDS)
    for log in tmp_path.glob("cluster/*.log"):
        assert not SANITIZER_REPORT.search(log.read_text()), log.read_text()
    assert status == 0
    assert not any(is_listening(address, CQL_PORT) for address in addresses)


def test_a_local_cluster_reports_its_nodes_and_outlives_one(local_cluster):
    addresses, processes = local_cluster
    session = connect(addresses[0])
    session.execute(
        "CREATE KEYSPACE ks WITH replication = "
        "{'class': 'NetworkTopologyStrategy', 'east': 1, 'west': 1}"
    )
    session.execute("CREATE TABLE ks.t (k int PRIMARY KEY)")
    for key in range(5):
        replicas = session.cluster.metadata.get_replicas("ks", struct.pack(">i", key))
        endpoints = manto("-h", addresses[1], "getendpoints", "ks", "t", key).stdout.split()
        assert sorted(endpoints) == sorted(replica.address for replica in replicas)
    session.cluster.shutdown()

    nodes = ask(addresses[0], "status", "ks")["nodes"]
    assert [node["address"] for node in nodes] == addresses
    assert [node["datacenter"] for node in nodes] == ["east", "east", "west"]
    assert nodes[0]["owns"] + nodes[1]["owns"] == pytest.approx(1, abs=1e-5)
    assert nodes[2]["owns"] == pytest.approx(1)

    os.kill(processes[2], signal.SIGTERM)
    down = f"DN  {addresses[2]}"
    wait_for(lambda: down in manto("-h", addresses[0], "status").stdout, "the node to be down")


def test_a_local_cluster_says_why_a_node_did_not_start(new_node):
    node = new_node(start=False)
    result = manto("cluster", "--data", node.data, "--listen", node.address, "--auth", check=False)
    assert result.returncode == 1
    assert "MANTO_SUPERUSER_PASSWORD" in result.stderr
    assert "is not N or DC:N" in manto("cluster", "--nodes", "east:", check=False).stderr
