"""What takes too long for every run: timeouts above their defaults, and sheer size."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from cassandra import ConsistencyLevel as Level
from cassandra import Timeout

from harness import wait_for
from members import UNREPAIRED, create_keyspace, paused, restore, running_cluster, settle
from network import is_private


def test_a_request_waits_as_long_as_its_setting_says(tmp_path_factory):
    """A busy machine only makes a wait longer, so these are above their defaults.

    A scan's default outlasts the failure detector, so it is told apart by ending before that.
    """
    waits = {
        "read-request": (6, "SELECT * FROM ks.t WHERE k = 1"),
        "range-request": (2, "SELECT * FROM ks.t"),
        "write-request": (3, "DELETE FROM ks.t WHERE k = 1"),
        "counter-write-request": (7, "UPDATE ks.hits SET n = n + 1 WHERE k = 1"),
    }
    options = [f"--{name}-timeout={seconds}s" for name, (seconds, _) in waits.items()]
    with running_cluster(tmp_path_factory, [[*options, "--phi-convict-threshold=16"], []]) as pair:
        create_keyspace(pair[0], "ks", 2)
        pair[0].session.execute("CREATE TABLE ks.t (k int PRIMARY KEY)")
        pair[0].session.execute("CREATE TABLE ks.hits (k int PRIMARY KEY, n counter)")

        def seconds_until_timeout(text):
            start = time.monotonic()
            with pytest.raises(Timeout):
                pair[0].run(Level.ALL, text)
            assert "WHERE" in text or len(pair[0].sees_up()) == 2
            return time.monotonic() - start

        with paused(pair[1]), ThreadPoolExecutor(len(waits)) as pool:
            waited = {k: pool.submit(seconds_until_timeout, text) for k, (_, text) in waits.items()}
        for name, (seconds, _) in waits.items():
            assert waited[name].result() > seconds - 0.1, name


def test_a_higher_phi_threshold_waits_longer_for_a_silent_node(tmp_path_factory):
    options = [["--phi-convict-threshold=5"], ["--phi-convict-threshold=16"], []]
    with running_cluster(tmp_path_factory, options) as members:
        hasty, patient, silent = members
        start = time.monotonic()
        with paused(silent):
            wait_for(lambda: silent.address not in hasty.sees_up(), "the first verdict")
            assert silent.address in patient.sees_up()
            settle([hasty, patient])
            assert time.monotonic() - start > 8  # The default takes 5 seconds, and 16 takes 9.
        settle(members)


def test_a_node_that_listens_everywhere_is_known_by_its_broadcast_address(tmp_path_factory):
    assert is_private(), "run this through scripts/test-cluster"
    with running_cluster(tmp_path_factory, [[]]) as (only,):
        only.node.stop()
        only.node.options += ["--listen=0.0.0.0", "--insecure", "--broadcast-address=127.0.0.7"]
        only.node.start()
        assert only.sees_up() == {"127.0.0.7"}


def test_a_thousand_tables_reach_every_node_and_outlive_a_kill(tmp_path_factory):
    with running_cluster(tmp_path_factory, [[]] * 3) as members:
        create_keyspace(members[0], "ks", 3)
        members[2].node.kill()
        for i in range(1000):
            if i == 700:
                restore(members)
            members[i % 2].session.execute(f"CREATE TABLE ks.t{i} (k int PRIMARY KEY, v int)")
            members[1 - i % 2].run(Level.QUORUM, f"INSERT INTO ks.t{i} (k, v) VALUES (0, {i})")
        for member in members:
            member.node.kill()
        restore(members)
        select = "SELECT table_name, id FROM system_schema.tables WHERE keyspace_name = 'ks'"
        tables = [member.run(Level.ONE, select) for member in members]
        assert len(tables[0]) == 1000
        assert tables == tables[:1] * 3
        for i in range(1000):
            assert members[2].run(Level.QUORUM, f"SELECT v FROM ks.t{i}") == [(i,)]


def test_a_row_too_large_for_a_message_does_not_stop_the_check_of_a_view(tmp_path_factory):
    with running_cluster(tmp_path_factory, [[*UNREPAIRED, "--memory=2G"]] * 2) as pair:
        create_keyspace(pair[0], "ks", 2)
        cql = pair[0].session
        blobs = ", ".join(f"{column} blob" for column in "abcde")
        cql.execute(f"CREATE TABLE ks.t (k int PRIMARY KEY, v int, {blobs})")
        for column in "abcde":
            grow = cql.prepare(f"UPDATE ks.t SET {column} = ? WHERE k = 0")
            grow.consistency_level = Level.ALL
            cql.execute(grow, [bytes(13 << 20)])
        pair[0].run(Level.ALL, f"UPDATE ks.t SET v = 1 WHERE k IN {tuple(range(500))}")
        cql.execute(
            "CREATE MATERIALIZED VIEW ks.v AS SELECT k, v FROM ks.t "
            "WHERE k IS NOT NULL AND v IS NOT NULL PRIMARY KEY (v, k)"
        )
        count = "SELECT count(*) FROM ks.v"
        wait_for(lambda: pair[0].run(Level.ALL, count) == [(500,)], "the build")
        answer = json.loads(pair[0].node.admin("repair", "--full", "--json", "ks", "t").stdout)
        assert [view["mended_rows"] for view in answer["views"]] == [0]
        assert sum(member.metric("view_rows_checked") for member in pair) == 1000
