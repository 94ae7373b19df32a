"""Three nodes of Manto, then of Cassandra, at RF 3: requests for each CPU second of the nodes."""

import argparse
import ipaddress
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from markdown import print_table
from servers import MANTO, PATIENCE_SECONDS, Server, pinned, running

Run = dict[str, float]

NODES = 3
TABLES = 1000
LABELS = {
    "read": "QUORUM read",
    "write": "QUORUM write",
    "lwt": "LWT, uncontended",
    "lwt-contended": "LWT, 32 clients on one key",
}
WARM_UP_ROUND_SECONDS = 5
WARM_COMPILER_SHARE = 0.05
IDLE_CPU_SHARE = 0.15


class Cluster:
    def __init__(self, nodes: list[Server], options: argparse.Namespace) -> None:
        self.nodes = nodes
        self.options = options

    def bench(self, *arguments: object) -> Run:
        """Empty if the run could not start. A wrong answer ends the benchmark."""
        options = self.options
        command = [
            *pinned(*options.cluster_cores), MANTO, "bench", "--json",
            "--host", ",".join(node.address for node in self.nodes),
            "--replication", NODES, "--consistency", "QUORUM", "--rows", options.cluster_rows,
            "--connections", options.cluster_connections, "--depth", options.depth,
            "--protocol", options.protocol, "--timeout", PATIENCE_SECONDS, *arguments,
        ]  # fmt: skip
        output = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE).stdout
        run: Run = json.loads(output or "{}")
        if run.get("wrong"):
            raise SystemExit(f"manto bench {arguments[0]} got a wrong answer")
        return run

    def load(self) -> None:
        """At ALL, so that no read has to repair. It fails until the nodes have met."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.bench("load", "--consistency", "ALL", "--rows", 100).get("errors", 1):
            if time.monotonic() > deadline:
                raise SystemExit("the nodes never formed a cluster")
            time.sleep(1)
        if self.bench("load", "--consistency", "ALL").get("errors", 1):
            raise SystemExit("the load failed")
        with ThreadPoolExecutor() as pool:
            list(pool.map(Server.flush, self.nodes))

    def cpu_seconds(self) -> float:
        return sum(node.cpu_seconds() for node in self.nodes)

    def compiler_cpu_seconds(self) -> dict[str, float]:
        return {k: v for node in self.nodes for k, v in node.compiler_cpu_seconds().items()}

    def settle(self) -> None:
        for _ in range(PATIENCE_SECONDS):
            before = self.cpu_seconds()
            time.sleep(0.5)
            if self.cpu_seconds() - before < IDLE_CPU_SHARE * 0.5:
                return
        raise SystemExit("the nodes never became idle")

    def run(self, workload: str, seconds: float, settle: bool) -> Run:
        """With `settle`, the work that the run leaves behind is charged to it."""
        one_each = ["--connections", 32, "--depth", 1] if workload == "lwt-contended" else []
        cpu_before, compilers_before = self.cpu_seconds(), self.compiler_cpu_seconds()
        run = self.bench(workload, "--duration", seconds, *one_each)
        if not run:
            raise SystemExit(f"manto bench {workload} failed")
        if settle:
            self.settle()
        cpu = self.cpu_seconds() - cpu_before
        compiling = sum(
            after - compilers_before.get(thread, 0)
            for thread, after in self.compiler_cpu_seconds().items()
        )
        run["compiler_share"] = round(compiling / cpu, 3)
        run["requests_per_cpu_second"] = round(run["requests"] / (cpu - compiling), 1)
        print(json.dumps(run), file=sys.stderr)
        return run

    def warm_up(self, workload: str) -> None:
        deadline = time.monotonic() + self.options.cluster_warm_up
        while time.monotonic() < deadline:
            run = self.run(workload, WARM_UP_ROUND_SECONDS, settle=False)
            if run["compiler_share"] < WARM_COMPILER_SHARE:
                break
        self.settle()


@contextmanager
def running_cluster(name: str, options: argparse.Namespace) -> Iterator[Cluster]:
    addresses = [str(ipaddress.ip_address(options.address) + i) for i in range(NODES)]
    size = options.cluster_memory
    prefix = ["env", f"HEAP={size}", *pinned(*options.cluster_cores)]
    shape = ["--shards", "1", "--memory", size]
    with ExitStack() as stack:
        with ThreadPoolExecutor() as pool:
            servers = [running(name, address, prefix, shape, addresses) for address in addresses]
            starting = [pool.submit(stack.enter_context, server) for server in servers]
        yield Cluster([node.result() for node in starting], options)


def measure(name: str, options: argparse.Namespace) -> dict[str, list[Run]]:
    results = {}
    with running_cluster(name, options) as cluster:
        cluster.load()
        for workload in options.cluster_workloads:
            print(f"== {name}: {workload}, warming up", file=sys.stderr)
            cluster.warm_up(workload)
            print(f"== {name}: {workload}", file=sys.stderr)
            results[workload] = [
                cluster.run(workload, options.cluster_duration, settle=True)
                for _ in range(options.repeats)
            ]
    return results


def median(runs: list[Run], figure: str = "requests_per_cpu_second") -> float:
    return statistics.median(run[figure] for run in runs)


def describe(runs: list[Run]) -> list[str]:
    each = [run["requests_per_cpu_second"] for run in runs]
    return [
        f"{median(runs):,.0f}",
        f"{min(each):,.0f} to {max(each):,.0f}",
        f"{median(runs, 'requests_per_second'):,.0f}",
        f"{median(runs, 'rows_per_second'):,.0f}",
        f"{median(runs, 'p99_ms'):.1f}",
        f"{median(runs, 'compiler_share'):.0%}",
        f"{sum(run['errors'] for run in runs):,.0f}",
    ]


def compare(options: argparse.Namespace) -> None:
    results = {name: measure(name, options) for name in options.servers}
    rows = []
    for workload in options.cluster_workloads:
        baseline = median(results["cassandra"][workload]) if "cassandra" in results else 0
        for name, runs in results.items():
            speed = median(runs[workload])
            ratio = f"{speed / baseline:.1f}×" if baseline and name == "manto" else ""
            rows.append([LABELS[workload], name.capitalize(), ratio, *describe(runs[workload])])
    print(
        f"{NODES} nodes and the generator on {len(options.cluster_cores)} cores, RF {NODES}, "
        f"{options.cluster_rows:,} rows, {options.cluster_connections} connections "
        f"{options.depth} deep. Medians of {options.repeats} runs of "
        f"{options.cluster_duration:g} s. The JVM's compilers' CPU time is left out. "
        "An LWT's row counts if it applied.\n"
    )
    figures = ["Requests per CPU second", "Range", "Requests per second", "Rows per second"]
    checks = ["p99 ms", "Compilers", "Timeouts and other errors"]
    print_table(["Workload", "Server", "Ratio", *figures, *checks], rows)


def time_schema_changes(options: argparse.Namespace) -> None:
    """One after another, each applied on all three nodes before the next is sent."""
    replication = {"class": "SimpleStrategy", "replication_factor": NODES}
    script = f"CREATE KEYSPACE many WITH replication = {replication};\n" + "".join(
        f"CREATE TABLE many.t{i} (k int PRIMARY KEY, v text);\n" for i in range(TABLES)
    )
    with running_cluster("manto", options) as cluster:
        start = time.monotonic()
        command = [MANTO, "cql", "-h", cluster.nodes[0].address]
        subprocess.run(command, input=script, text=True, check=True, stdout=subprocess.DEVNULL)
        figures = [f"{time.monotonic() - start:.1f}", f"{cluster.cpu_seconds():.1f}"]
    print_table([f"On {NODES} nodes", "Seconds", "CPU seconds"], [[f"{TABLES:,} tables", *figures]])


def add_options(parser: argparse.ArgumentParser, cores: list[int]) -> None:
    add = parser.add_argument_group("the cluster part").add_argument
    add("--cluster-workloads", nargs="+", choices=LABELS, default=list(LABELS), help="in order")
    add("--cluster-duration", type=float, default=8, help="seconds of each run")
    add("--cluster-warm-up", type=float, default=180, help="most seconds before each workload")
    add("--cluster-rows", type=int, default=100_000, help="in the table")
    add("--cluster-connections", type=int, default=9, help="shared among the nodes")
    add("--cluster-memory", default="3G", help="each node's --memory or heap")
    add("--cluster-cores", type=int, nargs="+", default=cores, help="for nodes and generator")
