"""Vector search: recall and rate, beside Cassandra's SAI and hnswlib in its own process.

A server's recall is raised by a larger LIMIT, of which the first ten rows count.
"""

import argparse
import itertools
import json
import subprocess
import sys
from pathlib import Path

from markdown import print_table
from servers import MANTO, PATIENCE_SECONDS, ROOT, Server, pinned, running

Run = dict[str, float]

REFERENCE = str(ROOT / "scripts/lib/vector-reference.sh")
LIMITS = [10, 15, 25, 50, 100, 200]
QUERIES = 1000
RECALL_ENOUGH = 0.995
RECALL_NEEDED = 0.95
RATES = ["requests_per_second", "per_cpu_second"]
# Its quickest way to a high recall: the vectors have length 1, and this widens only the search.
INDEX_OPTIONS = {"cassandra": {"similarity_function": "dot_product", "optimize_for": "recall"}}


def data_of(rows: int) -> Path:
    directory = ROOT / f"build/vectors-{rows}"
    if not (directory / "queries.fvecs").exists():
        subprocess.run([REFERENCE, "data", directory, str(rows)], check=True)
    return directory


def bench(server: Server, options: argparse.Namespace, rows: int, *arguments: object) -> Run:
    command = [*pinned(options.load_core), MANTO, "bench", "--json", "--host", server.address]
    command += ["--connections", "4", "--depth", "8", "--protocol", str(options.protocol)]
    command += ["--timeout", str(PATIENCE_SECONDS)]
    command += ["--rows", str(rows), "--vectors", str(data_of(rows)), *map(str, arguments)]
    cpu_before = server.cpu_seconds()
    output = subprocess.run(command, stdout=subprocess.PIPE).stdout
    run: Run = json.loads(output or "{}")
    if not run or run["wrong"] or (run["errors"] and "recall" not in run):
        raise SystemExit(f"manto bench {arguments[0]} failed")
    run["per_cpu_second"] = run["requests"] / max(server.cpu_seconds() - cpu_before, 0.01)
    print(json.dumps(run), file=sys.stderr)
    return run


def query(server: Server, options: argparse.Namespace, rows: int, name: str, limit: int) -> Run:
    """The median run, by its rate. A first pass over the queries fills the caches."""
    arguments = [name, "--neighbours", limit, "--duration", options.duration]
    bench(server, options, rows, *arguments, "--requests", QUERIES)
    runs = [bench(server, options, rows, *arguments) for _ in range(options.repeats)]
    return sorted(runs, key=lambda run: run[RATES[0]])[len(runs) // 2] | {"width": limit}


def measure(name: str, rows: int, options: argparse.Namespace) -> dict[str, list[Run]]:
    results: dict[str, list[Run]] = {"nearest": []}
    shape = ["--shards", "1", "--memory", options.memory]
    with running(name, options.address, pinned(options.server_core), shape) as server:
        print(f"== {name}: {rows:,} vectors", file=sys.stderr)
        cpu_before = server.cpu_seconds()
        bench(server, options, rows, "load-vectors", "--index-options", INDEX_OPTIONS.get(name, ""))
        server.flush()
        server.settle()
        cost = server.cpu_seconds() - cpu_before
        print(f"{name.capitalize()} took {cost:.1f} CPU seconds to load and index {rows:,} rows.\n")
        if options.warm_up > 0:
            bench(server, options, rows, "nearest", "--duration", options.warm_up)
        for limit in LIMITS:
            results["nearest"].append(query(server, options, rows, "nearest", limit))
            if limit > LIMITS[0] and results["nearest"][-1]["recall"] >= RECALL_ENOUGH:
                break
        results["nearest-tagged"] = [query(server, options, rows, "nearest-tagged", LIMITS[0])]
        bench(server, options, rows, "delete-vectors")
        server.flush()
        server.settle()
        results["nearest-left"] = [query(server, options, rows, "nearest-left", LIMITS[0])]
    return results


def measure_hnswlib(rows: int, options: argparse.Namespace) -> list[Run]:
    seconds = str(options.duration / 4)
    command = [*pinned(options.server_core), REFERENCE, "hnswlib", str(data_of(rows)), seconds]
    return [json.loads(line) for line in subprocess.check_output(command).splitlines()]


def rate_at(curve: list[Run], recall: float, unit: str) -> float | None:
    """The time of a query is taken to be linear between two points. None beyond the last."""
    if recall <= curve[0]["recall"]:
        return curve[0][unit]
    for low, high in itertools.pairwise(curve):
        if low["recall"] < recall <= high["recall"]:
            share = (recall - low["recall"]) / (high["recall"] - low["recall"])
            return 1 / ((1 - share) / low[unit] + share / high[unit])
    return None


def ratios(ours: list[Run], peer: str, theirs: list[Run]) -> list[list[str]]:
    """At the least recall that both can be set to; and with each at its quickest that suffices."""
    equal = max(ours[0]["recall"], theirs[0]["recall"])
    equal = min(equal, *(max(run["recall"] for run in curve) for curve in (ours, theirs)))
    table = []
    for recall, label in ((equal, f"{equal:.3f}"), (RECALL_NEEDED, f"{RECALL_NEEDED} or more")):
        pairs = ((rate_at(ours, recall, unit), rate_at(theirs, recall, unit)) for unit in RATES)
        table.append([peer, label, *(f"{a / b:.2f}×" if a and b else "" for a, b in pairs)])
    return table


def compare(options: argparse.Namespace) -> None:
    for rows in options.vector_rows:
        data_of(rows)
        results = {name: measure(name, rows, options) for name in options.servers}
        if not options.without_hnswlib:
            results["hnswlib"] = {"nearest": measure_hnswlib(rows, options)}
        table = [
            [name, workload, f"{run['width']:.0f}", f"{run['recall']:.3f}"]
            + [f"{run[unit]:,.0f}" for unit in RATES]
            + [f"{run.get('errors', 0):,.0f}"]
            for name, workloads in results.items()
            for workload, curve in workloads.items()
            for run in curve
        ]
        rates = ["Per second", "Per CPU second"]
        columns = ["Workload", "LIMIT or ef", "Recall@10", *rates, "Errors"]
        print_table([f"{rows:,} vectors", *columns], table)
        ours = results.pop("manto", None)
        if ours and results:
            print_table(
                ["Manto against", "At recall", *rates],
                [
                    row
                    for name, peer in results.items()
                    for row in ratios(ours["nearest"], name, peer["nearest"])
                ],
            )


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--vector-rows", type=int, nargs="+", default=[100_000], help="the vector table's sizes")
    add("--without-hnswlib", action="store_true", help="measure only the servers' vector search")
