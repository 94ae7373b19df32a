"""One core: Cassandra and then Manto is started and loaded once, and runs each workload in turn."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator

from benchmark.generator import generator_for
from benchmark.machine import FAILURES, Failure
from benchmark.markdown import print_table
from benchmark.parts.throughput.gocql import Gocql
from benchmark.parts.throughput.latency import Latency
from benchmark.parts.throughput.peak import Passes, Peak
from benchmark.parts.throughput.trial import Trial, Workload
from benchmark.runs import Run, note
from benchmark.servers import on_one_core
from benchmark.summary import Outcome

# Each table is read before it is written to, so that both servers read the same data.
USUAL_WORKLOADS: dict[str, Workload] = {
    "read": Peak("read", "Point read", "load", "30×"),
    "gocql-read": Gocql("read", "Point read by gocql", "30×"),
    "scan": Passes("scan", "Full scan", "load", "10×"),
    "count": Passes("count", "`count(*)`", "load", "10×"),
    "write": Peak("write", "Point write", "load", "20×"),
    "gocql-write": Gocql("write", "Point write by gocql", "20×"),
    "mixed": Peak("mixed", "50/50 mix", "load", "20×"),
    "latency-mixed": Latency("mixed", "the mix"),
    "latest": Peak("latest", "Latest 100 rows", "load-series", "10×"),
    "append": Peak("append", "Time-series append", "load-series", "10×"),
}
WORKLOADS = USUAL_WORKLOADS | {
    "latency-read": Latency("read", "reads"),
    "latency-write": Latency("write", "writes"),
    "lwt": Peak("lwt", "LWT on one node", None, ""),
    "lwt-contended": Peak("lwt-contended", "Contended LWT on one node", None, "", "rows"),
}
# With its own timeouts Cassandra would give up on a count, and drop its slowest requests.
PATIENT_CASSANDRA = ["TIMEOUT=200s"]

Results = dict[str, dict[str, list[Run]]]


def take_turn(name: str, options: Namespace, results: Results) -> Iterator[str]:
    """Gives the workloads that failed."""
    with on_one_core(name, options, environment=PATIENT_CASSANDRA) as server:
        trial = Trial(server, generator_for(server, options), options, results)
        for workload in options.workloads:
            note(f"== {name}: {workload}")
            try:
                if runs := WORKLOADS[workload].measure(trial):
                    row = WORKLOADS[workload].describe(runs)
                    note(f"== {name}: {workload}:", "; ".join(f"{k}: {v}" for k, v in row.items()))
                    results[workload][name] = runs
            except FAILURES as failure:
                note(f"== {name}: {workload} failed: {failure}")
                yield f"{workload} on {name}"


def print_tables(options: Namespace, results: Results) -> None:
    tables = defaultdict(list)
    for workload, by_server in results.items():
        for name, runs in by_server.items():
            row = WORKLOADS[workload].describe(runs)
            tables[tuple(row)].append([workload, name.capitalize(), *row.values()])
    print(
        f"{options.rows:,} rows, {options.connections} connections {options.depth} deep, or "
        f"{options.goroutines:,} goroutines that coalesce for {options.coalesce_ms:g} ms; "
        f"protocol v{options.protocol}. Medians of "
        f"{options.repeats} runs of {options.duration:g} s, after a warm-up of at most "
        f"{options.warm_up:g} s.\n"
    )
    for columns, rows in tables.items():
        print_table(["Workload", "Server", *columns], rows)


def compare(options: Namespace) -> Iterator[Outcome]:
    results: Results = {workload: {} for workload in options.workloads}
    failed: list[str] = []
    for name in sorted(options.servers):  # Cassandra's peak sets the rate for Manto's latency.
        try:
            failed += take_turn(name, options, results)
        except FAILURES as failure:
            failed.append(str(failure))
    print_tables(options, results)
    for workload, by_server in results.items():
        if by_server:
            yield from WORKLOADS[workload].outcomes(by_server)
    if failed:
        raise Failure(", ".join(failed))


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the throughput part").add_argument
    add("--workloads", nargs="+", choices=WORKLOADS, default=[*USUAL_WORKLOADS], help="in order")
    add("--latency-rate", type=int, default=0, help="a second; 0 for half of Cassandra's peak")
    add("--goroutines", type=int, default=1024, help="of gocql, each with a request in flight")
    add(
        "--coalesce-ms", type=float, default=2, help="gocql's WriteCoalesceWaitTime; its own is 0.2"
    )
