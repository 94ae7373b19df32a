"""Two data centres of five nodes, RF 3 in each, and the link between them."""

import pytest
from cassandra import ConsistencyLevel as Level
from cassandra import Unavailable, WriteTimeout

from harness import wait_for
from members import create_keyspace, running_cluster, settle
from network import cut

KEYS = range(200)


def test_each_side_goes_on_alone_and_they_agree_afterwards(tmp_path_factory):
    options = [["--dc", dc, "--rack", f"r{i % 3}"] for dc in ("east", "west") for i in range(5)]
    with running_cluster(tmp_path_factory, options) as members:
        east, west = members[:5], members[5:]
        create_keyspace(east[0], "ks", {"east": 3, "west": 3})
        east[0].session.execute("CREATE TABLE ks.t (k int PRIMARY KEY, east int, west int, v text)")
        east[0].session.execute("CREATE TABLE ks.hits (k int PRIMARY KEY, n counter)")
        for key in KEYS:
            members[key % 10].run(Level.EACH_QUORUM, f"INSERT INTO ks.t (k, v) VALUES ({key}, '')")

        def work(name, side, keys):
            for key in keys:
                writer, reader = side[key % 5], side[(key + 1) % 5]
                update = f"UPDATE ks.t SET {name} = {key}, v = '{name}' WHERE k = {key}"
                writer.run(Level.LOCAL_QUORUM, update)
                writer.run(Level.LOCAL_QUORUM, f"UPDATE ks.hits SET n = n + 1 WHERE k = {key}")
                select = f"SELECT v FROM ks.t WHERE k = {key}"
                assert reader.run(Level.LOCAL_QUORUM, select) == [(name,)]

        everywhere = "UPDATE ks.t SET v = 'both' WHERE k = -1"
        with cut(east, west):
            # First while each side still takes the other to be up, then once it knows better.
            with pytest.raises((WriteTimeout, Unavailable)):
                east[0].run(Level.EACH_QUORUM, everywhere)
            work("east", east, KEYS[:100])
            work("west", west, KEYS[:100])
            settle(east)
            settle(west)
            work("east", east, KEYS[100:])
            work("west", west, KEYS[100:])
            for member in members:
                for level in Level.EACH_QUORUM, Level.QUORUM:
                    with pytest.raises(Unavailable):
                        member.run(level, everywhere)
            east[1].run(Level.LOCAL_QUORUM, "DELETE FROM ks.t WHERE k = 0")
            claim = "UPDATE ks.t SET v = 'claimed' WHERE k = 1 IF v = 'west'"
            assert west[1].run(Level.LOCAL_QUORUM, claim, serial=Level.LOCAL_SERIAL) == [(True,)]
            with pytest.raises(Unavailable):
                west[1].run(Level.LOCAL_QUORUM, claim, serial=Level.SERIAL)

        settle(members)
        rows = [(1, 1, 1, "claimed")] + [(key, key, key, "west") for key in KEYS[2:]]

        def is_whole(member):
            """At LOCAL_ONE a replica answers alone, so only hints can have brought it the rows."""
            found = member.run(Level.LOCAL_ONE, "SELECT k, east, west, v FROM ks.t")
            hits = member.run(Level.LOCAL_ONE, "SELECT n FROM ks.hits")
            return sorted(row for row in found if row[0] >= 0) == rows and hits == [(2,)] * 200

        wait_for(lambda: all(map(is_whole, members)), "both sides to agree")
        west[0].run(Level.EACH_QUORUM, everywhere)
        assert east[0].run(Level.LOCAL_QUORUM, "SELECT v FROM ks.t WHERE k = -1") == [("both",)]
