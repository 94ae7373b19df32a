"""The eleven consistency levels and their errors, on five nodes that each hold every row."""

import resource
from contextlib import suppress

import pytest
from cassandra import ConsistencyLevel as Level
from cassandra import ReadFailure, ReadTimeout, Unavailable, WriteFailure, WriteTimeout, WriteType

from harness import unique_name, wait_for
from members import (
    PATIENT,
    REQUEST_TIMEOUTS,
    create_keyspace,
    paused,
    restore,
    running_cluster,
    settle,
)

pytestmark = pytest.mark.manto_only

PLACES = ["east", "east", "east", "west", "west"]
# What each level asks of a coordinator in the east: so many nodes, among these.
EAST, WEST, BOTH = {0, 1, 2}, {3, 4}, {0, 1, 2, 3, 4}
NEEDS = {
    Level.ANY: [],
    Level.ONE: [(1, BOTH)],
    Level.TWO: [(2, BOTH)],
    Level.THREE: [(3, BOTH)],
    Level.QUORUM: [(3, BOTH)],
    Level.ALL: [(5, BOTH)],
    Level.LOCAL_ONE: [(1, EAST)],
    Level.LOCAL_QUORUM: [(2, EAST)],
    Level.EACH_QUORUM: [(2, EAST), (2, WEST)],
    Level.SERIAL: [(3, BOTH)],
    Level.LOCAL_SERIAL: [(2, EAST)],
}
SERIALS = Level.SERIAL, Level.LOCAL_SERIAL


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    options = [["--dc", dc, "--phi-convict-threshold=16", *PATIENT] for dc in PLACES]
    with running_cluster(tmp_path_factory, options) as members:
        create_keyspace(members[0], "ks", {"east": 3, "west": 2})
        create_keyspace(members[0], "abroad", {"west": 1})
        for table in "ks.t", "abroad.t":
            members[0].session.execute(f"CREATE TABLE {table} (k int PRIMARY KEY, v int)")
        members[0].session.execute("CREATE TABLE ks.hits (k int PRIMARY KEY, n counter)")
        yield members


@pytest.fixture
def members(cluster):
    yield cluster
    restore(cluster)


def requests_at(member, level):
    """Send every kind of request that `level` applies to. Levels keep to their own keys."""
    read = f"SELECT * FROM ks.t WHERE k = {level}"
    if level in SERIALS:
        update = f"UPDATE ks.t SET v = 1 WHERE k = {level} IF v != 2"
        return [member.send(level, read), member.send(Level.ANY, update, serial=level)]
    texts = [f"INSERT INTO ks.t (k, v) VALUES ({level}, 1)"]
    if level != Level.ANY:
        texts += [read, "SELECT * FROM ks.t", f"UPDATE ks.hits SET n = n + 1 WHERE k = {level}"]
    return [member.send(level, text) for text in texts]


def test_each_level_is_unavailable_exactly_when_too_few_replicas_are_up(members):
    for down in set(), {4}, {4, 2}, {4, 2, 1}, {4, 2, 1, 3}, {2, 1}, {3, 4}:
        for i, member in enumerate(members):
            if i in down and member.is_running:
                member.node.stop()
            elif i not in down and not member.is_running:
                member.start()
        settle(members)
        for level, needs in NEEDS.items():
            unmet = [(n, len(among - down)) for n, among in needs if len(among - down) < n]
            for request in requests_at(members[0], level):
                if not unmet:
                    request.result()
                    continue
                with pytest.raises(Unavailable) as raised:
                    request.result()
                error = raised.value
                assert error.consistency == level
                assert (error.required_replicas, error.alive_replicas) in unmet


def test_any_needs_no_replica_and_local_one_needs_a_local_one(members):
    east, west = members[0], members[3:]
    east.run(Level.ONE, "INSERT INTO abroad.t (k, v) VALUES (1, 1)")
    with pytest.raises(Unavailable):
        east.run(Level.LOCAL_ONE, "SELECT * FROM abroad.t WHERE k = 1")
    for member in west:
        member.node.stop()
    settle(members)
    with pytest.raises(Unavailable):
        east.run(Level.ONE, "INSERT INTO abroad.t (k, v) VALUES (2, 2)")
    east.run(Level.ANY, "INSERT INTO abroad.t (k, v) VALUES (3, 3)")
    restore(members)
    scan = "SELECT k FROM abroad.t"
    wait_for(lambda: sorted(east.run(Level.ONE, scan)) == [(1,), (3,)], "the hint")


def test_a_slow_replica_is_passed_over_unless_the_table_says_never(members):
    first = members[0]
    create_keyspace(first, "pair", {"east": 3, "west": 2})
    tables = {}
    for policy in "NONE", "ALWAYS", "5ms", "99p", "MIN(99p,50ms)":
        name = tables[policy] = f"pair.{unique_name('t')}"
        first.session.execute(
            f"CREATE TABLE {name} (k int PRIMARY KEY) WITH speculative_retry = '{policy}'"
        )
        first.run(Level.ALL, f"INSERT INTO {name} (k) VALUES (1)")
    # At TWO the coordinator asks itself and its only live neighbour; the spares are in the west.
    members[2].node.stop()
    settle(members)
    before = first.metric("speculative_reads")
    answered = []
    with paused(members[1]):
        patient = first.send(Level.TWO, f"SELECT k FROM {tables.pop('NONE')} WHERE k = 1")
        patient.add_callbacks(answered.append, answered.append)
        for name in tables.values():
            assert first.run(Level.TWO, f"SELECT k FROM {name} WHERE k = 1") == [(1,)]
        assert not answered
    assert list(patient.result()) == [(1,)]
    assert first.metric("speculative_reads") >= before + 3


def test_the_other_data_centre_gets_one_copy_and_passes_it_on(members):
    first, count = members[0], 500
    first.session.execute("CREATE TABLE ks.copied (k int PRIMARY KEY)")
    before = first.metric("internode_requests_sent")
    inserts = [f"INSERT INTO ks.copied (k) VALUES ({key})" for key in range(count)]
    for request in [first.send(Level.ALL, insert) for insert in inserts]:
        request.result()
    # To itself, two neighbours and one node in the west. The remainder is gossip.
    assert (first.metric("internode_requests_sent") - before) // count == 4
    for member in members[3:]:
        assert member.run(Level.LOCAL_ONE, "SELECT count(*) FROM ks.copied") == [(count,)]


def test_a_replica_with_a_damaged_file_fails_only_the_reads_that_need_it(members):
    first, damaged = members[:2]
    first.session.execute("CREATE TABLE ks.frail (k int PRIMARY KEY, v text)")
    text = "".join(unique_name("") for _ in range(2000))
    first.run(Level.ALL, f"INSERT INTO ks.frail (k, v) VALUES (1, '{text}')")
    before = set(damaged.node.data.rglob("*"))
    damaged.node.flush("ks", "frail")
    added = set(damaged.node.data.rglob("*")) - before
    sstable = max((path for path in added if path.is_file()), key=lambda path: path.stat().st_size)
    damaged.node.stop()
    with sstable.open("r+b") as file:
        file.seek(5000)
        file.write(b"damage")
    restore(members)

    for select in "SELECT v FROM ks.frail WHERE k = 1", "SELECT v FROM ks.frail":
        with pytest.raises(ReadFailure) as raised:
            first.run(Level.ALL, select)
        error = raised.value
        assert (error.consistency, error.required_responses) == (Level.ALL, 5)
        assert list(error.error_code_map) == [damaged.address]
        for member in first, damaged:
            for level in Level.ONE, Level.LOCAL_QUORUM, Level.QUORUM:
                assert member.run(level, select) == [(text,)]
    first.session.execute("DROP TABLE ks.frail")


def test_a_replica_that_cannot_write_fails_only_the_writes_that_need_it(members):
    first, full = members[:2]
    insert = "INSERT INTO ks.t (k, v) VALUES (100, 1)"
    resource.prlimit(full.node.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    try:
        with pytest.raises(WriteFailure) as raised:
            first.run(Level.ALL, insert)
        first.run(Level.EACH_QUORUM, insert)
    finally:
        resource.prlimit(full.node.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
    error = raised.value
    assert (error.consistency, error.required_responses) == (Level.ALL, 5)
    assert (error.write_type, list(error.error_code_map)) == (WriteType.SIMPLE, [full.address])

    def accepted():
        with suppress(WriteFailure):
            return first.run(Level.ALL, insert) == []

    wait_for(accepted, "the replica to write again")


def test_silent_replicas_give_timeouts_that_say_what_was_missing(members):
    first = members[0]
    first.node.stop()
    first.node.options += [f"--{name}-timeout=300ms" for name in REQUEST_TIMEOUTS]
    first.node.options += ["--cas-contention-timeout=300ms"]
    restore(members)
    insert = "INSERT INTO ks.t (k, v) VALUES ({}, 0);".format
    writes = {
        WriteType.SIMPLE: insert(200),
        WriteType.UNLOGGED_BATCH: f"BEGIN UNLOGGED BATCH {insert(201)} {insert(202)} APPLY BATCH",
        WriteType.BATCH_LOG: f"BEGIN BATCH {insert(203)} {insert(204)} APPLY BATCH",
        WriteType.COUNTER: "UPDATE ks.hits SET n = n + 1 WHERE k = 200",
        WriteType.CAS: "DELETE FROM ks.t WHERE k = 205 IF EXISTS",
    }
    with paused(*members[1:]):
        reads = [
            (level, first.send(level, select))
            for level in (Level.TWO, Level.QUORUM, Level.LOCAL_QUORUM, Level.ALL, *SERIALS)
            for select in ("SELECT * FROM ks.t WHERE k = 206", "SELECT * FROM ks.t")
        ]
        sent = {kind: first.send(Level.ALL, text) for kind, text in writes.items()}
        for level, request in reads:
            with pytest.raises(ReadTimeout) as raised:
                request.result()
            assert raised.value.received_responses <= 1
            assert raised.value.required_responses == NEEDS[level][0][0]
            assert level in SERIALS or raised.value.consistency == level
        for kind, request in sent.items():
            with pytest.raises(WriteTimeout) as raised:
                request.result()
            assert raised.value.write_type == kind
            assert raised.value.received_responses < raised.value.required_responses
