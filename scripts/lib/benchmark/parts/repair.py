"""Repair on three nodes at RF 3: its speed, its traffic, and what it does to other work."""

import json
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark.cluster import NODES, Cluster, running_cluster
from benchmark.generator import ONE_AT_A_TIME, VALUE_BYTES
from benchmark.machine import PATIENCE_SECONDS, Failure
from benchmark.markdown import print_table
from benchmark.runs import note, requests_per_cpu_second, succeeded
from benchmark.servers import create_keyspace

DIFFERING_ROWS = 100
IDLE_TABLES = 1000
IDLE_SECONDS = 20
BY_HAND = "--auto-repair=false"


def await_all_up(cluster: Cluster) -> None:
    while any(node.admin("status").count("\nUN ") < NODES for node in cluster.nodes):
        time.sleep(0.1)


def await_repair(cluster: Cluster) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    for node in cluster.nodes:
        while not all(
            t["up_to_date"] for t in json.loads(node.admin("status", "--json"))["repair"]
        ):
            if time.monotonic() > deadline:
                raise Failure("repair never caught up")
            time.sleep(0.2)


@contextmanager
def formed_cluster(name: str, options: Namespace, *settings: str) -> Iterator[Cluster]:
    with running_cluster(name, options, *settings) as cluster:
        await_all_up(cluster)
        yield cluster


@contextmanager
def last_node_down(cluster: Cluster) -> Iterator[None]:
    """No hints are kept for it."""
    cluster.nodes.pop().flush()
    cluster.kill(NODES - 1)
    for node in cluster.nodes:
        node.admin("disablehandoff")
    yield
    cluster.nodes.append(cluster.start(NODES - 1))


def total(cluster: Cluster, metric: str) -> int:
    """0 for Cassandra."""
    return sum(node.metric(metric) for node in cluster.nodes if cluster.name == "manto")


def loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def time_full_repair(cluster: Cluster, rows: int) -> list[float]:
    """Of a table in which the last node has missed its first `rows` rows' latest versions."""
    with last_node_down(cluster):
        cluster.write("load", "QUORUM", rows)
    await_all_up(cluster)
    cluster.flush()
    cluster.settle()
    counted = total(cluster, "repair_sent_bytes")
    differing = total(cluster, "repair_differing_rows")
    start, cpu, sent = time.monotonic(), cluster.cpu_seconds(), loopback_bytes()
    note(cluster.nodes[0].admin("repair", "--full", "bench"))
    figures = [time.monotonic() - start, cluster.cpu_seconds() - cpu, loopback_bytes() - sent]
    if cluster.name == "manto" and total(cluster, "repair_differing_rows") - differing < rows:
        raise Failure("repair found fewer rows than the node had missed")
    return [*figures, total(cluster, "repair_sent_bytes") - counted]


def measure_speed(options: Namespace) -> None:
    """The first repair meets cold JVMs, and in Manto rows that no round has covered."""
    rows = options.repair_rows
    repairs = {"First": DIFFERING_ROWS, "Second": DIFFERING_ROWS, "Third": rows // 10}
    results = {}
    for name in options.servers:
        with formed_cluster(name, options, BY_HAND) as cluster:
            cluster.write("load", "ALL", rows)
            for which, differing in repairs.items():
                results[which, name] = time_full_repair(cluster, differing)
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


def measure_catching_up(options: Namespace) -> None:
    """Cassandra does not do this by itself."""
    rows = options.rows
    with formed_cluster("manto", options) as cluster:
        cluster.write("load", "ALL", 1)
        with last_node_down(cluster):
            cluster.write("load", "QUORUM", rows)
        start, cpu = time.monotonic(), cluster.cpu_seconds()
        sent = total(cluster, "repair_sent_bytes")
        await_all_up(cluster)
        await_repair(cluster)
        figures = [f"{time.monotonic() - start:.1f}", f"{cluster.cpu_seconds() - cpu:.1f}"]
        figures.append(f"{(total(cluster, 'repair_sent_bytes') - sent) / 2**20:,.0f}")
        alone = ("--host", cluster.nodes[-1].address, "--consistency", "ONE", "--rows", rows)
        if not succeeded(cluster.generator.attempt("scan", *alone)):
            raise Failure("the replica that was down does not have every row")
    heading = ["Writes missed, with no hints", "Seconds to converge", "CPU seconds", "MiB sent"]
    print_table(heading, [[f"{rows:,}", *figures]])


def time_first_message(cluster: Cluster, keyspace: str, rows: int) -> float | None:
    """Microseconds for a QUORUM read, one at a time. None if reads fail."""
    read = ("first-message", "--keyspace", keyspace, "--rows", rows, "--duration", 3)
    for _ in "warm", "timed":
        cluster.settle()
        run = cluster.generator.attempt(*read, *ONE_AT_A_TIME)
        if not succeeded(run):
            return None
    return 1e6 / run["requests_per_second"]


def measure_tombstones(options: Namespace) -> None:
    rows = options.rows
    table = []
    for name in options.servers:
        with formed_cluster(name, options, BY_HAND) as cluster:
            cluster.write("load-messages", "ALL", 1, "--keyspace", "clean")
            for workload in "load-messages", "delete-messages":
                cluster.write(workload, "ALL", rows, "--keyspace", "deleted")
                cluster.flush()
            cluster.nodes[0].admin("repair", "deleted")
            clean = time_first_message(cluster, "clean", 1)
            deleted = time_first_message(cluster, "deleted", rows)
        if clean is None:
            raise Failure("reads of a clean partition failed")
        behind = "fails" if deleted is None else f"{deleted:,.0f} ({deleted / clean:.1f}×)"
        table.append([name.capitalize(), f"{clean:,.0f}", behind])
    print("Microseconds for a QUORUM read of a partition's one live row, after a repair.\n")
    print_table(["Server", "Alone", f"Behind {rows - 1:,} tombstones"], table)


def measure_overhead(options: Namespace) -> None:
    """What automatic repair takes from writes, and from an idle cluster of many tables."""
    script = [create_keyspace("many", NODES)]
    for i in range(IDLE_TABLES):
        script += [
            f"CREATE TABLE many.t{i} (k int PRIMARY KEY)",
            f"INSERT INTO many.t{i} (k) VALUES (1)",
        ]
    table = []
    for label, settings in ("Off", [BY_HAND]), ("On", []):
        with formed_cluster("manto", options, *settings) as cluster:
            cluster.write("load", "ALL", options.cluster_rows)
            writes = cluster.generator.run("write", until_idle=True)
            cluster.nodes[0].cql(script, "ALL")
            cluster.nodes[0].admin("repair")
            cpu = cluster.cpu_seconds()
            time.sleep(IDLE_SECONDS)
            idle = (cluster.cpu_seconds() - cpu) / IDLE_SECONDS / NODES
        speed = [f"{requests_per_cpu_second(writes):,.0f}", f"{writes['p99_ms']:.1f}"]
        table.append([label, *speed, f"{idle:.2%}"])
    idle_heading = f"A node's CPU, idle with {IDLE_TABLES:,} tables"
    print_table(["Automatic repair", "Writes per CPU second", "p99 ms", idle_heading], table)


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the repair parts").add_argument
    add("--repair-rows", type=int, default=10_000_000, help="in the table that is repaired")
