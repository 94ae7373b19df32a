"""Measure Manto and Apache Cassandra in turn: the server on one core, the load on another.

Tables go to standard output, and each run's own figures to standard error.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time

import benchmark_compaction
import benchmark_documents
import benchmark_import
import benchmark_indexes
import benchmark_join
import benchmark_memory
import benchmark_overload
import benchmark_repair
import benchmark_vectors

import benchmark_cluster
from markdown import print_table
from servers import MANTO, Server, pinned, running

Run = dict[str, float]
Results = dict[str, list[Run]]

# Each workload, and the pass that fills its table.
LOADED_BY = {
    "read": "load",
    "scan": "load",
    "write": "load",
    "mixed": "load",
    "latest": "load-series",
    "append": "load-series",
    "lwt": None,
    "lwt-contended": None,
}
COUNTED_IN_ROWS = {"scan", "lwt-contended"}
CALLGRIND_ROWS = 50_000


def bench(server: Server, options: argparse.Namespace, *arguments: object) -> Run:
    """One run of `manto bench`. A wrong answer ends the benchmark; errors are reported."""
    command = [*pinned(options.load_core), MANTO, "bench", "--json", "--host", server.address]
    for name in ("rows", "connections", "depth", "protocol"):
        command += [f"--{name}", str(getattr(options, name))]
    start, cpu_before = time.monotonic(), server.cpu_seconds()
    compilers_before = sum(server.compiler_cpu_seconds().values())
    output = subprocess.run([*command, *map(str, arguments)], stdout=subprocess.PIPE).stdout
    if not output:
        raise SystemExit(f"manto bench {arguments[0]} failed")
    run: Run = json.loads(output)
    run["busy"] = round((server.cpu_seconds() - cpu_before) / (time.monotonic() - start), 2)
    run["compiler_seconds"] = round(
        sum(server.compiler_cpu_seconds().values()) - compilers_before, 2
    )
    print(json.dumps(run), file=sys.stderr)
    if run["wrong"] or (run["errors"] and arguments[0] in LOADED_BY.values()):
        raise SystemExit(f"manto bench {arguments[0]} failed")
    return run


def run_for(server: Server, options: argparse.Namespace, workload: str, seconds: float) -> Run:
    """A scan is one pass however long it takes, so it is repeated and the last pass counts."""
    end = time.monotonic() + seconds
    while True:
        run = bench(server, options, workload, "--duration", seconds, "--rate", options.rate)
        if workload != "scan" or time.monotonic() >= end:
            return run


def measure(name: str, options: argparse.Namespace) -> Results:
    results: Results = {}
    loaded: set[str | None] = {None}
    shape = ["--shards", "1", "--memory", options.memory]
    with running(name, options.address, pinned(options.server_core), shape) as server:
        for workload in options.workloads:
            print(f"== {name}: {workload}", file=sys.stderr)
            if LOADED_BY[workload] not in loaded:
                bench(server, options, LOADED_BY[workload])
                loaded.add(LOADED_BY[workload])
            server.flush()
            server.settle()
            if options.warm_up > 0:
                run_for(server, options, workload, options.warm_up)
            seconds = 0.001 if workload == "scan" else options.duration
            results[workload] = [
                run_for(server, options, workload, seconds) for _ in range(options.repeats)
            ]
    return results


def rates(workload: str, runs: list[Run]) -> list[float]:
    unit = "rows" if workload in COUNTED_IN_ROWS else "requests"
    return [run[f"{unit}_per_second"] for run in runs]


def describe(workload: str, runs: list[Run]) -> list[str]:
    speeds = rates(workload, runs)
    p50, p99, busy = (statistics.median(r[k] for r in runs) for k in ("p50_ms", "p99_ms", "busy"))
    errors = sum(run["errors"] for run in runs)
    spread = f"{min(speeds):,.0f} to {max(speeds):,.0f}"
    medians = [f"{p50:.2f}", f"{p99:.2f}", f"{busy:.0%}"]
    return [f"{statistics.median(speeds):,.0f}", spread, *medians, f"{errors:,.0f}"]


def compare(options: argparse.Namespace) -> None:
    results = {name: measure(name, options) for name in options.servers}
    rows = []
    for workload in options.workloads:
        label = f"{workload} (rows)" if workload in COUNTED_IN_ROWS else workload
        peer = results.get("cassandra")
        baseline = statistics.median(rates(workload, peer[workload])) if peer else 0
        for name, runs in results.items():
            speed = statistics.median(rates(workload, runs[workload]))
            ratio = f"{speed / baseline:.1f}×" if baseline and name == "manto" else ""
            rows.append([label, name.capitalize(), ratio, *describe(workload, runs[workload])])
    pace = f"{options.rate:,} requests a second" if options.rate else "closed loop"
    print(
        f"{options.rows:,} rows, {options.connections} connections {options.depth} deep, {pace}, "
        f"protocol v{options.protocol}. Medians of {options.repeats} runs of "
        f"{options.duration:g} s, after {options.warm_up:g} s of warm-up.\n"
    )
    columns = ["Per second", "Range", "p50 ms", "p99 ms", "Server CPU", "Errors"]
    print_table(["Workload", "Server", "Ratio", *columns], rows)


def instructions_since_last_dump(server: Server) -> int:
    before = set(server.directory.glob("callgrind.out.*"))
    subprocess.run(["callgrind_control", "--dump", str(server.pid)], check=True, stdout=sys.stderr)
    (dump,) = set(server.directory.glob("callgrind.out.*")) - before
    return int(re.findall(r"^totals: (\d+)", dump.read_text(), re.MULTILINE)[0])


def count_instructions(options: argparse.Namespace) -> None:
    """All that the process runs in user space, on every thread."""
    valgrind = ["valgrind", "--tool=callgrind"]
    size = ["--rows", CALLGRIND_ROWS]
    with running("manto", options.address, valgrind, ["--shards", "1", "--memory", "2G"]) as server:
        instructions_since_last_dump(server)
        bench(server, options, "load", *size)
        counts = {"prepared write": instructions_since_last_dump(server)}
        server.flush()
        counts["row flushed"] = instructions_since_last_dump(server)
        bench(server, options, "verify", *size)
        instructions_since_last_dump(server)
        if bench(server, options, "read", *size, "--requests", CALLGRIND_ROWS)["errors"]:
            raise SystemExit("reads failed under callgrind")
        counts["prepared read of a cached SSTable"] = instructions_since_last_dump(server)
    rows = ([what, f"{count / CALLGRIND_ROWS:,.0f}"] for what, count in counts.items())
    print_table(["For each", "Instructions"], rows)


def measure_footprint(options: argparse.Namespace) -> None:
    milliseconds, megabytes = [], []
    for _ in range(options.repeats):
        with running("manto", options.address) as server:
            time.sleep(2)
            milliseconds.append(server.seconds_to_first_answer * 1000)
            megabytes.append(server.resident_bytes() / 1e6)
    figures = {"exec to first answer, ms": milliseconds, "resident when idle, MB": megabytes}
    rows = ([k, f"{statistics.median(v):.1f}", f"{max(v):.1f}"] for k, v in figures.items())
    print_table(["Default settings, empty directory", "Median", "Highest"], rows)


PARTS = {
    "throughput": compare,
    "instructions": count_instructions,
    "footprint": measure_footprint,
    "cluster": benchmark_cluster.compare,
    "join": benchmark_join.compare,
    "tables": benchmark_cluster.time_schema_changes,
    "indexes": benchmark_indexes.compare,
    "vectors": benchmark_vectors.compare,
    "documents": benchmark_documents.compare,
    "import": benchmark_import.compare,
    "large": benchmark_memory.measure_large_data,
    "growth": benchmark_memory.measure_growth,
    "overload": benchmark_overload.measure_overload,
    **benchmark_compaction.PARTS,
    **benchmark_repair.PARTS,
}


def parse_options() -> argparse.Namespace:
    cores = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(
        "scripts/benchmark",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    servers, workloads = ["manto", "cassandra"], list(LOADED_BY)
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS)[:3], help="what to measure")
    add("--servers", nargs="+", choices=servers, default=servers, help="whom to measure")
    add("--workloads", nargs="+", choices=workloads, default=workloads[:6], help="in this order")
    add("--duration", type=float, default=20, help="seconds of each run")
    add("--warm-up", type=float, default=60, help="seconds before each workload, on both servers")
    add("--repeats", type=int, default=3, help="runs of each workload")
    add("--rows", type=int, default=1_000_000, help="in each table")
    add("--connections", type=int, default=8, help="of the load generator")
    add("--depth", type=int, default=32, help="requests in flight on each connection")
    add("--rate", type=int, default=0, help="requests a second; 0 for a closed loop")
    add("--protocol", type=int, default=4, help="native protocol version")
    add("--memory", default="8G", help="for Manto; HEAP in the environment sets Cassandra's")
    add("--address", default="127.0.0.9", help="loopback address for the servers")
    add("--server-core", type=int, default=cores[0], help="where the server runs")
    add("--load-core", type=int, default=cores[-1], help="where the load generator runs")
    benchmark_cluster.add_options(parser, cores)
    benchmark_join.add_options(parser)
    benchmark_indexes.add_options(parser)
    benchmark_vectors.add_options(parser)
    benchmark_documents.add_options(parser)
    benchmark_import.add_options(parser)
    benchmark_memory.add_options(parser)
    benchmark_overload.add_options(parser)
    benchmark_compaction.add_options(parser)
    benchmark_repair.add_options(parser)
    options = parser.parse_args()
    if options.server_core == options.load_core:
        parser.error("the server and the load generator need a core each")
    if options.repeats < 1 or not options.address.startswith("127."):
        parser.error("--repeats must be at least 1, and --address on loopback")
    return options


if __name__ == "__main__":
    chosen = parse_options()
    for part in chosen.parts:
        PARTS[part](chosen)
