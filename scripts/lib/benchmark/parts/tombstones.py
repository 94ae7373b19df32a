"""Reads behind deleted rows and at the head of a queue, against a clean partition."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial

from benchmark.generator import ONE_AT_A_TIME, generator_for
from benchmark.machine import Failure
from benchmark.markdown import print_table
from benchmark.servers import Server, on_one_core

# Each of its reads walks every tombstone so far, and fails at 100,000.
CASSANDRA_QUEUE_ROWS = 10_000


def time_first_message(
    server: Server, options: Namespace, keyspace: str, rows: int
) -> tuple[float, float] | None:
    """Microseconds for one read alone, and for each of many in flight. None if reads fail."""
    shape = ("--keyspace", keyspace, "--rows", rows, "--duration", options.tombstones_duration)
    read = partial(generator_for(server, options, *shape).run, "first-message")
    server.settle()
    if read(*ONE_AT_A_TIME)["errors"]:
        return None
    server.settle()
    alone, many = read(*ONE_AT_A_TIME), read()
    if alone["errors"] or many["errors"]:
        return None
    return 1e6 / alone["requests_per_second"], 1e6 / many["requests_per_second"]


def measure(server: Server, options: Namespace) -> Iterator[list[str]]:
    generator, rows = generator_for(server, options), options.rows
    queue_rows = rows if server.name == "manto" else min(rows, CASSANDRA_QUEUE_ROWS)
    generator.complete("load-messages", "--keyspace", "clean", "--rows", 1)
    server.admin("flush", "clean")
    generator.complete("load-messages", "--keyspace", "deleted", "--rows", rows)
    server.admin("flush", "deleted")
    generator.complete("delete-messages", "--keyspace", "deleted", "--rows", rows)
    queue = generator.run("queue", "--keyspace", "queue", "--rows", queue_rows)
    print(
        f"{server.name.capitalize()} ran the queue at {queue['requests_per_second']:,.0f} "
        f"requests a second, with {queue['errors']:.0f} errors.\n"
    )
    cases = {"clean": 1, "deleted": rows, "queue": queue_rows}
    first = {
        keyspace: generator.run(
            "first-message", "--keyspace", keyspace, "--rows", n, "--requests", 1, *ONE_AT_A_TIME
        )
        for keyspace, n in cases.items()
    }
    settled = {
        keyspace: time_first_message(server, options, keyspace, n) for keyspace, n in cases.items()
    }
    clean = settled["clean"]
    if clean is None:
        raise Failure("reads of a clean partition failed")
    for keyspace, n in cases.items():
        cells = ["fails" if first[keyspace]["errors"] else f"{first[keyspace]['max_ms']:,.1f}"]
        if (times := settled[keyspace]) is None:
            cells += ["fails", "fails"]
        else:
            cells += [f"{t:,.1f} ({t / c:.1f}×)" for t, c in zip(times, clean, strict=True)]
        yield [keyspace.capitalize(), server.name.capitalize(), f"{n - 1:,}", *cells]


def compare(options: Namespace) -> None:
    rows: list[list[str]] = []
    for name in options.servers:
        with on_one_core(name, options) as server:
            rows += measure(server, options)
    columns = ["First read, ms", "Settled: one at a time, µs", "Settled: many in flight, µs each"]
    print_table(["Partition", "Server", "Tombstones", *columns], rows)


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the tombstones part").add_argument
    add("--tombstones-duration", type=float, default=3, help="seconds of each run of reads")
