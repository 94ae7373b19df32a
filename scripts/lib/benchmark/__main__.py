"""Measure Manto and its peers in turn: the server on one core, the load on another.

Tables go to standard output, and each run's own figures to standard error.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterable

from benchmark import cluster
from benchmark.machine import FAILURES
from benchmark.parts import (
    disk,
    documents,
    expiry,
    footprint,
    growth,
    indexes,
    instructions,
    join,
    large,
    overload,
    redis,
    repair,
    shards,
    size,
    steady,
    tables,
    three_nodes,
    throughput,
    tombstones,
    transfer,
    vectors,
)
from benchmark.runs import note
from benchmark.summary import Outcome, print_summary

# A part may give rows for the summary, also before it fails.
Part = Callable[[argparse.Namespace], Iterable[Outcome] | None]

PARTS_WITH_TARGETS: dict[str, Part] = {
    "throughput": throughput.compare,
    "redis": redis.compare,
    "disk": disk.compare,
    "shards": shards.compare,
    "instructions": instructions.report,
    "cluster": three_nodes.compare,
}
PARTS: dict[str, Part] = PARTS_WITH_TARGETS | {
    "footprint": footprint.report,
    "join": join.compare,
    "tables": tables.report,
    "indexes": indexes.compare,
    "vectors": vectors.compare,
    "documents": documents.compare,
    "import": transfer.compare,
    "large": large.compare,
    "growth": growth.compare,
    "overload": overload.compare,
    "tombstones": tombstones.compare,
    "expiry": expiry.compare,
    "size": size.compare,
    "steady": steady.compare,
    "repair": repair.measure_speed,
    "repair-catch-up": repair.measure_catching_up,
    "repair-tombstones": repair.measure_tombstones,
    "repair-overhead": repair.measure_overhead,
}
WITH_OPTIONS = [throughput, disk, three_nodes, join, indexes, vectors, documents, transfer]
WITH_OPTIONS += [large, growth, overload, tombstones, expiry, steady, repair]


def parse_options() -> argparse.Namespace:
    cores = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(
        "scripts/benchmark",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    servers = ["manto", "cassandra"]
    add("--parts", nargs="+", choices=PARTS, default=[*PARTS_WITH_TARGETS], help="in this order")
    add("--servers", nargs="+", choices=servers, default=servers, help="whom to measure")
    add("--duration", type=float, default=10, help="seconds of each run")
    add("--warm-up", type=float, default=60, help="most seconds before each workload")
    add("--repeats", type=int, default=5, help="runs of each workload")
    add("--rows", type=int, default=1_000_000, help="in each table")
    add("--connections", type=int, default=8, help="of the load generator")
    add("--depth", type=int, default=32, help="requests in flight on each connection")
    add("--protocol", type=int, default=4, help="native protocol version")
    add("--memory", default="8G", help="for Manto; HEAP in the environment sets Cassandra's")
    add("--limit-mib", type=int, default=1024, help="of both, in large, growth and overload")
    add("--address", default="127.0.0.9", help="the first loopback address for the servers")
    add("--server-core", type=int, default=cores[0], help="where the server runs")
    add("--load-core", type=int, default=cores[-1], help="where the load generator runs")
    cluster.add_options(parser, cores)
    for module in WITH_OPTIONS:
        module.add_options(parser)
    options = parser.parse_args()
    if options.server_core == options.load_core:
        parser.error("the server and the load generator need a core each")
    if options.repeats < 1 or not options.address.startswith("127."):
        parser.error("--repeats must be at least 1, and --address on loopback")
    return options


def main() -> None:
    options = parse_options()
    outcomes: list[Outcome] = []
    failed = []
    try:
        for part in options.parts:
            start = time.monotonic()
            try:
                for outcome in PARTS[part](options) or ():
                    outcomes.append(outcome)
            except FAILURES as failure:
                note(f"== {part} failed: {failure}")
                failed.append(f"{part}: {failure}")
            note(f"== {part} took {time.monotonic() - start:.0f} s")
    finally:
        print_summary(outcomes)
    if failed:
        sys.exit("\n".join(["These failed:", *failed]))


if __name__ == "__main__":
    main()
