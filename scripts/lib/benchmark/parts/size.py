"""Bytes on disk for each row, of four kinds of data."""

import json
import random
from argparse import Namespace
from collections.abc import Callable, Iterator

from benchmark.generator import generator_for
from benchmark.markdown import print_table
from benchmark.servers import Server, on_one_core

ROWS_PER_BATCH = 20


def batches(inserts: list[str]) -> Iterator[str]:
    for start in range(0, len(inserts), ROWS_PER_BATCH):
        statements = "; ".join(inserts[start : start + ROWS_PER_BATCH])
        yield f"BEGIN UNLOGGED BATCH {statements}; APPLY BATCH"


def profiles(count: int) -> Iterator[str]:
    """Values that compress: JSON with a small vocabulary."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(3, 9))) for _ in range(500)]
    yield "CREATE TABLE bench.profiles (k bigint PRIMARY KEY, v text)"
    inserts = []
    for key in range(count):
        profile = {
            "name": " ".join(chance.choices(words, k=2)),
            "email": f"{chance.choice(words)}{chance.randrange(1000)}@example.com",
            "plan": chance.choice(["free", "standard", "premium"]),
            "visits": chance.randrange(10_000),
            "newsletter": chance.random() < 0.3,
            "interests": chance.choices(words[:50], k=chance.randint(1, 8)),
        }
        inserts.append(f"INSERT INTO bench.profiles (k, v) VALUES ({key}, '{json.dumps(profile)}')")
    yield from batches(inserts)


def readings(count: int) -> Iterator[str]:
    """Small rows that compress: 50 sensors, each read every ten seconds, kept for 30 days."""
    chance = random.Random(1)
    yield (
        "CREATE TABLE bench.readings (sensor int, at timestamp, value double, status text, "
        "PRIMARY KEY (sensor, at)) WITH default_time_to_live = 2592000"
    )
    inserts = []
    for number in range(count):
        at = 1_700_000_000_000 + number // 50 * 10_000 + chance.randrange(100)
        value = round(chance.gauss(20, 2), 1)
        inserts.append(
            "INSERT INTO bench.readings (sensor, at, value, status) "
            f"VALUES ({number % 50}, {at}, {value}, 'ok') USING TIMESTAMP {at * 1000}"
        )
    yield from batches(inserts)


def sstable_bytes(server: Server) -> int:
    return sum(file.st_size for file in server.sstable_files().values())


def measure(server: Server, options: Namespace) -> dict[str, float]:
    """Bytes for each row, after a flush and a major compaction."""
    generator, rows = generator_for(server, options), options.rows
    tenth = max(rows // 10, 1)
    data: dict[str, tuple[str, int, Callable[[], object]]] = {
        "Keys with 200 random bytes": ("kv", rows, lambda: generator.complete("load")),
        "Keys with JSON": ("profiles", tenth, lambda: server.cql(profiles(tenth))),
        "Series of 16-byte points": ("series", rows, lambda: generator.complete("load-series")),
        "Sensor readings with a TTL": ("readings", tenth, lambda: server.cql(readings(tenth))),
    }
    sizes = {}
    for label, (table, count, load) in data.items():
        before = sstable_bytes(server)
        load()
        server.admin("flush", "bench", table)
        server.admin("compact", "bench", table)
        server.settle()
        sizes[label] = (sstable_bytes(server) - before) / count
    return sizes


def compare(options: Namespace) -> None:
    sizes = {}
    for name in options.servers:
        with on_one_core(name, options) as server:
            sizes[name] = measure(server, options)
    labels = sizes[options.servers[0]]
    rows = ([label, *(f"{each[label]:.1f}" for each in sizes.values())] for label in labels)
    print_table(["Bytes on disk for each row", *(name.capitalize() for name in sizes)], rows)
