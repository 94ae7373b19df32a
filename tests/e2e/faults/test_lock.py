"""Sixteen clients on three nodes race for one lock, 500 times."""

import time

from cassandra import ConsistencyLevel as Level

from members import PATIENT, create_keyspace, running_cluster

TAKE = "INSERT INTO ks.latch (name, holder) VALUES ('mill', {}) IF NOT EXISTS USING TTL 30"


def test_each_round_has_one_winner_after_a_release_or_an_expiry(tmp_path_factory):
    with running_cluster(tmp_path_factory, [PATIENT] * 3, (2, 1, 3)) as members:
        create_keyspace(members[0], "ks", 3)
        members[0].session.execute("CREATE TABLE ks.latch (name text PRIMARY KEY, holder int)")
        for turn in range(500):
            racers = [members[i % 3].send(Level.QUORUM, TAKE.format(i)) for i in range(16)]
            replies = [racer.result().one() for racer in racers]
            winner = replies.index((True,))
            assert sorted(replies) == [(False, "mill", winner)] * 15 + [(True,)]
            member = members[turn % 3]
            holder = member.run(Level.SERIAL, "SELECT holder FROM ks.latch WHERE name = 'mill'")
            assert holder == [(winner,)]
            if turn == 250:
                time.sleep(31)
            else:
                release = f"DELETE FROM ks.latch WHERE name = 'mill' IF holder = {winner}"
                assert member.run(Level.QUORUM, release) == [(True,)]
