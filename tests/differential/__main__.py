"""Send the same random CQL to Manto and to Apache Cassandra, and report what differs."""

import argparse
import gc
import sys
from contextlib import closing
from pathlib import Path

from .indexed import FIRST_INDEXED_SEED, IndexedWorkload
from .reference import Reference
from .report import Report, describe
from .subject import actual_answers
from .workload import SCHEMA_HISTORY, Workload


def number_range(text):
    first, _, last = text.partition("-")
    numbers = range(int(first), int(last or first) + 1)
    if not numbers:
        raise ValueError(text)
    return numbers


def parse_options():
    parser = argparse.ArgumentParser(
        "scripts/differential",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add(
        "--seeds",
        type=number_range,
        default="1-40",
        help=f"one, or FIRST-LAST; those from {FIRST_INDEXED_SEED} on are for indexes",
    )
    add("--nodes", type=int, nargs="*", choices=(1, 3), default=[1, 3], help="none: fill the cache")
    add("--length", type=int, default=2500, help="statements for each table")
    add(
        "--tables",
        type=number_range,
        default=f"0-{SCHEMA_HISTORY}",
        help="the last changes the schema",
    )
    add("--print", action="store_true", help="print the statements and run nothing")
    add("--examples", type=int, default=1, help="shown for each kind of difference")
    add("--cassandra", default="127.0.0.2", help="asked when the cache lacks its answers")
    add("--cache", type=Path, required=True, help="where Cassandra's answers are kept")
    options = parser.parse_args()
    if options.length < 1:
        parser.error("--length must be at least 1")
    return options


def print_workload(workload):
    print(*workload.create_types, sep="\n")
    for history in workload.histories:
        print(history.create)
        for index, statement in enumerate(history.statements):
            print(f"{index}: {describe(statement)} at {statement.timestamp}, {statement.now}")


def workloads(options):
    # The collector would spend its time walking the statements, which live to the seed's end.
    gc.disable()
    for seed in options.seeds:
        gc.collect()
        kind = IndexedWorkload if seed >= FIRST_INDEXED_SEED else Workload
        yield kind(seed, options.tables, options.length)


def compare(options, reference):
    reports = [Report(count) for count in options.nodes]
    for workload in workloads(options):
        try:
            expected = reference.answers(workload)
        except (ConnectionRefusedError, TimeoutError) as error:
            sys.exit(
                f"{error}. Start it with: TIMEOUT=200s scripts/cassandra DIR {options.cassandra}"
            )
        for report in reports:
            actual = actual_answers(workload, expected, report.node_count)
            for sides in zip(workload.histories, expected, actual, strict=True):
                report.add(workload.seed, *sides)
        failures = sum(report.failures for report in reports)
        print(f"seed {workload.seed}: {failures} failures so far", file=sys.stderr)
    for report in reports:
        report.print(options.examples)
    return failures


def main():
    options = parse_options()
    if options.print:
        for workload in workloads(options):
            print_workload(workload)
        return 0
    with closing(Reference(options.cassandra, options.cache)) as reference:
        return 1 if compare(options, reference) else 0


if __name__ == "__main__":
    sys.exit(main())
