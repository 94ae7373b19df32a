"""Index files through builds, restarts, damage and drops, and indexes on replicas that differ."""

import os
from pathlib import Path

import pytest
from cassandra import ConsistencyLevel as Level
from cassandra import ReadFailure

from harness import manto, wait_for
from members import UNREPAIRED, create_keyspace, restore, running_cluster
from queries import rows, run

pytestmark = pytest.mark.manto_only

POSTS = 3000
STATE = "SELECT is_queryable, percent_built FROM system_views.indexes WHERE keyspace_name = 'bench'"


def index_files(node):
    """The inode of each, without a stat that could come after the node's unlink."""
    shards = node.data.glob("shard-*")
    return {Path(e): e.inode() for shard in shards for e in os.scandir(shard) if ".idx" in e.name}


def bench(node, *workloads):
    """It checks every answer."""
    manto("bench", "--host", node.address, "--rows", POSTS, "--requests", 300, *workloads)


def check_queries(node):
    bench(node, "by-user", "by-time", "newest")


def flip(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 1]))


def test_index_files_follow_their_sstables_and_are_rebuilt_when_lost(new_node):
    node = new_node()
    bench(node, "load-posts")
    node.kill()
    check_queries(node.start())
    node.flush("bench")
    bench(node, "write-posts")
    node.flush("bench")
    flushed = index_files(node)
    assert len(flushed) == 8, "two indexes of two SSTables on two shards"
    check_queries(node.restart())
    assert index_files(node) == flushed, "a start rebuilds nothing"

    node.compact("bench")
    wait_for(lambda: not index_files(node).keys() & flushed.keys(), "old index files to go")
    node.stop()
    missing, cut, torn, flipped = sorted(index_files(node))
    stray = missing.with_name(missing.name + ".tmp3")
    missing.rename(stray)
    cut.write_bytes(cut.read_bytes()[:5000])
    flip(torn, torn.stat().st_size - 10)
    flip(flipped, 6000)
    check_queries(node.start())
    cql = node.connect(schema_metadata_enabled=False)
    for column in ("userid", "posttime"):
        assert len(rows(cql, f"SELECT postid FROM bench.posts ORDER BY {column}")) == POSTS + 300
    assert sorted(index_files(node)) == [missing, cut, torn, flipped]
    assert f"{flipped} is damaged" in node.log()

    cql.execute("DROP INDEX bench.posts_userid_idx")
    wait_for(lambda: len(index_files(node)) == 2, "the dropped index's files to go")
    node.stop()
    node.shards = 3
    check_queries(node.start())
    cql = node.connect(schema_metadata_enabled=False)
    cql.execute("TRUNCATE bench.posts")
    wait_for(lambda: not index_files(node), "the truncated table's files to go")
    assert rows(cql, "SELECT * FROM bench.posts WHERE userid = 1") == []


def test_rows_that_are_streamed_to_a_new_node_are_indexed_there(new_node):
    first = new_node(shards=1)
    bench(first, "load-posts")
    second = new_node("--seeds", first.address, shards=2)
    check_queries(second)
    second.flush("bench")
    assert len(index_files(second)) == 4, "two indexes on two shards"
    check_queries(first)


def test_an_index_answers_only_once_it_covers_all_that_was_there(new_node):
    node = new_node(shards=1)
    cql = node.connect(schema_metadata_enabled=False)
    cql.execute(
        "CREATE KEYSPACE bench WITH replication = "
        "{'class': 'SimpleStrategy', 'replication_factor': 1}"
    )
    cql.execute("CREATE TABLE bench.t (k int PRIMARY KEY, v int)")
    for key in range(2):
        node.flush("bench")
        cql.execute(f"INSERT INTO bench.t (k, v) VALUES ({key}, 7)")
    (table_id,) = rows(cql, "SELECT id FROM system_schema.tables WHERE keyspace_name = 'bench'")[0]
    # A directory in the way of its file holds the build up, though the memtable is done.
    last = max(node.data.rglob(f"{table_id}*.sst"), key=lambda path: path.stat().st_mtime_ns)
    obstacle = last.with_name(f"{last.stem}-1.idx.tmp")
    obstacle.mkdir()
    cql.execute("CREATE INDEX ON bench.t (v) USING 'sai'")
    query = "SELECT count(*) FROM bench.t WHERE v = 7"
    assert rows(cql, f"{query} ALLOW FILTERING") == [(2,)]
    with pytest.raises(ReadFailure, match=r"t_v_idx is still being built \(50% done\)"):
        rows(cql, query)
    assert rows(cql, STATE) == [(False, 50)]
    assert rows(cql, 'SELECT * FROM system."IndexInfo"') == []

    obstacle.rmdir()
    wait_for(lambda: rows(cql, STATE) == [(True, 100)], "the build")
    assert rows(cql, query) == [(2,)]
    run(cql, "INSERT INTO bench.t (k, v) VALUES (3, 7)")
    assert rows(cql, query) == [(3,)]


def test_replicas_that_differ_are_merged_before_a_row_is_judged(tmp_path_factory):
    options = [[*UNREPAIRED, "--hinted-handoff-enabled=false"]] * 3
    with running_cluster(tmp_path_factory, options, (2, 1, 1)) as members:
        first, second, third = members
        for keyspace, factor in (("spread", 1), ("ks", 3)):
            create_keyspace(first, keyspace, factor)
            table = f"{keyspace}.t"
            run(
                first.session,
                f"CREATE TABLE {table} (k int PRIMARY KEY, a int, b int) WITH read_repair = 'NONE'",
                *(f"CREATE INDEX ON {table} ({column}) USING 'sai'" for column in "ab"),
            )
            for key in range(30):
                first.run(Level.ALL, f"INSERT INTO {table} (k, a, b) VALUES ({key}, {key}, 0)")
            ordered = f"SELECT k FROM {table} WHERE b = 0 ORDER BY a DESC"
            assert third.run(Level.ONE, ordered, 7) == [(key,) for key in range(29, -1, -1)]

        own_writes = {
            first: ["UPDATE ks.t SET a = 100 WHERE k = 0", "DELETE FROM ks.t WHERE k IN (29, 28)"],
            second: ["UPDATE ks.t SET b = 2 WHERE k = 0", "UPDATE ks.t SET a = -1 WHERE k = 27"],
        }
        for writer, statements in own_writes.items():
            for other in members:
                if other is not writer:
                    other.node.stop()
            for statement in statements:
                writer.run(Level.ONE, statement)
            restore(members)

        def keys(level, clauses):
            return [key for (key,) in third.run(level, f"SELECT k FROM ks.t {clauses}", 2)]

        assert keys(Level.ONE, "ORDER BY a DESC LIMIT 3") == [29, 28, 27], "its own are stale"
        assert keys(Level.ALL, "ORDER BY a DESC LIMIT 3") == [0, 26, 25]
        assert sorted(keys(Level.ALL, "WHERE a > 25")) == [0, 26]
        assert keys(Level.ALL, "WHERE a = 100 AND b = 2") == [0]
        assert keys(Level.ALL, "WHERE b = 2 ORDER BY a") == [0]
        assert keys(Level.ALL, "WHERE a = 27 OR a = 29") == []
        assert keys(Level.SERIAL, "WHERE k = 1 AND a = 1") == [1]

        third.node.admin("repair", "ks")
        assert keys(Level.ONE, "ORDER BY a DESC LIMIT 3") == [0, 26, 25]
