"""TLS on the three ports, with certificates made here."""

import http.client
import json
import os
import socket
import ssl
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from cassandra import ConsistencyLevel
from cassandra.cluster import NoHostAvailable
from cassandra.query import SimpleStatement
from certificates import Authority

from harness import CQL_PORT, HTTP_PORT, PATIENCE_SECONDS, Node, manto, wait_for

pytestmark = pytest.mark.manto_only

STORAGE_PORT = 7000
PASSWORD = "open sesame"
RELEASE = "SELECT release_version FROM system.local"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("stranger"))


@pytest.fixture(scope="module")
def server(tmp_path_factory, authority):
    """Set up as a cassandra.yaml would, with an encrypted key beside its certificate."""
    directory = tmp_path_factory.mktemp("server")
    node = Node(directory, "--config", directory / "manto.yaml")
    issued = authority.issue(node.address, password=PASSWORD)
    both = "\ufeff" + issued.key.read_text() + issued.certificate.read_text()
    (directory / "both.pem").write_text(both, newline="\r\n")
    (directory / "manto.yaml").write_text(
        "client_encryption_options:\n  enabled: true\n"
        f"  keystore: {directory}/both.pem\n  keystore_password: {PASSWORD}\n"
    )
    try:
        yield node.start()
    finally:
        node.close()


def trusting(authority):
    return ["--tls-ca", authority.certificate]


def https_get(node, context, path, headers=None):
    client = http.client.HTTPSConnection(node.address, HTTP_PORT, context=context)
    try:
        client.request("GET", path, headers=headers or {})
        response = client.getresponse()
        return response.status, response.read()
    finally:
        client.close()


def certificate_shown(node, port, context):
    with (
        socket.create_connection((node.address, port)) as plain,
        context.wrap_socket(plain, server_hostname=node.address) as secure,
    ):
        return secure.getpeercert(binary_form=True)


@pytest.mark.parametrize("version", ["TLSv1_2", "TLSv1_3"])
def test_a_driver_writes_and_reads(server, authority, version):
    context = authority.context()
    context.maximum_version = ssl.TLSVersion[version]
    session = server.connect(ssl_context=context, compression=False)
    session.execute(
        "CREATE KEYSPACE IF NOT EXISTS ks WITH replication = "
        "{'class': 'SimpleStrategy', 'replication_factor': 1}"
    )
    session.execute("CREATE TABLE IF NOT EXISTS ks.t (k int PRIMARY KEY, v blob)")
    values = [os.urandom(size) for size in (0, 1, 16383, 16384, 16385, 5_000_000, *range(100))]
    insert = session.prepare("INSERT INTO ks.t (k, v) VALUES (?, ?)")
    select = session.prepare("SELECT v FROM ks.t WHERE k = ?")
    for write in [session.execute_async(insert, pair) for pair in enumerate(values)]:
        write.result()
    reads = [session.execute_async(select, [key]) for key in range(len(values))]
    assert [read.result().one().v for read in reads] == values

    clients = list(session.execute("SELECT * FROM system_views.clients"))
    ready = [client for client in clients if client.connection_stage == "ready"]
    assert all(client.ssl_enabled and "TLS_" in client.ssl_cipher_suite for client in ready)
    assert version.replace("_", ".") in {client.ssl_protocol for client in ready}
    settings = dict(session.execute("SELECT name, value FROM system_views.settings"))
    assert settings["client_encryption_options.keystore_password"] == "<REDACTED>"
    assert PASSWORD not in server.log()


def test_cqlsh(server, authority):
    result = subprocess.run(
        [Path(sys.executable).with_name("cqlsh"), "--ssl", server.address, "-e", RELEASE],
        env=os.environ | {"SSL_CERTFILE": str(authority.certificate)},
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert "(1 rows)" in result.stdout, result.stderr


def test_https(server, authority):
    client = http.client.HTTPSConnection(server.address, HTTP_PORT, context=authority.context())
    for path in ("/health", "/metrics", "/admin/status"):
        client.request("GET", path)
        response = client.getresponse()
        body = response.read()
        assert response.status == 200
    client.close()
    assert server.address in json.dumps(json.loads(body))

    def status_from(origin):
        return https_get(server, authority.context(), "/health", {"Origin": origin})[0]

    assert status_from(f"https://{server.address}:{HTTP_PORT}") == 200
    assert status_from(f"http://{server.address}:{HTTP_PORT}") == 403


def test_large_bodies_pass_both_ways_over_https(server, authority, tmp_path):
    tool = ["-h", server.address, *trusting(authority)]
    size = ["--keyspace", "large", "--rows", 4, "--value-bytes", 1_500_000]
    manto("bench", *tool, *size, "load")
    manto("backup", *tool, "--only", "large", tmp_path)
    manto("cql", *tool, "-e", "DROP KEYSPACE large")
    manto("restore", *tool, tmp_path)
    manto("bench", *tool, *size, "verify")


def test_clients_that_vanish_or_linger_do_not_trouble_a_stop(new_node, authority):
    node = new_node(start=False, shards=1)
    node.options = authority.issue(node.address).options("client-tls")
    node.start()

    def open_to(port):
        plain = socket.create_connection((node.address, port), PATIENCE_SECONDS)
        return authority.context().wrap_socket(plain, server_hostname=node.address)

    for port, request in [
        (CQL_PORT, b"\4\0\0\0\5\0\0\0\0"),
        (HTTP_PORT, b"GET /metrics HTTP/1.1\r\n\r\n"),
    ]:
        with open_to(port) as reset:
            reset.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            reset.sendall(request * 100)
    wait_for(
        lambda: (
            b"\nmanto_native_connections 0\n" in https_get(node, authority.context(), "/metrics")[1]
        ),
        "the connection to end",
    )
    with open_to(HTTP_PORT) as idle:
        idle.sendall(b"GET /health HTTP/1.1\r\n\r\n")
        assert idle.recv(12) == b"HTTP/1.1 200"
        node.stop()
        assert idle.makefile("rb").read().endswith(b"}\n")


def test_clients_without_tls_are_told_so(server):
    with pytest.raises(NoHostAvailable, match="needs TLS"):
        server.connect()
    assert "needs TLS" in manto("cql", "-h", server.address, "-e", RELEASE, check=False).stderr
    assert "needs TLS" in server.admin("status", check=False).stderr
    assert "it does not use TLS" in server.log()


@pytest.mark.parametrize(
    "tool", [["status"], ["cql", "-e", RELEASE], ["bench", "--rows", 500, "load"]]
)
def test_the_tools_verify_the_server(server, authority, stranger, tool):
    manto(*trusting(authority), "-h", server.address, *tool)
    manto(*tool, "-h", server.address, "--tls-no-verify")
    for options in (["--tls"], trusting(stranger)):
        refused = manto(*tool, "-h", server.address, *options, check=False)
        assert refused.returncode == 1
        assert "unable to get local issuer certificate" in refused.stderr


def test_the_tools_check_the_name_that_they_were_given(new_node, authority):
    node = new_node(*authority.issue("localhost").options("client-tls"), start=False)
    with socket.socket() as one, socket.socket() as two, socket.socket() as three:
        for probe in (one, two, three):
            probe.bind(("127.0.0.1", 0))
        port, storage, native = (probe.getsockname()[1] for probe in (one, two, three))
    node.options += ["--listen=127.0.0.1", f"--http-port={port}"]
    node.options += [f"--storage-port={storage}", f"--native-transport-port={native}"]
    node.start(wait=False)
    wait_for(lambda: node.check() or "is ready" in node.log(), "the node")
    manto("info", "-h", f"localhost:{port}", *trusting(authority))
    refused = manto("info", "-h", f"127.0.0.1:{port}", *trusting(authority), check=False)
    assert "IP address mismatch" in refused.stderr


def test_client_certificates(new_node, authority, stranger):
    node = new_node("--client-tls-require-cert", start=False)
    own = [*authority.issue(node.address).options("client-tls"), "--client-tls-ca"]
    node.options += map(str, [*own, authority.certificate])
    node.start()
    good = authority.issue(usage="clientAuth")
    assert node.connect(ssl_context=authority.context(good)).execute(RELEASE).one()
    assert https_get(node, authority.context(good), "/health")[0] == 200
    node.admin("status", *trusting(authority), *good.options("tls"))
    for bad in (None, stranger.issue(), authority.issue(days=-1)):
        with pytest.raises(NoHostAvailable):
            node.connect(ssl_context=authority.context(bad))
        with pytest.raises(OSError):  # noqa: PT011 - an alert or a reset, as the race goes
            https_get(node, authority.context(bad), "/health")
    refused = manto("cql", "-h", node.address, *trusting(authority), "-e", RELEASE, check=False)
    assert "certificate required" in refused.stderr


def test_reloading(new_node, authority, stranger):
    node = new_node("--client-tls-optional", start=False)
    files, second, third = (authority.issue(node.address) for _ in range(3))
    node.options += map(str, files.options("client-tls"))
    node.options += map(str, files.options("internode-tls"))
    node.options += ["--internode-tls-ca", str(authority.certificate)]
    node.start()
    session = node.connect(ssl_context=authority.context())
    assert node.connect().execute(RELEASE).one()

    def shown(ports=(CQL_PORT, HTTP_PORT, STORAGE_PORT)):
        return {certificate_shown(node, port, authority.context(third)) for port in ports}

    assert shown() == {files.der()}
    files.become(second)
    node.admin("reloadssl")
    assert shown() == {second.der()}

    def refusal():
        result = node.admin("reloadssl", check=False)
        assert result.returncode != 0
        return result.stderr

    files.certificate.write_bytes(third.certificate.read_bytes())
    assert "does not belong to the certificate" in refusal()
    files.certificate.write_bytes(third.certificate.read_bytes()[:200])
    assert f"cannot read a PEM certificate from {files.certificate}" in refusal()
    files.become(authority.issue(node.address, days=-1))
    assert "has expired" in refusal()
    assert "keeping the TLS files as they were" in node.log()
    assert shown() == {second.der()}
    files.become(stranger.issue(node.address))
    assert "must be good for servers and clients" in refusal()
    assert shown([STORAGE_PORT]) == {second.der()}

    files.become(third)
    unchecked = ssl._create_unverified_context()
    wait_for(lambda: certificate_shown(node, CQL_PORT, unchecked) == third.der(), "the reload")
    wait_for(lambda: shown() == {third.der()}, "the reload between nodes")
    assert session.execute(RELEASE).one()


def test_bad_settings_stop_the_start(tmp_path, authority):
    issued, locked = authority.issue(), authority.issue(password=PASSWORD)
    clients = issued.options("client-tls")
    peers = [*issued.options("internode-tls"), "--internode-tls-ca", authority.certificate]
    checking = ["--client-tls-require-cert", "--client-tls-ca", authority.certificate]
    for options, complaint in [
        (["--client-tls=true"], "needs --client-tls-cert"),
        (["--client-tls-require-cert"], "needs --client-tls-cert"),
        (["--client-tls-cert", tmp_path / "none"], "No such file"),
        (["--client-tls-cert", issued.certificate], "has no PEM private key"),
        (["--client-tls-cert", issued.certificate, "--client-tls-key", tmp_path], "private key"),
        (
            [*clients, "--client-tls-require-cert", "--client-tls-ca", issued.key],
            "PEM certificates",
        ),
        (locked.options("client-tls"), "its password is missing or wrong"),
        ([*clients, "--client-tls-require-cert"], "needs --client-tls-ca"),
        ([*clients, "--client-tls-ca", authority.certificate], "checks nobody"),
        (issued.options("internode-tls"), "--internode-tls-ca"),
        (["--internode-tls", "dc"], "not one of auto|none|all"),
        ([*clients, *checking, *peers], "would pass for a node's"),
        ([*clients, *peers, "--listen=0.0.0.0"], "use --auth, or add --insecure"),
        (["--auth", *clients, "--listen=0.0.0.0"], "--internode-tls-cert"),
        (["--auth", *peers, "--internode-tls-optional", "--listen=0.0.0.0"], "no --internode"),
    ]:
        result = manto("serve", "--data", tmp_path / "data", *options, check=False)
        assert (result.returncode, complaint in result.stderr) == (2, True), result.stderr


def test_logins_and_checked_peers_allow_an_address_other_than_loopback(authority):
    """It passes its settings, and stops at a data directory that is a file before it listens."""
    peers = [
        *authority.issue().options("internode-tls"),
        "--internode-tls-ca",
        authority.certificate,
    ]
    everywhere = ["--listen=0.0.0.0", "--broadcast-address=127.0.0.1"]
    result = manto("serve", "--data", authority.key, "--auth", *peers, *everywhere, check=False)
    assert (result.returncode, str(authority.key) in result.stderr) == (1, True), result.stderr


def test_only_nodes_with_the_clusters_credentials_join(new_node, authority, stranger):
    def member(credentials, *options):
        node = new_node(*options, "--internode-tls-check-address", start=False, memory="128M")
        tls = [*credentials(node.address).options("internode-tls"), "--internode-tls-ca"]
        node.options += map(str, [*tls, both if credentials == stranger.issue else own])
        return node

    own, both = authority.certificate, authority.directory / "both.pem"
    both.write_text(own.read_text() + stranger.certificate.read_text())
    first = member(authority.issue).start()
    seeds = ["--seeds", first.address]
    second = member(authority.issue, *seeds).start()
    session = first.connect()
    session.execute(
        "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 2}"
    )
    session.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v blob)")
    values = {key: os.urandom(key * 100_000) for key in range(8)}
    insert = session.prepare("INSERT INTO ks.t (k, v) VALUES (?, ?)")
    insert.consistency_level = ConsistencyLevel.ALL
    for pair in values.items():
        session.execute(insert, pair)
    everything = SimpleStatement("SELECT k, v FROM ks.t", consistency_level=ConsistencyLevel.ALL)
    assert dict(second.connect().execute(everything)) == values

    plain = new_node(*seeds, start=False)
    assert "needs TLS between nodes" in manto(*plain.serve_arguments(), check=False).stderr
    for credentials, reason in [
        (stranger.issue, "self-signed certificate in certificate chain"),
        (lambda _: authority.issue(second.address), "IP address mismatch"),
    ]:
        intruder = member(credentials, *seeds).start(wait=False)
        wait_for(lambda: reason in first.log(), reason)  # noqa: B023
        intruder.stop()
    with (
        socket.create_connection((first.address, STORAGE_PORT)) as raw,
        authority.context().wrap_socket(raw, server_hostname=first.address) as anonymous,
        pytest.raises(ssl.SSLError, match="certificate required"),
    ):
        anonymous.recv(1)
    assert len(json.loads(first.admin("status", "--json").stdout)["nodes"]) == 2


def test_a_running_cluster_changes_over_to_tls(new_node, authority):
    first = new_node(shards=1, memory="128M")
    second = new_node("--seeds", first.address, shards=1, memory="128M")
    tls = [*authority.issue().options("internode-tls"), "--internode-tls-ca", authority.certificate]
    for step in (
        ["--internode-tls=none", "--internode-tls-optional"],
        ["--internode-tls-optional"],
        [],
    ):
        for node in (first, second):
            node.options = [str(option) for option in (*tls, *step)]
            node.restart()
            for witness in (first, second):
                wait_for(lambda: witness.admin("status").stdout.count("UN ") == 2, "peers")  # noqa: B023
    second.options = []
    second.restart()
    wait_for(lambda: "has no --internode-tls-cert" in second.log(), "the cause to be logged")
