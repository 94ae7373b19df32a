"""Clusters of real nodes, each reached through a session of its own."""

import json
import re
import signal
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.request import urlopen

from cassandra.cluster import EXEC_PROFILE_DEFAULT, ExecutionProfile
from cassandra.policies import FallthroughRetryPolicy, WhiteListRoundRobinPolicy
from cassandra.query import SimpleStatement, tuple_factory

from harness import HTTP_PORT, PATIENCE_SECONDS, Node, wait_for

REQUEST_TIMEOUTS = ("read-request", "range-request", "write-request", "counter-write-request")
# A busy test machine must not look like a slow replica.
PATIENT = [f"--{name}-timeout=100s" for name in (*REQUEST_TIMEOUTS, "cas-contention")]
# For tests that look at replicas while they differ.
UNREPAIRED = [*PATIENT, "--auto-repair=false"]


def only_through(address):
    """Options for a session that talks to one node and retries nothing."""
    profile = ExecutionProfile(
        load_balancing_policy=WhiteListRoundRobinPolicy([address]),
        retry_policy=FallthroughRetryPolicy(),
        request_timeout=PATIENCE_SECONDS,
        row_factory=tuple_factory,
    )
    return {
        "execution_profiles": {EXEC_PROFILE_DEFAULT: profile},
        "schema_metadata_enabled": False,
        "token_metadata_enabled": False,
        "max_schema_agreement_wait": 0,
    }


class Member:
    def __init__(self, node):
        self.node = node
        self.address = node.address
        self.session = None

    @property
    def is_running(self):
        return self.node.process is not None

    def start(self):
        if not self.is_running:
            self.node.start()
        self.node.wait_until_ready()
        self.session = self.node.connect(**only_through(self.address))

    def send(self, level, text, fetch_size=5000, serial=None):
        statement = SimpleStatement(
            text, consistency_level=level, fetch_size=fetch_size, serial_consistency_level=serial
        )
        return self.session.execute_async(statement)

    def run(self, level, text, fetch_size=5000, serial=None):
        return list(self.send(level, text, fetch_size, serial).result())

    def _get(self, path):
        with urlopen(f"http://{self.address}:{HTTP_PORT}{path}") as reply:
            return reply.read().decode()

    def sees_up(self):
        return {n["address"] for n in json.loads(self._get("/admin/status"))["nodes"] if n["up"]}

    def metric(self, name):
        return int(re.search(rf"^manto_{name}(?:_total)? (\d+)$", self._get("/metrics"), re.M)[1])

    def replicas(self, table, key):
        keyspace, name = table.split(".")
        reply = self._get(f"/admin/getendpoints?keyspace={keyspace}&table={name}&key={key}")
        return set(json.loads(reply)["endpoints"])


def settle(members):
    """Wait until those of `members` that run see each other as up, and all others as down."""
    running = [member for member in members if member.is_running]
    addresses = {member.address for member in running}
    wait_for(lambda: all(member.sees_up() == addresses for member in running), "gossip")


def restore(members):
    for member in members:
        if not member.is_running:
            member.start()
    settle(members)


@contextmanager
def running_cluster(tmp_path_factory, options_of_each, shards_of_each=None):
    with ExitStack() as stack:
        members = []
        for i, options in enumerate(options_of_each):
            seeds = ["--seeds", members[0].address] if members else []
            shards = shards_of_each[i] if shards_of_each else 1
            node = Node(tmp_path_factory.mktemp("member"), *options, *seeds, shards=shards)
            stack.callback(node.close)
            members.append(Member(node.start(wait=not members)))
        for member in members:
            member.start()
        settle(members)
        yield members


def is_stopped(pid):
    threads = Path(f"/proc/{pid}/task").iterdir()
    states = [(thread / "stat").read_text().rpartition(")")[2].split()[0] for thread in threads]
    return set(states) == {"T"}


@contextmanager
def paused(*members):
    """They hold their connections open and answer nothing."""
    processes = [member.node.process for member in members]
    try:
        for process in processes:
            process.send_signal(signal.SIGSTOP)
        wait_for(lambda: all(is_stopped(p.pid) for p in processes), "the nodes to pause")
        yield
    finally:
        for process in processes:
            process.send_signal(signal.SIGCONT)


def create_keyspace(member, name, factors):
    """`factors` is a number for SimpleStrategy, or one for each data centre."""
    if isinstance(factors, int):
        replication = {"class": "SimpleStrategy", "replication_factor": factors}
    else:
        replication = {"class": "NetworkTopologyStrategy", **factors}
    member.session.execute(f"CREATE KEYSPACE {name} WITH replication = {replication}")
