"""Vector search: recall and rate, beside Cassandra's SAI and hnswlib in its own process.

A server's recall is raised by a larger LIMIT, of which the first ten rows count.
"""

import itertools
import json
import subprocess
from argparse import ArgumentParser, Namespace
from pathlib import Path

from benchmark.generator import Generator, generator_for
from benchmark.machine import BUILD, ROOT, Failure, pinned
from benchmark.markdown import print_table
from benchmark.runs import Run, note, requests_per_cpu_second
from benchmark.servers import on_one_core

REFERENCE = str(ROOT / "scripts/lib/vector-reference.sh")
LIMITS = [10, 15, 25, 50, 100, 200]
QUERIES = 1000
RECALL_ENOUGH = 0.995
RECALL_NEEDED = 0.95
RATES = ["requests_per_second", "per_cpu_second"]
# Its quickest way to a high recall: the vectors have length 1, and this widens only the search.
INDEX_OPTIONS = {"cassandra": {"similarity_function": "dot_product", "optimize_for": "recall"}}


def data_of(rows: int) -> Path:
    directory = BUILD / f"vectors-{rows}"
    if not (directory / "queries.fvecs").exists():
        subprocess.run([REFERENCE, "data", directory, str(rows)], check=True)
    return directory


def search(generator: Generator, options: Namespace, workload: str, limit: int) -> Run:
    """The median run, by its rate. A first pass over the queries fills the caches."""
    generator.run(workload, "--neighbours", limit, "--requests", QUERIES)
    runs = [generator.run(workload, "--neighbours", limit) for _ in range(options.repeats)]
    run = sorted(runs, key=lambda run: run[RATES[0]])[len(runs) // 2]
    if "recall" not in run:
        raise Failure(f"no query of {workload} was answered")
    return run | {"width": limit, "per_cpu_second": requests_per_cpu_second(run)}


def measure(name: str, rows: int, options: Namespace) -> dict[str, list[Run]]:
    results: dict[str, list[Run]] = {"nearest": []}
    with on_one_core(name, options) as server:
        note(f"== {name}: {rows:,} vectors")
        data = ("--rows", rows, "--vectors", data_of(rows))
        generator = generator_for(server, options, *data, "--connections", 4, "--depth", 8)
        cpu_before = server.cpu_seconds()
        generator.complete("load-vectors", "--index-options", INDEX_OPTIONS.get(name, ""))
        server.finish_writing()
        cost = server.cpu_seconds() - cpu_before
        print(f"{name.capitalize()} took {cost:.1f} CPU seconds to load and index {rows:,} rows.\n")
        if options.warm_up > 0:
            generator.run("nearest", "--duration", options.warm_up)
        for limit in LIMITS:
            results["nearest"].append(search(generator, options, "nearest", limit))
            if limit > LIMITS[0] and results["nearest"][-1]["recall"] >= RECALL_ENOUGH:
                break
        results["nearest-tagged"] = [search(generator, options, "nearest-tagged", LIMITS[0])]
        generator.complete("delete-vectors")
        server.finish_writing()
        results["nearest-left"] = [search(generator, options, "nearest-left", LIMITS[0])]
    return results


def measure_hnswlib(rows: int, options: Namespace) -> list[Run]:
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


def compare(options: Namespace) -> None:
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


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the vectors part").add_argument
    add("--vector-rows", type=int, nargs="+", default=[100_000], help="the vector table's sizes")
    add("--without-hnswlib", action="store_true", help="measure only the servers' vector search")
