"""Lightweight transactions on one node. test_consistency.py races them across three."""

import time

import pytest
from cassandra import ConsistencyLevel, InvalidRequest, Unavailable
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.query import SimpleStatement

from harness import wait_for


def at(level, text, **options):
    return SimpleStatement(text, consistency_level=level, **options)


def rows(result):
    return [tuple(row) for row in result]


@pytest.fixture(scope="module")
def pairs(table):
    return table("k int PRIMARY KEY, v int")


def test_conditions_see_and_report_the_current_row(cql, pairs):
    insert = f"INSERT INTO {pairs} (k, v) VALUES (1, %s) IF NOT EXISTS"
    assert rows(cql.execute(insert, [10])) == [(True,)]
    assert rows(cql.execute(insert, [11])) == [(False, 1, 10)]
    assert rows(cql.execute(f"UPDATE {pairs} SET v = 12 WHERE k = 1 IF v = 11")) == [(False, 10)]
    assert cql.execute(f"UPDATE {pairs} SET v = 12 WHERE k = 1 IF v = 10").was_applied
    for level in ConsistencyLevel.SERIAL, ConsistencyLevel.LOCAL_SERIAL, ConsistencyLevel.ONE:
        assert rows(cql.execute(at(level, f"SELECT v FROM {pairs} WHERE k = 1"))) == [(12,)]
    assert cql.execute(f"DELETE FROM {pairs} WHERE k = 1 IF EXISTS").was_applied
    assert not cql.execute(f"DELETE FROM {pairs} WHERE k = 1 IF EXISTS").was_applied


def test_a_conditional_batch_applies_whole_or_not_at_all(cql, table):
    bills = table("k int, c int, total int STATIC, v int, PRIMARY KEY (k, c)")
    cql.execute(f"INSERT INTO {bills} (k, total) VALUES (1, 0)")
    batch = (
        f"BEGIN BATCH UPDATE {bills} SET total = %s WHERE k = 1 IF total = %s; "
        f"INSERT INTO {bills} (k, c, v) VALUES (1, %s, 5) IF NOT EXISTS; APPLY BATCH"
    )
    assert cql.execute(batch, [5, 0, 1]).was_applied
    assert not cql.execute(batch, [10, 0, 2]).one()[0]
    assert not cql.execute(batch, [10, 5, 1]).one()[0]
    assert rows(cql.execute(f"SELECT c, total FROM {bills}")) == [(1, 5)]


@pytest.mark.manto_only
@pytest.mark.threads
def test_32_contenders_get_one_winner_and_no_timeout(cql, pairs):
    cql.execute(f"INSERT INTO {pairs} (k, v) VALUES (2, 0) IF NOT EXISTS")
    step = cql.prepare(f"UPDATE {pairs} SET v = ? WHERE k = 2 IF v = ?")
    for value in range(8):
        replies = execute_concurrent_with_args(cql, step, [(value + 1, value)] * 32, concurrency=32)
        outcomes = sorted(tuple(reply.one()) for _, reply in replies)
        assert outcomes == [(False, value + 1)] * 31 + [(True,)]


@pytest.mark.manto_only
def test_plain_and_conditional_writes_apply_in_order(new_session, pairs):
    for client_stamps in True, False:
        session = new_session(schema_metadata_enabled=False)
        session.use_client_timestamp = client_stamps
        for value in range(20):
            insert = f"INSERT INTO {pairs} (k, v) VALUES (3, {value}) IF NOT EXISTS"
            assert session.execute(insert).was_applied
            session.execute(f"DELETE FROM {pairs} WHERE k = 3")
            assert rows(session.execute(f"SELECT v FROM {pairs} WHERE k = 3")) == []


@pytest.mark.manto_only
def test_a_transaction_overwrites_a_write_from_a_fast_clock(cql, pairs):
    ahead = time.time_ns() // 1000 + 200_000
    cql.execute(f"INSERT INTO {pairs} (k, v) VALUES (4, 1) USING TIMESTAMP {ahead}")
    assert cql.execute(f"UPDATE {pairs} SET v = 2 WHERE k = 4 IF v = 1").was_applied
    assert rows(cql.execute(f"SELECT v FROM {pairs} WHERE k = 4")) == [(2,)]
    # Later tests mix the client's timestamps with the node's, which have moved ahead.
    wait_for(lambda: time.time_ns() // 1000 > ahead + 1000, "the clock")


def test_a_lease_can_be_taken_once_it_expires(cql, pairs):
    take = f"INSERT INTO {pairs} (k, v) VALUES (%s, %s) IF NOT EXISTS USING TTL %s"
    assert cql.execute(take, [5, 1, 1000]).was_applied
    assert not cql.execute(take, [5, 2, 1000]).was_applied
    assert cql.execute(take, [6, 1, 1]).was_applied
    wait_for(lambda: cql.execute(take, [6, 2, 1000]).was_applied, "the lease to expire")
    assert rows(cql.execute(f"SELECT v FROM {pairs} WHERE k = 6")) == [(2,)]


def test_truncate_frees_every_key(cql, table):
    locks = table("k int PRIMARY KEY")
    for _ in range(2):
        assert cql.execute(f"INSERT INTO {locks} (k) VALUES (1) IF NOT EXISTS").was_applied
        cql.execute(f"TRUNCATE {locks}")


def test_levels_that_do_not_fit_are_refused(cql, pairs):
    plain = f"INSERT INTO {pairs} (k, v) VALUES (7, 1)"
    for level, text, phrase in [
        (ConsistencyLevel.SERIAL, plain, "must use conditional updates"),
        (ConsistencyLevel.SERIAL, plain + " IF NOT EXISTS", "commit consistency"),
        (ConsistencyLevel.EACH_QUORUM, plain + " IF NOT EXISTS", "not compatible"),
        (ConsistencyLevel.ANY, f"SELECT * FROM {pairs} WHERE k = 7", "only supported for writes"),
    ]:
        with pytest.raises(InvalidRequest, match=phrase):
            cql.execute(at(level, text))
    assert rows(cql.execute(f"SELECT * FROM {pairs} WHERE k = 7")) == []


@pytest.mark.manto_only
def test_an_unavailable_commit_level_writes_nothing(cql, pairs):
    with pytest.raises(Exception, match="Cannot achieve consistency level TWO") as raised:
        cql.execute(at(ConsistencyLevel.TWO, f"INSERT INTO {pairs} (k) VALUES (8) IF NOT EXISTS"))
    errors = getattr(raised.value, "errors", {"": raised.value}).values()
    assert all(isinstance(error, Unavailable) for error in errors)
    assert (
        rows(cql.execute(at(ConsistencyLevel.SERIAL, f"SELECT * FROM {pairs} WHERE k = 8"))) == []
    )
