"""Pages of any size join up to the whole answer, and are bounded in bytes."""

import itertools
import random

import pytest
from cassandra import InvalidRequest
from cassandra.cluster import NoHostAvailable
from cassandra.protocol import ProtocolException
from cassandra.query import SimpleStatement

from queries import assert_invalid, pages, rows, storage_stages

PARTITIONS = 8


@pytest.fixture(scope="module")
def ragged(cql, table):
    """A table with holes and lone static rows, and its (k, c, d, s, v) in the order of a scan."""
    name = table("k int, c int, d int, s int STATIC, v int, PRIMARY KEY (k, c, d)")
    rng = random.Random(7)
    stored = {}
    for k in range(PARTITIONS):
        cells = {(c, d): rng.randrange(4) for c in range(4) for d in range(3)}
        static = k if k % 2 else None
        inserts = "".join(
            f"INSERT INTO {name} (k, c, d, v) VALUES ({k}, {c}, {d}, {v});"
            for (c, d), v in cells.items()
        )
        cql.execute(f"BEGIN BATCH {inserts} APPLY BATCH")
        cql.execute(f"UPDATE {name} SET s = %s WHERE k = {k}", [static])
        first = 0 if k in (2, 3) else rng.randrange(4)
        last = 3 if k in (2, 3) else first
        cql.execute(f"DELETE FROM {name} WHERE k = {k} AND c >= {first} AND c <= {last}")
        left = [(k, c, d, static, v) for (c, d), v in cells.items() if not first <= c <= last]
        stored[k] = left or ([(k, None, None, static, None)] if static else [])
    tokens = {k: rows(cql, f"SELECT token(k) FROM {name} WHERE k = {k}") for k in stored}
    return name, [row for k in sorted(stored, key=tokens.get) for row in stored[k]]


def first_of_each_partition(table_rows, count):
    groups = itertools.groupby(table_rows, key=lambda row: row[0])
    return [row for _, group in groups for row in itertools.islice(group, count)]


def counts(table_rows, width):
    groups = itertools.groupby(table_rows, key=lambda row: row[:width])
    return [(*key, len(list(group))) for key, group in groups]


def queries_and_answers(scan):
    named = sorted((row for row in scan if row[0] in (1, 2, 3, 6)), key=lambda row: row[0])
    high = [row for row in scan if (row[4] or 0) > 1]
    return {
        "* FROM {}": scan,
        "* FROM {} LIMIT 13": scan[:13],
        "* FROM {} PER PARTITION LIMIT 4 LIMIT 22": first_of_each_partition(scan, 4)[:22],
        "* FROM {} WHERE k IN (6, 3, 2, 1)": named,
        "* FROM {} WHERE k IN (6, 3, 2, 1) PER PARTITION LIMIT 2": first_of_each_partition(
            named, 2
        ),
        "* FROM {} WHERE k = 1 ORDER BY c DESC": [row for row in scan[::-1] if row[0] == 1],
        "* FROM {} WHERE v > 1 ALLOW FILTERING": high,
        "* FROM {} WHERE v > 1 PER PARTITION LIMIT 3 ALLOW FILTERING": first_of_each_partition(
            high, 3
        ),
        "* FROM {} WHERE s > 2 ALLOW FILTERING": [row for row in scan if (row[3] or 0) > 2],
        "DISTINCT k, s FROM {}": [(row[0], row[3]) for row in first_of_each_partition(scan, 1)],
        "count(*) FROM {}": [(len(scan),)],
        "count(*), count(1) FROM {} WHERE k IN (6, 3, 2, 1)": [(len(named), len(named))],
        "count(*) FROM {} WHERE v > 1 ALLOW FILTERING": [(len(high),)],
        "k, count(*) FROM {} GROUP BY k": counts(scan, 1),
        "k, c, count(*) FROM {} GROUP BY k, c LIMIT 11": counts(scan, 2)[:11],
        "k, c, count(*) FROM {} GROUP BY k, c PER PARTITION LIMIT 2": first_of_each_partition(
            counts(scan, 2), 2
        ),
        "k, c, count(*) FROM {} WHERE k IN (1, 2, 3, 6) GROUP BY k, c": counts(named, 2),
    }


def test_pages_join_up_to_the_answer(cql, shared_node, ragged):
    name, scan = ragged
    sizes = {"written": (1, 3, 1000), "flushed": (2, 9), "compacted": (4,)}
    for stage in storage_stages(shared_node, name):
        for (query, answer), size in itertools.product(
            queries_and_answers(scan).items(), sizes[stage]
        ):
            got = list(pages(cql, "SELECT " + query.format(name), size))
            assert sum(got, []) == answer, (query, size, stage)
            assert max(map(len, got)) <= size


@pytest.mark.manto_only
def test_a_long_in_finds_partitions_of_every_size(cql, table):
    name = table("k int, c int, v blob, PRIMARY KEY (k, c)")
    rng = random.Random(3)
    # Rows, and the bytes of each: these are read whole, cut, or dropped and read again.
    shapes = [(0, 0)] * 20 + [(1, 10)] * 60 + [(40, 10)] * 10 + [(5, 20_000), (1, 700_000)] * 5
    rng.shuffle(shapes)
    update = cql.prepare(f"UPDATE {name} SET v = ? WHERE k = ? AND c IN ?")
    for k, (count, size) in enumerate(shapes):
        cql.execute(update, [bytes(size), k, list(range(count))])
    stored = [(k, c) for k, (count, _) in enumerate(shapes) for c in range(count)]
    named = f"FROM {name} WHERE k IN {tuple(range(len(shapes)))}"
    for query, answer in {
        f"k, c {named}": stored,
        f"k, c {named} AND c > 3 LIMIT 70": [row for row in stored if row[1] > 3][:70],
        f"k, c {named} PER PARTITION LIMIT 2": first_of_each_partition(stored, 2),
        f"k, count(*) {named} GROUP BY k": counts(stored, 1),
    }.items():
        for size in None, 37:
            assert rows(cql, f"SELECT {query}", None, size) == answer, (query, size)


def test_filtered_groups_are_paged_across_range_deletions(cql, ragged):
    """Cassandra 5.0.9 fails this read with an open range tombstone."""
    name, scan = ragged
    query = f"SELECT k, c, count(*) FROM {name} WHERE v > 1 GROUP BY k, c ALLOW FILTERING"
    for size in (1, 2, 5):
        assert rows(cql, query, page_size=size) == counts([r for r in scan if (r[4] or 0) > 1], 2)


def test_a_paging_state_serves_another_connection_and_page_size(cql, new_session, ragged):
    name, scan = ragged
    query = f"SELECT * FROM {name} LIMIT 30"
    state = cql.execute(SimpleStatement(query, fetch_size=7)).paging_state
    rest = new_session(schema_metadata_enabled=False).execute(
        SimpleStatement(query, fetch_size=10), paging_state=state
    )
    assert [tuple(row) for row in rest] == scan[7:30]


def test_rows_sorted_across_partitions_are_not_paged(cql, ragged):
    query = f"SELECT c FROM {ragged[0]} WHERE k IN (0, 1) ORDER BY c DESC"
    assert rows(cql, query) == sorted([(row[1],) for row in ragged[1] if row[0] < 2], reverse=True)
    assert rows(cql, query.replace("(0, 1)", "()"), page_size=5) == []
    with pytest.raises(InvalidRequest, match="Cannot page queries with both ORDER BY and a IN"):
        rows(cql, query, page_size=5)


@pytest.mark.manto_only
def test_a_damaged_or_foreign_paging_state_is_refused(cql, new_session, table, ragged):
    query = SimpleStatement(f"SELECT * FROM {ragged[0]}", fetch_size=2)
    state = cql.execute(query).paging_state
    other = SimpleStatement(f"SELECT * FROM {table('k int PRIMARY KEY')}", fetch_size=2)
    flipped = state[:5] + bytes([state[5] ^ 1]) + state[6:]
    elsewhere = SimpleStatement(f"SELECT * FROM {ragged[0]} WHERE k = 99", fetch_size=2)
    damaged = [(query, flipped), (query, state[:-1]), (query, b"\1")]
    for statement, bad in [*damaged, (other, state), (elsewhere, state)]:
        # The driver drops a connection that gets a protocol error.
        with pytest.raises((ProtocolException, NoHostAvailable), match="the paging state"):
            new_session(schema_metadata_enabled=False).execute(statement, paging_state=bad)


@pytest.mark.manto_only
def test_a_paging_state_outlives_its_index_if_the_new_one_sorts_alike(cql, new_session, table):
    name = table("k int PRIMARY KEY, v text")
    for key, value in enumerate("aBcD"):
        cql.execute(f"INSERT INTO {name} (k, v) VALUES ({key}, '{value}')")
    query = SimpleStatement(f"SELECT v FROM {name} ORDER BY v", fetch_size=2)

    def index_again(options):
        cql.execute(f"DROP INDEX IF EXISTS {name}_v")
        on = f"{name.split('.')[1]}_v ON {name} (v)"
        cql.execute(f"CREATE INDEX {on} USING 'sai' WITH OPTIONS = {options}")

    index_again({})
    state = cql.execute(query).paging_state
    index_again({})
    assert cql.execute(query, paging_state=state).current_rows == [("a",), ("c",)]
    index_again({"case_sensitive": "false"})
    with pytest.raises((ProtocolException, NoHostAvailable), match="the paging state"):
        new_session(schema_metadata_enabled=False).execute(query, paging_state=state)


@pytest.fixture(scope="module")
def heavy(cql, table):
    name = table("k int, c int, v blob, PRIMARY KEY (k, c)")
    insert = cql.prepare(f"INSERT INTO {name} (k, c, v) VALUES (?, ?, ?)")
    for k, c in itertools.product(range(3), range(5)):
        cql.execute(insert, (k, c, bytes([c]) * 600_000))
    return name


@pytest.mark.manto_only
def test_a_page_is_cut_by_its_bytes_and_no_row_is_lost(cql, heavy):
    got = list(pages(cql, f"SELECT k, c, v FROM {heavy}", 5000))
    assert max(map(len, got)) <= 7
    assert sorted(row[:2] for row in sum(got, [])) == list(itertools.product(range(3), range(5)))
    assert all(v == bytes([c]) * 600_000 for _, c, v in sum(got, []))


def test_large_values_change_no_count(cql, heavy):
    assert rows(cql, f"SELECT count(*), count(v) FROM {heavy}") == [(15, 15)]
    assert rows(cql, f"SELECT count(*) FROM {heavy}") == [(15,)]
    assert rows(cql, f"SELECT count(*) FROM {heavy} WHERE k IN (0, 2) AND c > 0") == [(8,)]
    assert rows(cql, f"SELECT count(v) FROM {heavy} GROUP BY k", page_size=2) == [(5,)] * 3


@pytest.mark.manto_only
def test_an_unpaged_result_has_a_limit(cql, heavy):
    assert_invalid(cql, f"SELECT {', '.join('v' * 8)} FROM {heavy}", "larger than 64 MiB")
    one_row = f"SELECT {', '.join('v' * 120)} FROM {heavy} WHERE k = 0 AND c = 0"
    assert_invalid(cql, one_row, "larger than 64 MiB")
    assert_invalid(cql, one_row.replace("SELECT", "SELECT ttl(v),"), "larger than 64 MiB")
