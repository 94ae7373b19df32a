"""Nodes restart one after another, each as soon as the one before is ready, under QUORUM load."""

from itertools import count
from urllib.request import urlopen

import pytest
from cassandra import ConsistencyLevel as Level
from cassandra.cluster import EXEC_PROFILE_DEFAULT, ExecutionProfile
from cassandra.connection import ConnectionException
from cassandra.policies import ConstantReconnectionPolicy, RetryPolicy

from harness import HTTP_PORT, PATIENCE_SECONDS, connect, wait_for
from members import create_keyspace, running_cluster
from traffic import traffic

CLIENTS = 4
AT_ONCE = 8


class OnlyPastStoppingNodes(RetryPolicy):
    """What a stopping node refuses or never reads goes to the next. Nothing else is forgiven."""

    def on_request_error(self, query, consistency, error, retry_num):
        has_stopped = isinstance(error, ConnectionException) or "shutting down" in str(error)
        return self.RETRY_NEXT_HOST if has_stopped else self.RETHROW, None

    def refuse(self, *arguments, **named):
        return self.RETHROW, None

    on_read_timeout = on_write_timeout = on_unavailable = refuse


def is_ready(node):
    node.check()
    try:
        with urlopen(f"http://{node.address}:{HTTP_PORT}/ready"):
            return True
    except OSError:
        return False


@pytest.mark.parametrize("drains", [False, True], ids=["stop", "drain"])
def test_a_rolling_restart_fails_no_request(tmp_path_factory, request, drains):
    with running_cluster(tmp_path_factory, [[]] * 3, (2, 1, 3)) as members:
        create_keyspace(members[0], "ks", 3)
        members[0].session.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v int)")
        profile = ExecutionProfile(
            consistency_level=Level.QUORUM,
            retry_policy=OnlyPastStoppingNodes(),
            request_timeout=PATIENCE_SECONDS,
        )
        session = connect(
            *(member.address for member in members),
            execution_profiles={EXEC_PROFILE_DEFAULT: profile},
            reconnection_policy=ConstantReconnectionPolicy(0.1, None),
        )
        request.addfinalizer(session.cluster.shutdown)
        insert = session.prepare("INSERT INTO ks.t (k, v) VALUES (?, ?)")
        select = session.prepare("SELECT v FROM ks.t WHERE k = ?")
        keys = count()

        def write_and_read():
            some = [next(keys) for _ in range(AT_ONCE)]
            for write in [session.execute_async(insert, [key, key]) for key in some]:
                write.result()
            reads = [session.execute_async(select, [key]) for key in some]
            assert [read.result().one().v for read in reads] == some
            return True

        def scan():
            return session.execute("SELECT k FROM ks.t LIMIT 50") is not None

        def has_every_connection():
            return sum(pool["open_count"] > 0 for pool in session.get_pool_state().values()) == 3

        with traffic([write_and_read] * CLIENTS + [scan]) as clients:
            for member in members * 2:
                if drains:
                    member.node.admin("drain")
                member.node.stop()
                clients.wait_for_progress(3)
                member.node.start(wait=False)
                wait_for(lambda node=member.node: is_ready(node), "the node to be ready")
                if member is members[-1]:
                    wait_for(has_every_connection, "the driver to reconnect")
            clients.wait_for_progress(3)
        print(f"{2 * next(keys)} reads and writes, and {clients.successes[-1]} scans")
