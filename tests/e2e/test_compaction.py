"""How each compaction class shapes a table's files, and what deletes and expiry leave behind."""

import json
import os

import pytest

from harness import Node, manto, wait_for
from members import Member
from queries import rows, run

pytestmark = pytest.mark.manto_only

DAY = 86_400_000_000


class Table:
    def __init__(self, node, session, name, options):
        self.node, self.session, self.name = node, session, name
        columns = "k int, c int, v blob, PRIMARY KEY (k, c)"
        session.execute(f"CREATE TABLE {name} ({columns}) WITH {options}")

    def flush(self):
        self.node.flush("ks", self.name)

    def add_flush(self, number, size):
        """Sixteen new keys, with `size` bytes in all."""
        insert = self.session.prepare(f"INSERT INTO {self.name} (k, c, v) VALUES (?, 0, ?)")
        for key in range(number * 16, number * 16 + 16):
            self.session.execute(insert, (key, os.urandom(size // 16)))
        self.flush()

    def figures(self):
        answer = json.loads(self.node.admin("tablestats", "--json", f"ks.{self.name}").stdout)
        return answer["tables"][0]

    def wait_for(self, **expected):
        wait_for(lambda: expected.items() <= self.figures().items(), expected)

    def count(self):
        return rows(self.session, f"SELECT count(*) FROM {self.name}")[0][0]


@pytest.fixture(scope="module")
def one_shard(tmp_path_factory):
    node = Node(tmp_path_factory.mktemp("compaction"), shards=1).start()
    session = node.connect(schema_metadata_enabled=False)
    replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
    run(session, f"CREATE KEYSPACE ks WITH replication = {replication}", "USE ks")
    yield node, session
    node.close()


def compaction(strategy, **options):
    return f"compaction = {options | {'class': strategy + 'CompactionStrategy'}}"


def test_size_tiered_merges_when_a_tier_is_full(one_shard):
    table = Table(*one_shard, "tiered", compaction("SizeTiered", min_threshold=3, log_all="true"))
    for number in range(2):
        table.add_flush(number, 1600)
    table.wait_for(runs=2, pending_compactions=0)
    table.add_flush(2, 1600)
    table.wait_for(runs=1)
    wait_for(lambda: "Compaction of ks.tiered: " in table.node.log(), "the log line")


def test_leveled_cuts_files_to_size_and_fills_its_levels(one_shard):
    options = compaction("Leveled", sstable_size_in_mb=1, fanout_size=2, min_threshold=2)
    table = Table(*one_shard, "leveled", options)
    for number in range(2):
        table.add_flush(number, 1_900_000)
    table.wait_for(files_by_level=[0, 2, 2, 0, 0, 0, 0, 0, 0], runs=2, pending_compactions=0)
    assert table.count() == 32


def test_unified_follows_its_scaling_and_its_shard_count(one_shard):
    options = compaction(
        "Unified", scaling_parameters="L10", base_shard_count=2, min_sstable_size="1KiB"
    )
    table = Table(*one_shard, "unified", options)
    for number in range(2):
        table.add_flush(number, 160_000)
    table.wait_for(runs=1, file_count=2)
    assert table.count() == 32


def test_time_window_splits_a_flush_and_unlinks_what_expires(one_shard):
    table = Table(*one_shard, "windows", compaction("TimeWindow") + " AND gc_grace_seconds = 3600")
    insert = "INSERT INTO windows (k, c) VALUES (1, {}) USING TIMESTAMP {} AND TTL {}".format
    run(table.session, insert(0, DAY, 0), *(insert(day, day * DAY, 1) for day in (1, 2, 3)))
    table.flush()
    table.wait_for(time_windows=3, file_count=4)
    files = set(table.node.data.glob("shard-0/*.sst"))
    table.session.execute("ALTER TABLE windows WITH gc_grace_seconds = 0")
    table.wait_for(time_windows=1, file_count=1)
    assert set(table.node.data.glob("shard-0/*.sst")) <= files
    assert rows(table.session, "SELECT c FROM windows") == [(0,)]


@pytest.mark.parametrize("history", [["load-messages", "delete-messages"], ["queue"]])
def test_the_last_row_is_read_behind_all_the_deleted_ones(one_shard, history):
    node, _ = one_shard
    bench = ["bench", "-h", node.address, "--keyspace", f"of_{len(history)}", "--rows", 2000]
    for workload in history:
        manto(*bench, workload)
        node.flush(f"of_{len(history)}")
    manto(*bench, "first-message", "--requests", 20)


def test_reads_make_more_tombstones_than_cassandra_allows_cheap(one_shard):
    table = Table(*one_shard, "deleted", compaction("SizeTiered"))
    metric = Member(table.node).metric
    each = {
        text: table.session.prepare(f"{text} WHERE k = 1 AND c IN ?")
        for text in ("UPDATE deleted SET v = 0x", "DELETE FROM deleted")
    }
    for text, statement in each.items():
        for first in range(0, 110_000, 10_000):
            kept = 105_000 if text.startswith("DELETE") else None
            table.session.execute(
                statement, [[c for c in range(first, first + 10_000) if c != kept]]
            )
        table.flush()

    def read():
        assert rows(table.session, "SELECT c FROM deleted WHERE k = 1") == [(105_000,)]
        return table.figures()["tombstones_per_read"]

    rewrites = metric("compactions_for_reads")
    assert read()["min"] > 100_000
    wait_for(lambda: read()["min"] < 20, "a read that skips the dead blocks")
    wait_for(lambda: metric("compactions_for_reads") > rewrites, "the rewrite to be counted")


def test_an_idle_table_is_rewritten_without_what_has_expired(one_shard):
    options = compaction("SizeTiered", tombstone_compaction_interval=0)
    table = Table(*one_shard, "idle", f"{options} AND gc_grace_seconds = 3600")
    update = "UPDATE idle USING TTL {} SET v = 0x WHERE k = 1 AND c IN {}".format
    run(table.session, update(0, (0, 1)), update(1, (2, 3, 4)))
    table.flush()
    assert table.figures()["partition_rows"]["max"] == 5
    table.session.execute("ALTER TABLE idle WITH gc_grace_seconds = 0")
    wait_for(lambda: table.figures()["partition_rows"]["max"] == 2, "the rewrite")
    assert table.count() == 2


def test_inputs_are_unlinked_as_a_compaction_passes_them(one_shard):
    options = compaction("Leveled", sstable_size_in_mb=1, enabled="false")
    table = Table(*one_shard, "stepwise", options)
    table.add_flush(0, 4_400_000)
    pattern = f"shard-0/{table.figures()['id']}-*.sst"
    inputs = sorted(table.node.data.glob(pattern), key=lambda path: int(path.stem.split("-")[-1]))
    assert len(inputs) == 4

    # Damage at the very end stops it before it could have swapped everything at once.
    with inputs[-1].open("r+b") as last:
        last.seek(-100_000, os.SEEK_END)
        last.write(bytes(100))
    assert inputs[-1].name in table.node.admin("compact", "ks", table.name, check=False).stderr
    assert not inputs[0].exists() and not inputs[1].exists() and inputs[-1].exists()
    assert (
        4_400_000 < sum(path.stat().st_size for path in table.node.data.glob(pattern)) < 5_600_000
    )
