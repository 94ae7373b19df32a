"""`manto serve` as an operator meets it: options, refusals, starting and stopping."""

import os
import re
import resource
import socket
from contextlib import ExitStack

import pytest

from harness import CQL_PORT, ROOT, manto, wait_for

pytestmark = pytest.mark.manto_only

KEYSPACE = (
    "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
)


def settings_of(session):
    return dict(session.execute("SELECT name, value FROM system_views.settings"))


@pytest.mark.parametrize("disk_io", ["auto", "threads"])
def test_data_outlives_a_stop_and_a_kill(new_node, disk_io):
    node = new_node("--disk-io", disk_io)
    wait_for(lambda: f"cqlsh {node.address} 9042" in node.log(), "the greeting")
    assert disk_io == "auto" or "through threads" in node.log()
    session = node.connect(schema_metadata_enabled=False)
    session.execute(KEYSPACE)
    session.execute("CREATE TABLE ks.t (k int PRIMARY KEY)")
    for key, end in enumerate([node.stop, node.kill]):
        session.execute("INSERT INTO ks.t (k) VALUES (%s)", [key])
        end()
        session = node.start().connect(schema_metadata_enabled=False)
    assert sorted(row.k for row in session.execute("SELECT k FROM ks.t")) == [0, 1]


def test_settings_come_from_file_variables_and_flags(new_node, tmp_path):
    config = tmp_path / "manto.yaml"
    config.write_text(
        "cluster_name: From File\nnum_tokens: 2\nwrite_request_timeout: 1500ms\n"
        "endpoint_snitch: GossipingPropertyFileSnitch\n"
    )
    (tmp_path / "cassandra-rackdc.properties").write_text("dc=north\nrack=r1\n")
    environment = {"MANTO_CONFIG": str(config), "MANTO_NUM_TOKENS": "3", "MANTO_RACK": "r2"}
    session = new_node("--rack", "r3", environment=environment).connect()
    local = session.execute("SELECT * FROM system.local").one()
    assert (local.cluster_name, local.data_center, local.rack) == ("From File", "north", "r3")
    assert len(local.tokens) == 3
    settings = settings_of(session)
    assert settings["write_request_timeout"] == "1500ms"
    assert settings["memory"] == "512MiB"
    assert settings["datacenter"] == "north"


def test_a_second_server_is_refused_the_directory_and_the_ports(new_node):
    first, second = new_node(), new_node(start=False)
    result = manto(*second.serve_arguments(), "--data", first.data, check=False)
    assert result.returncode == 1
    assert f"{first.data} is in use by another Manto server" in result.stderr

    for port in (7000, 8181, 9042):
        ports = {"storage-port": 7000, "http-port": 8181, "native-transport-port": 9042}
        flags = [f"--{flag}={value + (value != port)}" for flag, value in ports.items()]
        place = ["--listen", first.address, "--data", f"{second.data}{port}"]
        result = manto(*second.serve_arguments(), *place, *flags, check=False)
        assert result.returncode == 1
        assert f"cannot listen on {first.address}:{port}: Address already in use" in result.stderr
    first.admin("info")


def test_a_node_out_of_descriptors_accepts_again_once_it_has_some(new_node):
    node = new_node(shards=1)
    process = node.process.pid
    limits = resource.prlimit(process, resource.RLIMIT_NOFILE)
    highest = max(map(int, os.listdir(f"/proc/{process}/fd")))
    resource.prlimit(process, resource.RLIMIT_NOFILE, (highest + 10, limits[1]))
    with ExitStack() as clients:
        for _ in range(highest + 10):
            clients.enter_context(socket.create_connection((node.address, CQL_PORT)))
        wait_for(lambda: "cannot accept connections" in node.log(), "the warning")
    assert "local" in manto("cql", "-h", node.address, "-e", "SELECT key FROM system.local").stdout
    resource.prlimit(process, resource.RLIMIT_NOFILE, limits)


def test_the_directory_remembers_its_shards(new_node):
    node = new_node(shards=3)
    node.stop()
    arguments = node.serve_arguments()
    at = arguments.index("--shards")
    node.serve_arguments = lambda: arguments[:at] + arguments[at + 2 :]
    assert '"shards":3' in node.start().admin("info", "--json").stdout

    node.stop()
    (node.data / "layout").unlink()
    assert "layout is missing" in manto(*arguments, check=False).stderr


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        # Refused before any socket is opened; the address is one reserved for documentation.
        (["--listen", "192.0.2.1"], "add --insecure"),
        (["--listen", "127.0.0.1:9042"], "--listen takes no port"),
        (["--auth", "--authorizer", "AllowAllAuthorizer"], "leave out either"),
        (["--partitioner", "Fancy"], "'Fancy' is not Murmur3Partitioner"),
        (["--shards", "64"], "64 shards need --memory 1GiB"),
        (["--seeds", "127.0.0"], "--seeds: '127.0.0' is not HOST"),
        (["--config", "missing.yaml"], "cannot read missing.yaml"),
        (["--frobnicate"], "there is no option --frobnicate"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(new_node, options, complaint):
    node = new_node(start=False)
    result = manto(*node.serve_arguments(), *options, check=False)
    assert result.returncode == 2
    assert complaint in result.stderr
    assert not node.data.exists()


def test_the_manual_has_every_option_with_its_default():
    manual = (ROOT / "docs/configuration.md").read_text()
    documented = dict(re.findall(r"^\| `(--[a-z-]+)` \| (.*?) \|", manual, re.MULTILINE))
    entries = re.split(r"^  (?=--[a-z])", manto("serve", "--help").stdout, flags=re.MULTILINE)[1:]
    assert sorted(entry.split()[0] for entry in entries) == sorted(documented)
    for entry in entries:
        if default := re.search(r"\[(.*)\]$", entry, re.MULTILINE):
            assert documented[entry.split()[0]] == f"`{default[1]}`"


def test_an_unknown_verb_is_refused():
    result = manto("frobnicate", check=False)
    assert result.returncode == 2
    assert "there is no verb 'frobnicate'" in result.stderr
    assert "deletes by itself" in manto("cleanup", check=False).stderr
    assert manto("--version").stdout.startswith("manto ")
