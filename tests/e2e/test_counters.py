"""Counters on one node. test_consistency.py has them on three."""

import pytest
from cassandra import ConsistencyLevel, InvalidRequest
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.query import SimpleStatement

GRID = "k int, c int, s counter STATIC, a counter, b counter, PRIMARY KEY (k, c)"


def rows(result):
    return [tuple(row) for row in result]


@pytest.fixture(scope="module")
def grid(table):
    return table(GRID)


def fill(cql, grid, key):
    for c in range(1, 5):
        cql.execute(
            f"UPDATE {grid} SET s = s + 1, a = a + {c}, b = b - {c} WHERE k = {key} AND c = {c}"
        )


def partition(cql, grid, key):
    return rows(cql.execute(f"SELECT c, s, a, b FROM {grid} WHERE k = {key}"))


# Cassandra 5.0.9 loses increments of the static counter here.
@pytest.mark.manto_only
@pytest.mark.threads
def test_concurrent_increments_all_count(cql, grid):
    add = cql.prepare(f"UPDATE {grid} SET a = a + ?, s = s + 1 WHERE k = 1 AND c = ?")
    execute_concurrent_with_args(cql, add, [(n, n % 2) for n in range(600)], concurrency=64)
    evens, odds = sum(range(0, 600, 2)), sum(range(1, 600, 2))
    assert partition(cql, grid, 1) == [(0, 600, evens, None), (1, 600, odds, None)]


def test_zero_is_a_value_and_overflow_wraps(cql, grid):
    for _ in range(2):
        cql.execute(f"UPDATE {grid} SET a = a + 0, b = b + {2**63 - 1} WHERE k = 2 AND c = 1")
    assert partition(cql, grid, 2) == [(1, None, 0, -2)]


def test_a_batch_adds_up_its_increments(cql, grid):
    updates = [f"UPDATE {grid} SET a = a + 2 WHERE k = {k} AND c = 1;" for k in (3, 4, 3, 5, 3)]
    cql.execute(f"BEGIN COUNTER BATCH {' '.join(updates)} APPLY BATCH")
    assert [partition(cql, grid, k)[0][2] for k in (3, 4, 5)] == [6, 2, 2]


def test_each_kind_of_delete_removes_what_it_names(cql, grid):
    fill(cql, grid, 6)
    cql.execute(f"DELETE a FROM {grid} WHERE k = 6 AND c = 1")
    cql.execute(f"DELETE FROM {grid} WHERE k = 6 AND c = 2")
    assert partition(cql, grid, 6) == [(1, 4, None, -1), (3, 4, 3, -3), (4, 4, 4, -4)]
    cql.execute(f"DELETE FROM {grid} WHERE k = 6 AND c > 1 AND c <= 3")
    cql.execute(f"DELETE s FROM {grid} WHERE k = 6")
    assert partition(cql, grid, 6) == [(1, None, None, -1), (4, None, 4, -4)]
    cql.execute(f"DELETE FROM {grid} WHERE k = 6")
    assert partition(cql, grid, 6) == []


def test_a_delete_beats_an_increment_in_its_batch(cql, grid):
    cql.execute(
        f"BEGIN COUNTER BATCH DELETE a FROM {grid} WHERE k = 7 AND c = 1; "
        f"UPDATE {grid} SET a = a + 1, b = b + 1 WHERE k = 7 AND c = 1; APPLY BATCH"
    )
    assert partition(cql, grid, 7) == [(1, None, None, 1)]


@pytest.mark.manto_only
def test_a_delete_spans_pages(cql, table):
    wide = table("k int, c text, n counter, PRIMARY KEY (k, c)")
    add = cql.prepare(f"UPDATE {wide} SET n = n + 1 WHERE k = 1 AND c = ?")
    execute_concurrent_with_args(cql, add, [(f"{n:04}" * 2000,) for n in range(100)])
    assert cql.execute(f"SELECT count(*) FROM {wide}").one()[0] == 100
    cql.execute(f"DELETE FROM {wide} WHERE k = 1")
    assert cql.execute(f"SELECT count(*) FROM {wide}").one()[0] == 0


def test_truncate_starts_from_zero(cql, table):
    hits = table("k int PRIMARY KEY, n counter")
    for _ in range(2):
        cql.execute(f"UPDATE {hits} SET n = n + 3 WHERE k = 1")
        assert rows(cql.execute(f"SELECT n FROM {hits}")) == [(3,)]
        cql.execute(f"TRUNCATE {hits}")


def test_levels_that_do_not_fit_are_refused(cql, grid):
    add = f"UPDATE {grid} SET a = a + 1 WHERE k = 8 AND c = 1"
    for level in ConsistencyLevel.ANY, ConsistencyLevel.SERIAL:
        with pytest.raises(InvalidRequest):
            cql.execute(SimpleStatement(add, consistency_level=level))
    assert partition(cql, grid, 8) == []


@pytest.mark.manto_only
def test_a_deleted_counter_restarts_from_zero_and_replay_adds_nothing(new_node):
    node = new_node()
    cql = node.connect()
    cql.execute(
        "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
    )
    cql.execute(f"CREATE TABLE ks.grid ({GRID}) WITH gc_grace_seconds = 0")
    once = [(c, 4, c, -c) for c in range(1, 5)]
    fill(cql, "ks.grid", 1)
    cql.execute("DELETE FROM ks.grid WHERE k = 1")
    node.flush()
    node.compact()
    fill(cql, "ks.grid", 1)
    assert partition(cql, "ks.grid", 1) == once

    node.kill()
    cql = node.start().connect()
    assert partition(cql, "ks.grid", 1) == once
    fill(cql, "ks.grid", 1)
    assert partition(cql, "ks.grid", 1) == [(c, 8, 2 * c, -2 * c) for c in range(1, 5)]
