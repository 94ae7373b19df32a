"""Repair on three nodes at RF 3: its speed, its traffic, and what it does to other work."""

import argparse
import ipaddress
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from benchmark_cluster import NODES, Cluster
from markdown import print_table
from servers import MANTO, PATIENCE_SECONDS, ROOT, Server, pinned, running

VALUE_BYTES = 200
DIFFERING_ROWS = 100
IDLE_TABLES = 1000
IDLE_SECONDS = 20
BY_HAND = "--auto-repair=false"


class Trio(Cluster):
    """A cluster whose last node can be killed, and started again on its data."""

    def __init__(
        self, name: str, options: argparse.Namespace, place: Path, settings: tuple[str, ...]
    ) -> None:
        super().__init__([], options)
        self.name = name
        self.place = place
        self.settings = settings
        self.addresses = [str(ipaddress.ip_address(options.address) + i) for i in range(NODES)]
        self.stacks = [ExitStack() for _ in range(NODES)]

    def start(self, index: int) -> Server:
        size = self.options.cluster_memory
        prefix = ["env", f"HEAP={size}", *pinned(*self.options.cluster_cores)]
        shape = ["--shards", "1", "--memory", size, *self.settings]
        directory = self.place / str(index)
        directory.mkdir(exist_ok=True)
        return self.stacks[index].enter_context(
            running(self.name, self.addresses[index], prefix, shape, self.addresses, directory)
        )

    def admin(self, index: int, *arguments: str) -> str:
        node = self.nodes[index]
        return subprocess.check_output([node.admin_tool, "-h", node.address, *arguments], text=True)

    def ask(self, index: int, *arguments: str) -> Any:
        return json.loads(self.admin(index, *arguments, "--json"))

    def write(self, workload: str, level: str, rows: int, *arguments: object) -> None:
        """It fails until the nodes have met."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        load = (workload, "--consistency", level, "--rows", rows, *arguments)
        while self.bench(*load).get("errors", 1):
            if time.monotonic() > deadline:
                raise SystemExit(f"manto bench {workload} failed")
            time.sleep(1)

    @contextmanager
    def last_node_down(self) -> Iterator[None]:
        """No hints are kept for it."""
        self.nodes.pop().flush()
        self.stacks[-1].close()
        for index in range(len(self.nodes)):
            self.admin(index, "disablehandoff")
        yield
        self.nodes.append(self.start(NODES - 1))

    def await_all_up(self) -> None:
        while any(self.admin(i, "status").count("\nUN ") < NODES for i in range(NODES)):
            time.sleep(0.1)

    def await_repair(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        for index in range(NODES):
            while not all(table["up_to_date"] for table in self.ask(index, "status")["repair"]):
                if time.monotonic() > deadline:
                    raise SystemExit("repair never caught up")
                time.sleep(0.2)

    def metric(self, name: str) -> int:
        """0 for Cassandra."""
        return sum(node.metric(name) for node in self.nodes if self.name == "manto")


@contextmanager
def running_trio(name: str, options: argparse.Namespace, *settings: str) -> Iterator[Trio]:
    with (
        tempfile.TemporaryDirectory(prefix="benchmark-", dir=ROOT / "build") as place,
        ExitStack() as stack,
    ):
        trio = Trio(name, options, Path(place), settings)
        for node_stack in trio.stacks:
            stack.callback(node_stack.close)
        with ThreadPoolExecutor() as pool:
            trio.nodes = list(pool.map(trio.start, range(NODES)))
        trio.await_all_up()
        yield trio


def loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def time_full_repair(trio: Trio, rows: int) -> list[float]:
    """Of a table in which the last node has missed its first `rows` rows' latest versions."""
    with trio.last_node_down():
        trio.write("load", "QUORUM", rows)
    trio.await_all_up()
    for node in trio.nodes:
        node.flush()
    trio.settle()
    counted, differing = trio.metric("repair_sent_bytes"), trio.metric("repair_differing_rows")
    start, cpu, sent = time.monotonic(), trio.cpu_seconds(), loopback_bytes()
    print(trio.admin(0, "repair", "--full", "bench"), file=sys.stderr)
    figures = [time.monotonic() - start, trio.cpu_seconds() - cpu, loopback_bytes() - sent]
    if trio.name == "manto" and trio.metric("repair_differing_rows") - differing < rows:
        raise SystemExit("repair found fewer rows than the node had missed")
    return [*figures, trio.metric("repair_sent_bytes") - counted]


def measure_speed(options: argparse.Namespace) -> None:
    """The first repair meets cold JVMs, and in Manto rows that no round has covered."""
    rows = options.repair_rows
    repairs = {"First": DIFFERING_ROWS, "Second": DIFFERING_ROWS, "Third": rows // 10}
    results = {}
    for name in options.servers:
        with running_trio(name, options, BY_HAND) as trio:
            trio.write("load", "ALL", rows)
            for which, differing in repairs.items():
                results[which, name] = time_full_repair(trio, differing)
    table = []
    for (which, name), (seconds, cpu, sent, counted) in sorted(results.items()):
        peer = results.get((which, "cassandra"))
        ratio = f"{peer[0] / seconds:.1f}×" if peer and name == "manto" else ""
        shares = [f"{b / (rows * VALUE_BYTES):.3%}" if b else "" for b in (sent, counted)]
        figures = [ratio, f"{seconds:.2f}", f"{cpu:.1f}", *shares]
        table.append([which, f"{repairs[which]:,}", name.capitalize(), *figures])
    print(f"`repair --full` of {rows:,} rows. Traffic is a share of one replica's values.\n")
    heading = ["Repair", "Rows that differ", "Server", "Ratio", "Seconds", "CPU seconds"]
    print_table([*heading, "On loopback", "By repair's own count"], table)


def measure_catching_up(options: argparse.Namespace) -> None:
    """Cassandra does not do this by itself."""
    rows = options.rows
    with running_trio("manto", options) as trio:
        trio.write("load", "ALL", 1)
        with trio.last_node_down():
            trio.write("load", "QUORUM", rows)
        start, cpu = time.monotonic(), trio.cpu_seconds()
        sent = trio.metric("repair_sent_bytes")
        trio.await_all_up()
        trio.await_repair()
        figures = [f"{time.monotonic() - start:.1f}", f"{trio.cpu_seconds() - cpu:.1f}"]
        figures.append(f"{(trio.metric('repair_sent_bytes') - sent) / 2**20:,.0f}")
        alone = ("--host", trio.nodes[-1].address, "--consistency", "ONE", "--rows", rows)
        if trio.bench("scan", *alone).get("errors", 1):
            raise SystemExit("the replica that was down does not have every row")
    heading = ["Writes missed, with no hints", "Seconds to converge", "CPU seconds", "MiB sent"]
    print_table(heading, [[f"{rows:,}", *figures]])


def time_first_message(trio: Trio, keyspace: str, rows: int) -> float | None:
    """Microseconds for a QUORUM read, one at a time. None if reads fail."""
    read = ("first-message", "--keyspace", keyspace, "--rows", rows, "--duration", 3)
    for _ in "warm", "timed":
        trio.settle()
        run = trio.bench(*read, "--connections", 1, "--depth", 1)
        if run.get("errors", 1):
            return None
    return 1e6 / run["requests_per_second"]


def measure_tombstones(options: argparse.Namespace) -> None:
    rows = options.rows
    table = []
    for name in options.servers:
        with running_trio(name, options, BY_HAND) as trio:
            trio.write("load-messages", "ALL", 1, "--keyspace", "clean")
            for workload in "load-messages", "delete-messages":
                trio.write(workload, "ALL", rows, "--keyspace", "deleted")
                for node in trio.nodes:
                    node.flush()
            trio.admin(0, "repair", "deleted")
            clean = time_first_message(trio, "clean", 1)
            deleted = time_first_message(trio, "deleted", rows)
        if clean is None:
            raise SystemExit("reads of a clean partition failed")
        behind = "fails" if deleted is None else f"{deleted:,.0f} ({deleted / clean:.1f}×)"
        table.append([name.capitalize(), f"{clean:,.0f}", behind])
    print("Microseconds for a QUORUM read of a partition's one live row, after a repair.\n")
    print_table(["Server", "Alone", f"Behind {rows - 1:,} tombstones"], table)


def measure_overhead(options: argparse.Namespace) -> None:
    """What automatic repair takes from writes, and from an idle cluster of many tables."""
    replication = {"class": "SimpleStrategy", "replication_factor": NODES}
    script = f"CREATE KEYSPACE many WITH replication = {replication};\n" + "".join(
        f"CREATE TABLE many.t{i} (k int PRIMARY KEY); INSERT INTO many.t{i} (k) VALUES (1);\n"
        for i in range(IDLE_TABLES)
    )
    table = []
    for label, settings in ("Off", [BY_HAND]), ("On", []):
        with running_trio("manto", options, *settings) as trio:
            trio.write("load", "ALL", options.cluster_rows)
            writes = trio.run("write", options.duration, settle=True)
            command = [MANTO, "cql", "-h", trio.nodes[0].address, "--consistency", "ALL"]
            subprocess.run(command, input=script, text=True, check=True, stdout=subprocess.DEVNULL)
            trio.admin(0, "repair")
            cpu = trio.cpu_seconds()
            time.sleep(IDLE_SECONDS)
            idle = (trio.cpu_seconds() - cpu) / IDLE_SECONDS / NODES
        speed = [f"{writes['requests_per_cpu_second']:,.0f}", f"{writes['p99_ms']:.1f}"]
        table.append([label, *speed, f"{idle:.2%}"])
    idle_heading = f"A node's CPU, idle with {IDLE_TABLES:,} tables"
    print_table(["Automatic repair", "Writes per CPU second", "p99 ms", idle_heading], table)


PARTS = {
    "repair": measure_speed,
    "repair-catch-up": measure_catching_up,
    "repair-tombstones": measure_tombstones,
    "repair-overhead": measure_overhead,
}


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the repair parts").add_argument
    add("--repair-rows", type=int, default=10_000_000, help="in the table that is repaired")
