"""Three real nodes, RF 3, each reached through a session of its own."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest
from cassandra import ConsistencyLevel, Unavailable
from cassandra.query import SimpleStatement

import wire
from harness import manto, unique_name, wait_for
from members import UNREPAIRED, create_keyspace, paused, restore, running_cluster, settle
from queries import assert_in_order, trace_of

pytestmark = pytest.mark.manto_only

ONE, QUORUM = ConsistencyLevel.ONE, ConsistencyLevel.QUORUM
ALL, SERIAL = ConsistencyLevel.ALL, ConsistencyLevel.SERIAL


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    with running_cluster(tmp_path_factory, [UNREPAIRED] * 3, (2, 1, 3)) as members:
        create_keyspace(members[0], "ks", 3)
        yield members


@pytest.fixture
def create(members):
    """create(columns) gives a new table. Every node is up before the test, and after it."""

    def create(columns):
        name = f"ks.{unique_name('t')}"
        members[0].run(ONE, f"CREATE TABLE {name} ({columns})")
        return name

    yield create
    restore(members)


def together(function, arguments):
    arguments = list(arguments)
    barrier = threading.Barrier(len(arguments))

    def call(argument):
        barrier.wait()
        return function(argument)

    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(call, arguments))


def test_racing_creates_give_one_table(members):
    def create_and_write(i):
        members[i % 3].run(ONE, "CREATE TABLE IF NOT EXISTS ks.shelf (slot int PRIMARY KEY, v int)")
        members[i % 3].run(QUORUM, f"INSERT INTO ks.shelf (slot, v) VALUES ({i}, {i})")

    settle(members)
    together(create_and_write, range(30))
    for member in members:
        member.node.stop()
        member.start()
    settle(members)
    find = "SELECT id FROM system_schema.tables WHERE keyspace_name = 'ks' AND table_name = 'shelf'"
    assert len({member.run(ONE, find)[0] for member in members}) == 1
    assert [member.run(QUORUM, "SELECT count(*) FROM ks.shelf") for member in members] == [
        [(30,)]
    ] * 3


def test_one_of_sixteen_gets_the_lock(members, create):
    latch = create("name text PRIMARY KEY, holder int")

    def take(i):
        insert = f"INSERT INTO {latch} (name, holder) VALUES ('mill', {i}) IF NOT EXISTS"
        return members[i % 3].run(QUORUM, f"{insert} USING TTL 3000")[0]

    for turn in range(10):
        replies = together(take, range(16))
        winner = replies.index((True,))
        assert sorted(replies) == [(False, "mill", winner)] * 15 + [(True,)]
        member = members[turn % 3]
        assert member.run(SERIAL, f"SELECT holder FROM {latch} WHERE name = 'mill'") == [(winner,)]
        release = f"DELETE FROM {latch} WHERE name = 'mill' IF holder = {winner}"
        assert member.run(QUORUM, release) == [(True,)]


def test_quorum_traffic_loses_nothing_as_each_node_is_killed(members, create):
    table, hits = create("k int PRIMARY KEY"), create("k int PRIMARY KEY, n counter")
    keys, written = count(), []

    def write_until(member, stop):
        while not stop.is_set():
            key = next(keys)
            member.run(QUORUM, f"INSERT INTO {table} (k) VALUES ({key})")
            member.run(QUORUM, f"UPDATE {hits} SET n = n + 1 WHERE k = 1")
            assert member.run(QUORUM, f"SELECT k FROM {table} WHERE k = {key}") == [(key,)]
            written.append(key)

    def wait_for_writes(writers):
        goal = len(written) + 20
        wait_for(lambda: len(written) >= goal or any(w.done() for w in writers), "writes")

    for victim in members:
        stop = threading.Event()
        with ThreadPoolExecutor() as pool:
            writers = [pool.submit(write_until, m, stop) for m in members if m is not victim]
            try:
                wait_for_writes(writers)
                victim.node.kill()
                wait_for_writes(writers)
                victim.start()
                settle(members)
            finally:
                stop.set()
        for writer in writers:
            writer.result()

    for member in members:
        assert sorted(member.run(QUORUM, f"SELECT k FROM {table}", 50)) == [
            (k,) for k in sorted(written)
        ]
        assert member.run(QUORUM, f"SELECT n FROM {hits}") == [(len(written),)]


def test_hints_outlive_their_coordinator_and_reach_the_replica(members, create):
    first, _, third = members
    table = create("k int PRIMARY KEY")
    third.node.stop()
    settle(members)
    with pytest.raises(Unavailable) as raised:
        first.run(ALL, f"INSERT INTO {table} (k) VALUES (-1)")
    assert (raised.value.required_replicas, raised.value.alive_replicas) == (3, 2)

    before = first.metric("hints_stored")
    for key in range(20):
        first.run(QUORUM, f"INSERT INTO {table} (k) VALUES ({key})")
    wait_for(lambda: first.metric("hints_stored") >= before + 20, "hints to be stored")
    first.node.kill()
    first.start()
    third.start()
    # At ONE a replica answers alone, and repairs nothing.
    expected = [(key,) for key in range(20)]
    wait_for(lambda: sorted(third.run(ONE, f"SELECT k FROM {table}")) == expected, "hints")
    wait_for(lambda: first.metric("hint_bytes") == 0, "hints to be removed")


def test_a_missed_range_delete_holds_in_reverse_and_is_repaired(members, create):
    first, second, third = members
    marks = create("k int, c int, PRIMARY KEY (k, c)")
    page_sizes = 1, 2, 3, 100
    for key in page_sizes:
        for c in range(1, 7):
            first.run(ALL, f"INSERT INTO {marks} (k, c) VALUES ({key}, {c})")
    first.node.admin("disablehandoff")
    third.node.stop()
    first.run(QUORUM, f"DELETE FROM {marks} WHERE k IN {page_sizes} AND c >= 2 AND c <= 4")
    third.start()
    first.node.stop()
    settle(members)

    for size in page_sizes:
        select = f"SELECT c FROM {marks} WHERE k = {size} ORDER BY c DESC"
        assert len(third.run(ONE, select)) == 6
        assert (second, third)[size % 2].run(QUORUM, select, size) == [(6,), (5,), (1,)]
        assert third.run(ONE, select) == [(6,), (5,), (1,)]


def test_a_deletion_that_a_replica_missed_outlasts_its_grace_and_a_compaction(members, create):
    first, second, third = members
    marks = create("k int, c int, PRIMARY KEY (k, c)")
    first.run(ONE, f"ALTER TABLE {marks} WITH gc_grace_seconds = 1")
    for c in range(1, 7):
        first.run(ALL, f"INSERT INTO {marks} (k, c) VALUES (1, {c})")
    first.node.admin("disablehandoff")
    third.node.stop()
    first.run(QUORUM, f"DELETE FROM {marks} WHERE k = 1 AND c >= 2 AND c <= 4")
    time.sleep(2)
    for member in first, second:
        member.node.flush(*marks.split("."))
        member.node.compact(*marks.split("."))
    third.start()
    first.node.stop()
    settle(members)
    select = f"SELECT c FROM {marks} WHERE k = 1 ORDER BY c DESC"
    assert third.run(QUORUM, select, 2) == [(6,), (5,), (1,)]


def test_filtering_sees_the_merged_rows_of_diverged_replicas(members, create):
    first, second, third = members
    columns = "k int, c int, s int STATIC, a int, b int, tags set<int>, PRIMARY KEY (k, c)"
    filters = {
        "a = 1 AND b = 1": [(0, 0)],
        "a = 0 AND b = 1": [(1, 0), (1, 1), (1, 2)],
        "a = 0 AND b = 0": [(1, 3)],
        "tags CONTAINS 7 PER PARTITION LIMIT 1": [(1, 0)],
        "k = 1 AND b = 0 LIMIT 1": [(1, 3)],
        "s = 0 AND c = 0": [(1, 0)],
    }
    # A read repairs what it passes, so each filter has a table of its own.
    tables = [create(columns) for _ in filters]

    def write(member, level, *statements):
        for table in tables:
            member.run(
                level, f"BEGIN BATCH {'; '.join(statements)}; APPLY BATCH".replace("@", table)
            )

    keys = "WHERE k IN (0, 1) AND c IN (0, 1, 2, 3)"
    write(first, ALL, f"UPDATE @ SET s = 0, a = 0, b = 0, tags = {{7}} {keys}")
    first.node.admin("disablehandoff")
    third.node.stop()
    write(
        first,
        QUORUM,
        "UPDATE @ SET s = 1, a = 1, tags = tags - {7} WHERE k = 0 AND c = 0",
        "DELETE FROM @ WHERE k = 0 AND c > 0",
    )
    third.start()
    first.node.admin("enablehandoff")
    third.node.admin("disablehandoff")
    second.node.stop()
    settle(members)
    write(
        third,
        QUORUM,
        "UPDATE @ SET b = 1 WHERE k = 0 AND c = 0",
        "UPDATE @ SET b = 1 WHERE k = 1 AND c IN (0, 1, 2)",
    )
    second.start()
    third.node.admin("enablehandoff")
    first.node.stop()
    settle(members)

    for index, (table, (where, expected)) in enumerate(zip(tables, filters.items(), strict=True)):
        assert second.run(ONE, f"SELECT a, b FROM {table} WHERE k = 0") == [(1, 0)]
        assert third.run(ONE, f"SELECT a, b FROM {table} WHERE k = 0 LIMIT 1") == [(0, 1)]
        select = f"SELECT k, c FROM {table} WHERE {where} ALLOW FILTERING"
        assert (second, third)[index % 2].run(QUORUM, select, 1 + index % 3) == expected, where


def test_the_partitions_of_an_in_are_read_side_by_side(members, create):
    first, table = members[0], create("k int, c int, v int, PRIMARY KEY (k, c)")
    keys = tuple(range(10))
    first.run(ALL, f"UPDATE {table} SET v = 0 WHERE k IN {keys} AND c IN (1, 2, 3)")

    def reads_sent(clauses):
        select = SimpleStatement(f"SELECT c FROM {table} {clauses}", consistency_level=ALL)
        steps = [event.description for event in trace_of(first.session, select).events]
        first_answer = next(i for i, step in enumerate(steps) if step.startswith("Answer from"))
        sent = [i for i, step in enumerate(steps) if step.startswith("Sending a")]
        return sum(i < first_answer for i in sent) // 3, len(sent) // 3

    at_once, in_all = reads_sent(f"WHERE k IN {keys}")
    assert at_once > 1 and in_all == 10
    assert reads_sent(f"WHERE k IN {keys} LIMIT 1") == (1, 1)


def test_reads_turn_away_from_a_replica_that_has_been_slow(members, create):
    first, *others = members
    table = create("k int PRIMARY KEY")
    first.run(ONE, f"ALTER TABLE {table} WITH speculative_retry = 'NONE'")
    select = f"SELECT k FROM {table} WHERE k = 0"

    def asked():
        trace = trace_of(first.session, SimpleStatement(select, consistency_level=QUORUM))
        sent = [e.description.split() for e in trace.events if e.description.startswith("Sending")]
        return [member for member in others if any(member.address in step[-1] for step in sent)]

    (slow,) = asked()
    with paused(slow):
        reads = [first.send(ALL, select) for _ in range(32)]
        time.sleep(2)
    for read in reads:
        read.result()
    assert asked() == [member for member in others if member is not slow]


def test_a_long_aggregate_is_given_up_when_its_client_leaves(members):
    first, second, _ = members
    manto("bench", "-h", first.address, "--keyspace", "left", "--rows", 20000, "load")
    with closing(wire.Connection(first.address, 4)) as client:
        client.start()
        count = wire.sized(b"SELECT count(*) FROM left.kv") + client.parameters()
        with paused(second):
            client.send(wire.QUERY, count)
            client.socket.shutdown(socket.SHUT_WR)
            time.sleep(1.5)
        assert b"given up" in client.receive().data


def test_a_trace_follows_a_request_to_every_replica(members, create):
    first, _, third = members
    table = create("k int PRIMARY KEY, v int")

    def trace(text):
        return trace_of(first.session, SimpleStatement(text, consistency_level=ALL))

    write = trace(f"INSERT INTO {table} (k, v) VALUES (0, 0)")
    claim = trace(f"UPDATE {table} SET v = 1 WHERE k = 0 IF v = 0")
    for at in (member.node.address for member in members):
        assert_in_order(write, f"write to {at}", f"{at}: Commit log synced", "3 replicas have ack")
        assert_in_order(
            claim,
            f"Paxos prepare to {at}",
            f"Paxos accept to {at}",
            f"{at}: Handling a Paxos commit",
        )

    first.node.admin("disablehandoff")
    third.node.stop()
    settle(members)
    missed = SimpleStatement(f"UPDATE {table} SET v = 2 WHERE k = 0", consistency_level=QUORUM)
    stale = third.node.address
    assert_in_order(trace_of(first.session, missed), f"Replica {stale} is down")
    third.start()
    first.node.admin("enablehandoff")
    settle(members)
    assert_in_order(
        trace(f"SELECT v FROM {table} WHERE k = 0"),
        "Digest mismatch",
        f"{stale}: Reading a partition of {table}",
        f"read repair to {stale}",
        f"{stale}: Commit log synced",
    )
