"""A table with two indexes: queries through them, and writes, at two sizes."""

import argparse
import json
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

from markdown import print_table
from servers import MANTO, PATIENCE_SECONDS, Server, pinned, running

# Writes come last, since they grow the table.
WORKLOADS = ["by-user", "by-time", "newest", "write-posts"]
MANTO_ONLY = {"newest"}
CASSANDRA_FLUSH_SECONDS = 120


def rate(server: Server, options: argparse.Namespace, rows: int, *arguments: object) -> float:
    command = [*pinned(options.load_core), MANTO, "bench", "--json", "--host", server.address]
    for name in ("connections", "depth", "protocol"):
        command += [f"--{name}", str(getattr(options, name))]
    command += ["--timeout", str(PATIENCE_SECONDS), "--rows", str(rows), *map(str, arguments)]
    output = subprocess.run(command, stdout=subprocess.PIPE).stdout
    run = json.loads(output or "null")
    print(json.dumps(run), file=sys.stderr)
    if run is None or run["wrong"] or (run["errors"] and arguments[0] == "load-posts"):
        raise SystemExit(f"manto bench {arguments[0]} failed")
    return float(run["requests_per_second"])


def load(name: str, server: Server, options: argparse.Namespace, rows: int) -> None:
    """Cassandra is flushed now and then, or 10,000,000 rows with their indexes fill its heap."""
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(rate, server, options, rows, "load-posts")
        while name == "cassandra" and wait([loading], CASSANDRA_FLUSH_SECONDS).not_done:
            server.flush()
        loading.result()
    server.flush()
    server.settle()


def measure(name: str, rows: int, options: argparse.Namespace) -> dict[str, float]:
    rates = {}
    shape = ["--shards", "1", "--memory", options.memory]
    with running(name, options.address, pinned(options.server_core), shape) as server:
        print(f"== {name}: {rows:,} posts", file=sys.stderr)
        load(name, server, options, rows)
        for workload in WORKLOADS:
            if name != "manto" and workload in MANTO_ONLY:
                continue
            if options.warm_up > 0:
                rate(server, options, rows, workload, "--duration", options.warm_up)
            rates[workload] = statistics.median(
                rate(server, options, rows, workload, "--duration", options.duration)
                for _ in range(options.repeats)
            )
    return rates


def compare(options: argparse.Namespace) -> None:
    table = []
    newest = []
    for rows in options.index_rows:
        rates = {name: measure(name, rows, options) for name in options.servers}
        for workload in WORKLOADS:
            ours, theirs = (rates.get(name, {}).get(workload) for name in ("manto", "cassandra"))
            figures = [f"{figure:,.0f}" if figure else "" for figure in (ours, theirs)]
            ratio = f"{ours / theirs:.1f}×" if ours and theirs else ""
            table.append([f"{rows:,}", workload, *figures, ratio])
        newest += [rates["manto"]["newest"]] if "manto" in rates else []
    print_table(["Rows", "Workload", "Manto, per second", "Cassandra's SAI", "Ratio"], table)
    if len(newest) > 1:
        print(f"The top-5 query takes {newest[0] / newest[-1]:.2f}× as long at the last size.\n")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--index-rows",
        type=int,
        nargs="+",
        default=[1_000_000, 10_000_000],
        help="the sizes of the indexed table",
    )
