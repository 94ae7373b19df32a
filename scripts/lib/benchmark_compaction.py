"""What compaction is for: reads among tombstones, expiry, size on disk and a steady write load."""

import argparse
import json
import os
import random
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress

from markdown import print_table
from servers import MANTO, Server, number_after, pinned, running

Run = dict[str, float]

HTTP_PORT = 8181
ONE_AT_A_TIME = ("--connections", 1, "--depth", 1)
# Each of its reads walks every tombstone so far, and fails at 100,000.
CASSANDRA_QUEUE_ROWS = 10_000
PAUSE_SECONDS_MIN = 0.005
TICK_SECONDS = 5
POINTS_PER_TICK = 2_000
LATE_POINTS_PER_TICK = 20
ROWS_PER_BATCH = 20
EXPIRING_SERIES = (
    "CREATE TABLE bench.series (id bigint, at bigint, v blob, PRIMARY KEY (id, at)) "
    "WITH CLUSTERING ORDER BY (at DESC) AND default_time_to_live = 120 AND gc_grace_seconds = 60 "
    "AND compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_size': 1, "
    "'compaction_window_unit': 'MINUTES', 'expired_sstable_check_frequency_seconds': 10}"
)


class Subject:
    """A running server, and the ways to load and watch it."""

    def __init__(self, name: str, server: Server, options: argparse.Namespace) -> None:
        self.name = name
        self.server = server
        self.options = options

    def bench(self, *arguments: object) -> Run:
        """A wrong answer ends the benchmark; errors are reported."""
        options = self.options
        command = [
            *pinned(options.load_core), MANTO, "bench", "--json", "--host", self.server.address,
            "--connections", options.connections, "--depth", options.depth,
            "--protocol", options.protocol, *arguments,
        ]  # fmt: skip
        output = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True).stdout
        print(output, end="", file=sys.stderr)
        run: Run = json.loads(output or "{}")
        if not run or run["wrong"]:
            raise SystemExit(f"manto bench {arguments[0]} failed")
        return run

    def load(self, *arguments: object) -> Run:
        run = self.bench(*arguments)
        if run["errors"]:
            raise SystemExit(f"manto bench {arguments[0]} had errors")
        return run

    def cql(self, statements: Iterable[str]) -> None:
        script = "".join(f"{statement};\n" for statement in statements)
        command = [MANTO, "cql", "-h", self.server.address]
        done = subprocess.run(command, input=script, text=True, capture_output=True)
        if done.returncode != 0:
            raise SystemExit(done.stderr[-1000:])

    def create_keyspace(self) -> None:
        replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
        self.cql([f"CREATE KEYSPACE bench WITH replication = {replication}"])

    def admin(self, *arguments: str) -> None:
        command = [self.server.admin_tool, "-h", self.server.address, *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def files(self) -> dict[str, int]:
        """The size of each file of an SSTable, indexes and filters included."""
        pattern = "data/shard-*/*.sst" if self.name == "manto" else "data/data/bench/*/*-*"
        sizes = {}
        for path in self.server.directory.glob(pattern):
            with suppress(FileNotFoundError):
                sizes[str(path)] = path.stat().st_size
        return sizes

    def sstable_count(self) -> int:
        return sum(path.endswith((".sst", "-Data.db")) for path in self.files())

    def metric(self, name: str) -> int:
        """Manto's only."""
        with urllib.request.urlopen(f"http://{self.server.address}:{HTTP_PORT}/metrics") as page:
            return number_after(f"manto_{name}(?:_total)?", page.read().decode())


@contextmanager
def subject_of(name: str, options: argparse.Namespace, memory: str) -> Iterator[Subject]:
    shape = ["--shards", "1", "--memory", memory]
    with running(name, options.address, pinned(options.server_core), shape) as server:
        yield Subject(name, server, options)


def time_first_message(subject: Subject, keyspace: str, rows: int) -> tuple[float, float] | None:
    """Microseconds for one read alone, and for each of many in flight. None if reads fail."""
    read = ("first-message", "--keyspace", keyspace, "--rows", rows)
    timed = (*read, "--duration", subject.options.tombstones_duration)
    subject.server.settle()
    if subject.bench(*timed, *ONE_AT_A_TIME)["errors"]:
        return None
    subject.server.settle()
    alone, many = subject.bench(*timed, *ONE_AT_A_TIME), subject.bench(*timed)
    if alone["errors"] or many["errors"]:
        return None
    return 1e6 / alone["requests_per_second"], 1e6 / many["requests_per_second"]


def tombstone_rows(subject: Subject) -> Iterator[list[str]]:
    rows = subject.options.rows
    queue_rows = rows if subject.name == "manto" else min(rows, CASSANDRA_QUEUE_ROWS)
    subject.load("load-messages", "--keyspace", "clean", "--rows", 1)
    subject.admin("flush", "clean")
    subject.load("load-messages", "--keyspace", "deleted", "--rows", rows)
    subject.admin("flush", "deleted")
    subject.load("delete-messages", "--keyspace", "deleted", "--rows", rows)
    queue = subject.bench("queue", "--keyspace", "queue", "--rows", queue_rows)
    print(
        f"{subject.name.capitalize()} ran the queue at {queue['requests_per_second']:,.0f} "
        f"requests a second, with {queue['errors']:.0f} errors.\n"
    )
    cases = {"clean": 1, "deleted": rows, "queue": queue_rows}
    first = {
        keyspace: subject.bench(
            "first-message", "--keyspace", keyspace, "--rows", n, "--requests", 1, *ONE_AT_A_TIME
        )
        for keyspace, n in cases.items()
    }
    settled = {keyspace: time_first_message(subject, keyspace, n) for keyspace, n in cases.items()}
    clean = settled["clean"]
    if clean is None:
        raise SystemExit("reads of a clean partition failed")
    for keyspace, n in cases.items():
        cells = ["fails" if first[keyspace]["errors"] else f"{first[keyspace]['max_ms']:,.1f}"]
        if (times := settled[keyspace]) is None:
            cells += ["fails", "fails"]
        else:
            cells += [f"{t:,.1f} ({t / c:.1f}×)" for t, c in zip(times, clean, strict=True)]
        yield [keyspace.capitalize(), subject.name.capitalize(), f"{n - 1:,}", *cells]


def compare_tombstones(options: argparse.Namespace) -> None:
    rows: list[list[str]] = []
    for name in options.servers:
        with subject_of(name, options, options.memory) as subject:
            rows += tombstone_rows(subject)
    columns = ["First read, ms", "Settled: one at a time, µs", "Settled: many in flight, µs each"]
    print_table(["Partition", "Server", "Tombstones", *columns], rows)


def odd_points(chance: random.Random) -> Iterator[str]:
    """Some that are up to three minutes late, and one that never expires."""
    insert = "INSERT INTO bench.series (id, at, v) VALUES ({}, {}, 0x{}) USING {}".format
    now = time.time_ns() // 1000
    for _ in range(LATE_POINTS_PER_TICK):
        at = now - chance.randrange(180_000_000)
        yield insert(chance.randrange(1000), at, chance.randbytes(16).hex(), f"TIMESTAMP {at}")
    yield insert(chance.randrange(1000), now, chance.randbytes(16).hex(), "TTL 0")


def watch_expiry(subject: Subject) -> list[str]:
    """The most on disk in each minute, then all that was written and all that was unlinked."""
    subject.create_keyspace()
    subject.cql([EXPIRING_SERIES])
    chance = random.Random(1)
    seen: dict[str, int] = {}
    peaks = [0] * subject.options.expiry_minutes
    start = time.monotonic()
    for second in range(0, 60 * len(peaks), TICK_SECONDS):
        time.sleep(max(0, start + second - time.monotonic()))
        subject.load("append", "--requests", POINTS_PER_TICK, "--connections", 1, "--depth", 8)
        subject.cql(odd_points(chance))
        # Manto flushes by itself when a window ends.
        if subject.name == "cassandra" and second % 60 == 60 - TICK_SECONDS:
            subject.admin("flush", "bench")
        seen |= (files := subject.files())
        peaks[second // 60] = max(peaks[second // 60], sum(files.values()))
    cells = [f"{size / 1e6:.1f}" for size in (*peaks, sum(seen.values()))]
    if subject.name != "manto":
        return [*cells, ""]
    return [*cells, f"{subject.metric('compaction_expired_bytes') / 1e6:.1f}"]


def compare_expiry(options: argparse.Namespace) -> None:
    rows = []
    for name in options.servers:
        with subject_of(name, options, options.memory) as subject:
            rows.append([name.capitalize(), *watch_expiry(subject)])
    minutes = [str(minute + 1) for minute in range(options.expiry_minutes)]
    print_table(["MB on disk in minute", *minutes, "Written", "Unlinked whole"], rows)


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


def measure_sizes(subject: Subject) -> dict[str, float]:
    """Bytes for each row, after a flush and a major compaction."""
    rows = subject.options.rows
    tenth = max(rows // 10, 1)
    data: dict[str, tuple[str, int, Callable[[], object]]] = {
        "Keys with 200 random bytes": ("kv", rows, lambda: subject.load("load", "--rows", rows)),
        "Keys with JSON": ("profiles", tenth, lambda: subject.cql(profiles(tenth))),
        "Series of 16-byte points": (
            "series",
            rows,
            lambda: subject.load("load-series", "--rows", rows),
        ),
        "Sensor readings with a TTL": ("readings", tenth, lambda: subject.cql(readings(tenth))),
    }
    sizes = {}
    for label, (table, count, load) in data.items():
        before = sum(subject.files().values())
        load()
        subject.admin("flush", "bench", table)
        subject.admin("compact", "bench", table)
        subject.server.settle()
        sizes[label] = (sum(subject.files().values()) - before) / count
    return sizes


def compare_sizes(options: argparse.Namespace) -> None:
    sizes = {}
    for name in options.servers:
        with subject_of(name, options, options.memory) as subject:
            sizes[name] = measure_sizes(subject)
    labels = sizes[options.servers[0]]
    rows = ([label, *(f"{each[label]:.1f}" for each in sizes.values())] for label in labels)
    print_table(["Bytes on disk for each row", *(name.capitalize() for name in sizes)], rows)


def highest_by_third(samples: list[int]) -> str:
    cuts = [len(samples) * third // 3 for third in range(4)]
    return ", ".join(str(max(samples[cuts[i] : cuts[i + 1]], default=0)) for i in range(3))


def hold_half_of_peak(subject: Subject) -> list[str]:
    options = subject.options
    write = ("write", "--rows", options.steady_rows)
    peak = subject.bench(*write, "--warm-up", options.warm_up, "--duration", options.duration)
    rate = int(peak["requests_per_second"] / 2)
    subject.server.settle()
    files, backlog = [], []
    with ThreadPoolExecutor() as pool:
        load = pool.submit(
            subject.bench, *write, "--rate", rate, "--duration", options.steady_duration
        )
        while not load.done():
            files.append(subject.sstable_count())
            if subject.name == "manto":
                backlog.append(subject.metric("compaction_backlog_runs"))
            time.sleep(1)
    run = load.result()
    return [
        *(f"{figure:,.0f}" for figure in (peak["requests_per_second"], run["requests_per_second"])),
        *(f"{run[key]:.2f}" for key in ("p50_ms", "p99_ms", "p999_ms", "max_ms")),
        f"{run['errors']:,.0f}",
        highest_by_third(files),
        highest_by_third(backlog) if backlog else "",
    ]


def pauses_of(core: int, seconds: float) -> list[float]:
    """The seconds for which a loop that only reads the clock is stopped, each time it is long."""
    os.sched_setaffinity(0, {core})
    pauses = []
    start = last = time.monotonic()
    while last - start < seconds:
        now = time.monotonic()
        if now - last >= PAUSE_SECONDS_MIN:
            pauses.append(now - last)
        last = now
    return pauses


def print_machine_pauses(options: argparse.Namespace) -> None:
    """At a fixed rate, a pause of either core counts against every request that falls due in it."""
    cores = {options.server_core, options.load_core}
    seconds = options.steady_duration / 20
    with ProcessPoolExecutor(len(cores)) as pool:
        found = pool.map(pauses_of, cores, [seconds] * len(cores))
        pauses = [pause for each in found for pause in each]
    print(
        f"With no server running, the machine stopped one of the cores for "
        f"{PAUSE_SECONDS_MIN * 1000:g} ms or more {len(pauses)} times in {seconds:g} s: "
        f"{sum(pauses) / seconds:.1%} of the time, and {max(pauses, default=0) * 1000:.0f} ms "
        "at most.\n"
    )


def compare_steady(options: argparse.Namespace) -> None:
    print_machine_pauses(options)
    rows = []
    for name in options.servers:
        with subject_of(name, options, options.steady_memory) as subject:
            rows.append([name.capitalize(), *hold_half_of_peak(subject)])
    latencies = ["p50 ms", "p99 ms", "p99.9 ms", "Longest ms"]
    thirds = ["Most SSTables, by third", "Most runs due, by third"]
    print_table(["Server", "Peak", "Held", *latencies, "Errors", *thirds], rows)


PARTS = {
    "tombstones": compare_tombstones,
    "expiry": compare_expiry,
    "size": compare_sizes,
    "steady": compare_steady,
}


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the tombstones, expiry and steady parts").add_argument
    add("--tombstones-duration", type=float, default=3, help="seconds of each run of reads")
    add("--expiry-minutes", type=int, default=8, help="of writing points that live for two")
    add("--steady-duration", type=float, default=600, help="seconds at half of the peak rate")
    add("--steady-rows", type=int, default=10_000_000, help="keys that are written")
    add("--steady-memory", default="1G", help="for Manto")
