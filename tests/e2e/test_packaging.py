"""What is installed beside the binary. scripts/test-install tests the installing itself."""

import re
import subprocess

import pytest

from harness import BINARY, ROOT, manto

pytestmark = pytest.mark.manto_only


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_the_man_page_has_every_verb_and_setting():
    page = output_of(ROOT / "packaging/make-manual", BINARY)
    verbs = re.findall(r"^  (\S+)", manto("--help").stdout, re.MULTILINE)
    assert re.findall(r"^\.SS (.*)", page, re.MULTILINE) == verbs
    assert {"serve", "import", "status"} < set(verbs)
    assert page.count("\\&usage: manto") == len(verbs) + 1
    assert r"\-\-commitlog\-sync group|batch|periodic" in page


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("exp", ["export"]),
        ("-h somewhere decom", ["decommission"]),
        ("serve --commitlog-sync", ["--commitlog-sync", "--commitlog-sync-period"]),
        ("serve --disk-io ", ["auto", "io_uring", "threads"]),
        ("import a.b --veri", ["--verify", "--verify-only"]),
        ("import a.b ", []),
    ],
)
def test_completion(typed, offered):
    script = """
        source "$0"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _manto "$1" "${@: -1}" "${@: -2:1}"
        echo "${COMPREPLY[@]}"
    """
    words = [BINARY, *typed.split(" ")]
    output = output_of("bash", "-c", script, ROOT / "packaging/completion.bash", *words)
    assert output.split() == offered


def test_called_as_nodetool_it_is_that(node, tmp_path):
    nodetool = tmp_path / "nodetool"
    nodetool.symlink_to(BINARY)
    assert f"UN  {node.address}" in output_of(nodetool, "-h", node.address, "-p", "7199", "status")
    assert output_of(nodetool, "version") == "ReleaseVersion: 5.0.0\n"
    assert "  flush " in output_of(nodetool) and "  serve " not in output_of(nodetool, "help")
    refused = subprocess.run([nodetool, "import", "a", "b"], capture_output=True, text=True)
    assert refused.returncode == 2 and "has no verb 'import'" in refused.stderr


def test_a_cassandra_yaml_starts_a_node(new_node, tmp_path):
    config = tmp_path / "cassandra.yaml"
    node = new_node("--config", config, start=False, shards=1)
    text = f"""
cluster_name: 'Moved In'
authenticator:
  class_name: org.apache.cassandra.auth.AllowAllAuthenticator
role_manager: CassandraRoleManager
commitlog_sync: periodic
concurrent_reads: 32
key_cache_size:
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters:
      - seeds: "{node.address}:7000"
listen_address: localhost
rpc_address: localhost
write_request_timeout_in_ms: 3000
client_encryption_options:
  enabled: false
  keystore: conf/.keystore
transparent_data_encryption_options:
  enabled: false
  chunk_length_kb: 64
  key_provider:
    - parameters: [{{keystore: conf/.keystore}}]
"""
    config.write_text(text.replace("enabled: false\n  chunk", "enabled: true\n  chunk"))
    refused = manto(*node.serve_arguments(), check=False)
    assert refused.returncode == 2 and not node.data.exists()
    assert ":20: transparent_data_encryption_options.enabled cannot be honoured" in refused.stderr

    config.write_text(text)
    session = node.start().connect()
    settings = dict(session.execute("SELECT name, value FROM system_views.settings"))
    assert (settings["cluster_name"], settings["write_request_timeout"]) == ("Moved In", "3s")
    named = re.findall("have no effect: (.*)", node.log())
    assert named == ["concurrent_reads, transparent_data_encryption_options"]
    assert "a crash can lose acknowledged writes" in node.log()
