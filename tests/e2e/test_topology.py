"""Changing the ring of real nodes, with a stock driver's traffic going on."""

import json
import shutil
import subprocess
import urllib.request
from contextlib import contextmanager

import pytest
from cassandra import ConsistencyLevel as Level
from ledger import Ledger

from harness import BINARY, HTTP_PORT, PATIENCE_SECONDS, manto, wait_for
from members import only_through

pytestmark = pytest.mark.manto_only

SLOW = "--stream-throughput=16KiB"
ONE_COPY = {"class": "SimpleStrategy", "replication_factor": 1}


def status(node):
    nodes = json.loads(node.admin("status", "--json").stdout)["nodes"]
    return {each["address"]: each for each in nodes}


def netstats(node):
    return json.loads(node.admin("netstats", "--json").stdout)


def jobs(node):
    with urllib.request.urlopen(f"http://{node.address}:{HTTP_PORT}/jobs") as answer:
        return json.load(answer)["jobs"]


def tokens(node):
    session = node.connect(**only_through(node.address))
    return session.execute("SELECT tokens FROM system.local").one()[0]


def stored_bytes(node):
    return json.loads(node.admin("info", "--json").stdout)["load_bytes"]


def refusal(node):
    result = manto(*node.serve_arguments(), check=False)
    assert result.returncode != 0
    return result.stderr


def await_down(observer, node):
    wait_for(lambda: not status(observer)[node.address]["up"], "the failure to be noticed")


@contextmanager
def in_background(node, *arguments):
    command = [BINARY, "-h", node.address, *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def joiner(new_node):
    def launch(seed, *options, shards=1):
        return new_node("--seeds", seed.address, *options, shards=shards, start=False)

    return launch


@pytest.mark.threads
def test_a_node_grows_into_a_cluster_and_back_under_traffic(new_node, joiner):
    first = new_node()
    with Ledger([first], {"datacenter1": 1}) as ledger, ledger.traffic():
        others = [joiner(first, shards=3), joiner(first, "--initial-token=-5,7000000000000000000")]
        for node in others:
            node.start(wait=False)
        for node in others:
            node.wait_until_ready()
        assert set(tokens(others[1])) == {"-5", "7000000000000000000"}
        ledger.replicate({"datacenter1": 3})
        ledger.replicate({"datacenter1": 2})
        others[1].admin("move", "-3000000000000000000")
        assert set(tokens(others[1])) == {"-3000000000000000000"}
        ledger.go_on()

        remote = joiner(first, "--dc=remote").start()
        ledger.replicate({"datacenter1": 2, "remote": 1})
        ledger.check(remote, Level.LOCAL_ONE)
        ledger.replicate({"datacenter1": 2, "remote": 0})
        wait_for(lambda: stored_bytes(remote) == 0, "the former owner to clean up")
        read = ("cql", "-h", remote.address, "--consistency", "LOCAL_ONE")
        unserved = manto(*read, stdin="SELECT * FROM ks.rows WHERE k = 0", check=False)
        assert "any in this node's data centre?" in unserved.stderr

        ledger.lean_on(others[0])
        first.admin("decommission")
        ledger.go_on()
        assert "too few nodes" in others[0].admin("decommission", check=False).stderr
    assert set(status(remote)) == {remote.address, *(node.address for node in others)}
    assert netstats(first)["mode"] == "removed"
    for verb in (["status"], ["move", "1"]):
        assert "ask a member" in first.admin(*verb, check=False).stderr
    first.stop()
    assert "removed from its cluster" in refusal(first)
    for node in others:
        ledger.check(node, Level.ONE)


def test_dead_nodes_are_replaced_or_removed_under_traffic(new_node, joiner):
    first = new_node(shards=1)
    second, third, fourth = (joiner(first).start() for _ in range(3))
    with Ledger([first, second], {"datacenter1": 3}, only_those=True) as ledger, ledger.traffic():
        assert "is up" in first.admin("removenode", fourth.address, check=False).stderr
        with ledger.counting:
            fourth.kill()
            await_down(first, fourth)
            await_down(second, fourth)
        first.admin("removenode", status(first)[fourth.address]["host_id"])
        ledger.go_on()
        assert "removed from its cluster" in refusal(fourth)

        old_tokens = tokens(third)
        with ledger.counting:
            third.kill()
            await_down(first, third)
            await_down(second, third)
        shutil.rmtree(third.data)
        assert "--replace" in refusal(third)
        third.options += ["--replace", third.address]
        third.start()
        ledger.go_on()
    assert tokens(third) == old_tokens
    assert [node["state"] for node in status(first).values()] == ["normal"] * 3
    ledger.check(third, Level.ONE)


def test_a_change_shows_progress_outlives_crashes_and_can_be_cancelled(new_node, joiner):
    first = new_node(SLOW, shards=1)
    with Ledger([first], {"datacenter1": 1}) as ledger:
        ledger.fill(rows=300, size=1000)

    def await_copying(node, kind):
        wait_for(lambda: netstats(node).get("bytes"), "copying to begin")
        assert netstats(node)["kind"] == kind

    unwanted = joiner(first, SLOW).start(wait=False)
    await_copying(first, "join")
    assert "UJ" in first.admin("status").stdout
    assert f"Under way: the join of {unwanted.address}" in unwanted.admin("netstats").stdout
    with in_background(first, "move", "7"):
        wait_for(lambda: jobs(first), "the move to queue")
    wait_for(lambda: not jobs(first), "the move to go with its tool")
    assert "Cancelled the join" in first.admin("cancel").stdout
    process, unwanted.process = unwanted.process, None
    assert process.wait(PATIENCE_SECONDS) == 1
    assert "removed from its cluster" in unwanted.log()
    assert "no change" in first.admin("cancel", check=False).stderr
    assert status(first)[first.address]["token_count"] == 16

    second = joiner(first, SLOW).start(wait=False)
    await_copying(first, "join")
    first.kill()
    wait_for(lambda: first.address in (netstats(second)["obstacle"] or ""), "the join to wait")
    second.stop()
    second.options.remove(SLOW)
    second.start(wait=False)
    first.start()
    second.wait_until_ready()
    ledger.check(second, Level.ONE)

    with in_background(second, "decommission") as leaving:
        await_copying(second, "decommission")
        assert "UL" in first.admin("status").stdout
        first.admin("cancel")
        assert leaving.wait(PATIENCE_SECONDS) == 1
        assert "was cancelled" in leaving.stderr.read()
    assert [node["state"] for node in status(first).values()] == ["normal"] * 2
    ledger.check(first, Level.ONE)


def test_one_of_two_nodes_goes_on_without_the_founder(new_node, joiner):
    founder = new_node(shards=1)
    survivor = joiner(founder).start()
    with Ledger([survivor], {"datacenter1": 2}) as ledger:
        ledger.fill(rows=50, size=10)
        ledger.session.execute(f"CREATE KEYSPACE lone WITH replication = {ONE_COPY}")
        ledger.session.execute("CREATE TABLE lone.t (k int PRIMARY KEY)")
    founder.kill()
    await_down(survivor, founder)
    stuck = survivor.admin("removenode", "--force", founder.address, check=False).stderr
    assert "Cannot change" in stuck and "manto recover" in stuck
    assert "keyspaces: lone." in survivor.admin("recover", founder.address, check=False).stderr
    assert len(status(survivor)) == 2
    survivor.admin("recover", "--force", founder.address)
    assert set(status(survivor)) == {survivor.address}
    assert "removed from its cluster" in refusal(founder)
    ledger.check(joiner(survivor).start(), Level.ONE)


def test_a_node_that_was_first_started_without_its_seeds_is_told_so(new_node, joiner):
    stray = new_node(shards=1)
    waiting = joiner(new_node(start=False)).start(wait=False)
    wait_for(lambda: "waiting for a seed" in waiting.log(), "the node to look for its seed")
    assert "in no cluster yet" in waiting.admin("cancel", check=False).stderr
    stray.stop()
    stray.options += ["--seeds", waiting.address]
    assert "--seeds has no effect" in stray.start().log()
