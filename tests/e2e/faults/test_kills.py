"""The driver as it comes, with every node among its hosts, through kill -9."""

from itertools import count

from cassandra import ConsistencyLevel as Level

from harness import connect
from members import create_keyspace, restore, running_cluster, settle
from traffic import FAILED, traffic

CLIENTS = 8


def value_of(key):
    return f"{key:09}" * 100


def test_quorum_traffic_goes_on_and_no_acknowledged_write_is_lost(tmp_path_factory, request):
    # Small memtables, so that kills also meet flushes and compactions.
    with running_cluster(tmp_path_factory, [["--memtable-space=4MiB"]] * 3, (2, 1, 3)) as members:
        create_keyspace(members[0], "ks", 3)
        members[0].session.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v text)")
        session = connect(*(member.address for member in members))
        request.addfinalizer(session.cluster.shutdown)
        insert = session.prepare("INSERT INTO ks.t (k, v) VALUES (?, ?)")
        select = session.prepare("SELECT v FROM ks.t WHERE k = ?")
        insert.consistency_level = select.consistency_level = Level.QUORUM
        keys, acknowledged, errors = count(), [], []

        def write_and_read():
            key = next(keys)
            try:
                session.execute(insert, [key, value_of(key)])
                acknowledged.append(key)
                assert session.execute(select, [key]).one().v == value_of(key)
            except FAILED as error:
                errors.append(error)
                return False
            return True

        with traffic([write_and_read] * CLIENTS) as clients:
            for victim in members * 3:
                clients.wait_for_progress(100)
                victim.node.kill()
                clients.wait_for_progress(100)
                restore(members)
            print(f"{len(errors)} errors while one node at a time was down: {errors[:3]}")
            for member in members:
                member.node.process.kill()
            for member in members:
                member.node.kill()
            restore(members)
            clients.wait_for_progress(10)

        print(f"{len(acknowledged)} acknowledged writes")
        for absent, reader in zip(members, members[1:] + members[:1], strict=True):
            absent.node.kill()
            settle(members)
            found = dict(reader.run(Level.QUORUM, "SELECT k, v FROM ks.t"))
            assert [key for key in acknowledged if found.get(key) != value_of(key)] == []
            restore(members)
