"""Three nodes at RF 3, which share their cores with the generator."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmark.generator import IDLE_SECONDS, Generator, usual_arguments
from benchmark.machine import PATIENCE_SECONDS, Failure, pinned, scratch_directory
from benchmark.processes import settle, total_cpu_seconds
from benchmark.runs import succeeded
from benchmark.servers import Server, address_after, running, sized

NODES = 3


class Cluster:
    def __init__(self, name: str, options: Namespace, place: Path, settings: Sequence[str]) -> None:
        self.name = name
        self.options = options
        self.place = place
        self.settings = settings
        self.nodes: list[Server] = []
        self.lifetimes: dict[int, ExitStack] = {}
        self.generator = Generator(
            self.nodes, options.cluster_cores, *usual_arguments(options),
            "--replication", NODES, "--consistency", "QUORUM",
            "--rows", options.cluster_rows, "--connections", options.cluster_connections,
        )  # fmt: skip

    def start(self, index: int) -> Server:
        """On the data that this node had before, if any."""
        options = self.options
        prefix = ["env", f"HEAP={options.cluster_memory}", *pinned(*options.cluster_cores)]
        settings = [*sized(options.cluster_memory), *self.settings]
        seeds = [address_after(options.address, i) for i in range(NODES)]
        directory = self.place / str(index)
        directory.mkdir(exist_ok=True)
        address = address_after(options.address, index)
        node = running(self.name, address, prefix, settings, seeds, directory)
        return self.lifetimes.setdefault(index, ExitStack()).enter_context(node)

    def kill(self, index: int) -> None:
        self.lifetimes.pop(index).close()

    def write(self, workload: str, level: str, rows: int, *arguments: object) -> None:
        """It fails until the nodes have met."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        load = ("--consistency", level, "--rows", rows, *arguments)
        while not succeeded(self.generator.attempt(workload, *load)):
            if time.monotonic() > deadline:
                raise Failure(f"manto bench {workload} never succeeded")
            time.sleep(1)

    def load(self, rows: int) -> None:
        """At ALL, so that no read has to repair."""
        self.write("load", "ALL", min(rows, 100))
        self.generator.complete("load", "--consistency", "ALL", "--rows", rows)
        self.flush()

    def flush(self) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(Server.flush, self.nodes))

    def cpu_seconds(self) -> float:
        return total_cpu_seconds(self.nodes)

    def settle(self) -> None:
        settle(self.nodes, IDLE_SECONDS)


@contextmanager
def running_cluster(name: str, options: Namespace, *settings: str) -> Iterator[Cluster]:
    """`settings` are for Manto."""
    with scratch_directory() as place:
        cluster = Cluster(name, options, place, settings)
        try:
            with ThreadPoolExecutor() as pool:
                cluster.nodes += pool.map(cluster.start, range(NODES))
            yield cluster
        finally:
            for index in list(cluster.lifetimes):
                cluster.kill(index)


def add_options(parser: ArgumentParser, cores: list[int]) -> None:
    add = parser.add_argument_group("the parts with three nodes").add_argument
    add("--cluster-rows", type=int, default=100_000, help="in the table")
    add("--cluster-connections", type=int, default=9, help="shared among the nodes")
    add("--cluster-memory", default="3G", help="each node's --memory or heap")
    add("--cluster-cores", type=int, nargs="+", default=cores, help="for nodes and generator")
