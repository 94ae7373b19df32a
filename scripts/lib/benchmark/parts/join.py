"""A fourth node joins three at RF 3, with Manto and then with Cassandra, on the same rows."""

import re
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from datetime import datetime

from benchmark.cluster import NODES, running_cluster
from benchmark.markdown import print_table

# The lines of each server's log between which data is copied.
COPYING = {
    "manto": ("the join of .* is under way", "the join of .* is complete"),
    "cassandra": ("Executing streaming plan for Bootstrap", "All sessions completed"),
}
TIME_OF_DAY = r"(\d\d:\d\d:\d\d[.,]\d{3})"


@dataclass
class Join:
    copying_seconds: float
    seconds_to_first_answer: float


def seconds_between(log: str, first: str, last: str) -> float:
    start, end = (
        datetime.strptime(re.findall(f"{TIME_OF_DAY}.*{line}", log)[0].replace(",", "."), "%X.%f")
        for line in (first, last)
    )
    return (end - start).total_seconds() % 86400


def measure(name: str, options: Namespace) -> Join:
    with running_cluster(name, options) as cluster:
        cluster.load(options.join_rows)
        cluster.settle()
        newcomer = cluster.start(NODES)
        # Checks each value, and at ALL the newcomer's too.
        every_copy = ("--rows", options.join_rows, "--consistency", "ALL", "--duration", 2)
        cluster.generator.complete("read", *every_copy)
        copying = seconds_between(newcomer.log.read_text(), *COPYING[name])
        return Join(copying, newcomer.seconds_to_first_answer)


def compare(options: Namespace) -> None:
    joins = {name: measure(name, options) for name in options.servers}
    rows = []
    for name, join in joins.items():
        row = [name.capitalize()]
        for figure in ("copying_seconds", "seconds_to_first_answer"):
            seconds = getattr(join, figure)
            has_ratio = name == "manto" and "cassandra" in joins
            ratio = f"{getattr(joins['cassandra'], figure) / seconds:.1f}×" if has_ratio else ""
            row += [f"{seconds:.2f}", ratio]
        rows.append(row)
    print(
        f"A fourth node joins three that hold {options.join_rows:,} rows at RF 3, all on "
        f"{len(options.cluster_cores)} cores, with no other traffic and default throttles.\n"
    )
    print_table(["Server", "Copying, s", "Ratio", "Start to first answer, s", "Ratio"], rows)


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the join part").add_argument
    add("--join-rows", type=int, default=2_000_000, help="on each of the three nodes")
