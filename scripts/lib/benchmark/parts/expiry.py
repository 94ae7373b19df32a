"""The disk under a steady stream of points that expire, with TimeWindow compaction."""

import random
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from benchmark.generator import generator_for
from benchmark.markdown import print_table
from benchmark.servers import Server, create_keyspace, on_one_core

TICK_SECONDS = 5
POINTS_PER_TICK = 2_000
LATE_POINTS_PER_TICK = 20
EXPIRING_SERIES = (
    "CREATE TABLE bench.series (id bigint, at bigint, v blob, PRIMARY KEY (id, at)) "
    "WITH CLUSTERING ORDER BY (at DESC) AND default_time_to_live = 120 AND gc_grace_seconds = 60 "
    "AND compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_size': 1, "
    "'compaction_window_unit': 'MINUTES', 'expired_sstable_check_frequency_seconds': 10}"
)


def odd_points(chance: random.Random) -> Iterator[str]:
    """Some that are up to three minutes late, and one that never expires."""
    insert = "INSERT INTO bench.series (id, at, v) VALUES ({}, {}, 0x{}) USING {}".format
    now = time.time_ns() // 1000
    for _ in range(LATE_POINTS_PER_TICK):
        at = now - chance.randrange(180_000_000)
        yield insert(chance.randrange(1000), at, chance.randbytes(16).hex(), f"TIMESTAMP {at}")
    yield insert(chance.randrange(1000), now, chance.randbytes(16).hex(), "TTL 0")


def watch(server: Server, options: Namespace) -> list[str]:
    """The most on disk in each minute, then all that was written and all that was unlinked."""
    generator = generator_for(server, options)
    server.cql([create_keyspace("bench"), EXPIRING_SERIES])
    chance = random.Random(1)
    seen: dict[str, int] = {}
    peaks = [0] * options.expiry_minutes
    start = time.monotonic()
    for second in range(0, 60 * len(peaks), TICK_SECONDS):
        time.sleep(max(0, start + second - time.monotonic()))
        generator.complete(
            "append", "--requests", POINTS_PER_TICK, "--connections", 1, "--depth", 8
        )
        server.cql(odd_points(chance))
        # Manto flushes by itself when a window ends.
        if server.name == "cassandra" and second % 60 == 60 - TICK_SECONDS:
            server.admin("flush", "bench")
        files = {path: file.st_size for path, file in server.sstable_files().items()}
        seen |= files
        peaks[second // 60] = max(peaks[second // 60], sum(files.values()))
    cells = [f"{size / 1e6:.1f}" for size in (*peaks, sum(seen.values()))]
    if server.name != "manto":
        return [*cells, ""]
    return [*cells, f"{server.metric('compaction_expired_bytes') / 1e6:.1f}"]


def compare(options: Namespace) -> None:
    rows = []
    for name in options.servers:
        with on_one_core(name, options) as server:
            rows.append([name.capitalize(), *watch(server, options)])
    minutes = [str(minute + 1) for minute in range(options.expiry_minutes)]
    print_table(["MB on disk in minute", *minutes, "Written", "Unlinked whole"], rows)


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the expiry part").add_argument
    add("--expiry-minutes", type=int, default=8, help="of writing points that live for two")
