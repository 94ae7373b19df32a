"""Three nodes of Manto, then of Cassandra, at RF 3: requests for each CPU second of the nodes."""

from argparse import ArgumentParser, Namespace
from functools import partial

from benchmark.cluster import NODES, Cluster, running_cluster
from benchmark.markdown import median_and_range, median_share, number, print_table, total_errors
from benchmark.runs import Run, compiler_share, median, note, requests_per_cpu_second, warm_up
from benchmark.summary import Outcome, against_cassandra

LABELS = {
    "read": "QUORUM read",
    "write": "QUORUM write",
    "lwt": "LWT",
    "lwt-contended": "LWT of 32 clients on one key",
}
TARGETS = {"read": "12×", "write": "12×", "lwt": "12×"}
WARM_COMPILER_SHARE = 0.05
COLUMNS = ["Requests per CPU second", "Range", "Requests per second", "Rows per second"]
COLUMNS += ["p99 ms", "Compilers", "Timeouts and other errors"]


def run_for(cluster: Cluster, workload: str, seconds: float, until_idle: bool = False) -> Run:
    one_each = ["--connections", 32, "--depth", 1] if workload == "lwt-contended" else []
    return cluster.generator.run(workload, "--duration", seconds, *one_each, until_idle=until_idle)


def describe(runs: list[Run]) -> list[str]:
    return [
        *median_and_range(runs, requests_per_cpu_second),
        *(number(median(runs, k)) for k in ("requests_per_second", "rows_per_second", "p99_ms")),
        median_share(runs, compiler_share),
        total_errors(runs),
    ]


def measure(name: str, options: Namespace) -> dict[str, list[Run]]:
    results = {}
    with running_cluster(name, options) as cluster:
        cluster.load(options.cluster_rows)
        for workload in options.cluster_workloads:
            note(f"== {name}: {workload}, warming up")
            run = partial(run_for, cluster, workload)
            warm_up(run, options.cluster_warm_up, WARM_COMPILER_SHARE, rounds=1)
            cluster.settle()
            note(f"== {name}: {workload}")
            runs = [run(options.cluster_duration, until_idle=True) for _ in range(options.repeats)]
            row = zip(COLUMNS, describe(runs), strict=True)
            note(f"== {name}: {workload}:", "; ".join(f"{k}: {v}" for k, v in row))
            results[workload] = runs
    return results


def compare(options: Namespace) -> list[Outcome]:
    results = {name: measure(name, options) for name in options.servers}
    rows, outcomes = [], []
    for workload in options.cluster_workloads:
        runs = {name: each[workload] for name, each in results.items()}
        rows += [[LABELS[workload], name.capitalize(), *describe(runs[name])] for name in runs]
        rates = {name: median(runs[name], requests_per_cpu_second) for name in runs}
        label = f"{LABELS[workload]} on three nodes, requests a CPU second"
        outcomes.append(against_cassandra(label, rates, TARGETS.get(workload, "")))
    print(
        f"{NODES} nodes and the generator on {len(options.cluster_cores)} cores, RF {NODES}, "
        f"{options.cluster_rows:,} rows, {options.cluster_connections} connections "
        f"{options.depth} deep. Medians of {options.repeats} runs of "
        f"{options.cluster_duration:g} s. The JVM's compilers' CPU time is left out. "
        "An LWT's row counts if it applied.\n"
    )
    print_table(["Workload", "Server", *COLUMNS], rows)
    return outcomes


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the cluster part").add_argument
    add("--cluster-workloads", nargs="+", choices=LABELS, default=list(LABELS), help="in order")
    add("--cluster-duration", type=float, default=8, help="seconds of each run")
    add("--cluster-warm-up", type=float, default=180, help="most seconds before each workload")
