"""QUORUM clients on a stock driver, of whose requests none may fail, and a record of their work."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

from cassandra import ConsistencyLevel as Level
from cassandra.cluster import EXEC_PROFILE_DEFAULT, ExecutionProfile
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.policies import DCAwareRoundRobinPolicy, WhiteListRoundRobinPolicy
from cassandra.query import SimpleStatement

from harness import PATIENCE_SECONDS, connect, wait_for
from members import only_through

TABLES = (
    "CREATE TABLE ks.rows (k int PRIMARY KEY, v text)",
    "CREATE TABLE ks.counts (k int PRIMARY KEY, n counter)",
    "CREATE TABLE ks.claims (k int PRIMARY KEY)",
)
COUNTERS = 16


def replication(factors):
    return {"class": "NetworkTopologyStrategy", **factors}


class Ledger:
    """Makes the keyspace ks. With `only_those`, the driver uses no nodes but `nodes`."""

    def __init__(self, nodes, factors, only_those=False):
        addresses = [node.address for node in nodes]
        policy = (
            WhiteListRoundRobinPolicy(addresses)
            if only_those
            else DCAwareRoundRobinPolicy("datacenter1")
        )
        profile = ExecutionProfile(
            policy, consistency_level=Level.QUORUM, request_timeout=PATIENCE_SECONDS
        )
        self.session = connect(
            *addresses,
            execution_profiles={EXEC_PROFILE_DEFAULT: profile},
            schema_metadata_enabled=False,
            topology_event_refresh_window=0,
        )
        self.session.execute(f"CREATE KEYSPACE ks WITH replication = {replication(factors)}")
        for table in TABLES:
            self.session.execute(table)
        self.insert = self.session.prepare("INSERT INTO ks.rows (k, v) VALUES (?, ?)")
        self.select = self.session.prepare("SELECT v FROM ks.rows WHERE k = ?")
        self.keys, self.rows, self.claims = count(), {}, set()
        self.increments = 0
        self.clients = []
        # Hold it across a kill: an increment that a node dies with is rightly left in doubt.
        self.counting = threading.Lock()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.session.cluster.shutdown()

    def fill(self, rows, size):
        values = {(key := next(self.keys)): f"{key:0{size}}" for _ in range(rows)}
        execute_concurrent_with_args(self.session, self.insert, values.items())
        self.rows |= values

    def write_and_read(self):
        key = next(self.keys)
        self.session.execute(self.insert, [key, str(key)])
        self.rows[key] = str(key)
        assert self.session.execute(self.select, [key]).one().v == str(key)

    def count_and_claim(self):
        """Through one node that stays: a driver that loses a connection would repeat these."""
        key = self.increments
        self.session.execute(
            f"UPDATE ks.counts SET n = n + 1 WHERE k = {key % COUNTERS}", host=self.steady_host
        )
        self.increments += 1
        claim = "INSERT INTO ks.claims (k) VALUES (%s) IF NOT EXISTS"
        assert self.session.execute(claim, [key], host=self.steady_host).was_applied
        self.claims.add(key)
        assert not self.session.execute(claim, [key // 2], host=self.steady_host).was_applied

    def lean_on(self, node):
        """Send the requests that must not be repeated to `node` from now on."""
        pools = self.session.get_pool_state
        self.steady_host = wait_for(
            lambda: next((host for host in pools() if host.address == node.address), None),
            "the driver to connect",
        )
        self.go_on()

    @contextmanager
    def traffic(self, writers=1, pause=0.01):
        stop = threading.Event()
        self.steady_host = next(iter(self.session.get_pool_state()))

        def repeat(step):
            while not stop.wait(pause):
                step()

        def count_in_turn():
            with self.counting:
                self.count_and_claim()

        steps = [count_in_turn] + [self.write_and_read] * writers
        with ThreadPoolExecutor(len(steps)) as pool:
            self.clients = [pool.submit(repeat, step) for step in steps]
            try:
                self.go_on()
                yield
            finally:
                stop.set()
        for client in self.clients:
            client.result()

    def go_on(self, steps=8):
        """Wait until the clients have done some more."""
        rows, increments = len(self.rows) + steps, self.increments + steps // 4

        def has_gone_on():
            for client in self.clients:
                assert not client.done(), client.result()
            return len(self.rows) >= rows and self.increments >= increments

        wait_for(has_gone_on, "the clients to make progress")

    def replicate(self, factors):
        alter = f"ALTER KEYSPACE ks WITH replication = {replication(factors)}"
        wait_for(lambda: not self._is_copying(alter), "the data to be copied")
        self.go_on()

    def _is_copying(self, alter):
        warnings = self.session.execute(alter).response_future.warnings
        return any("being copied" in text for text in warnings or [])

    def check(self, node, level):
        """Everything that was acknowledged before the call is there."""
        rows, increments, claims = dict(self.rows), self.increments, set(self.claims)
        session = node.connect(**only_through(node.address))

        def read(text):
            return list(session.execute(SimpleStatement(text, consistency_level=level)))

        def is_complete():
            found = dict(read("SELECT k, v FROM ks.rows"))
            total = sum(n for (n,) in read("SELECT n FROM ks.counts"))
            assert total <= self.increments + any(not client.done() for client in self.clients)
            return (
                rows.items() <= found.items()
                and total >= increments
                and claims <= {k for (k,) in read("SELECT k FROM ks.claims")}
            )

        if level in (Level.ONE, Level.LOCAL_ONE):
            # One replica need not have the very latest writes yet.
            wait_for(is_complete, f"{node.address} to have everything")
        else:
            assert is_complete()
