"""CPU time for each request with two shards and with one, by turns."""

from argparse import Namespace
from contextlib import ExitStack

from benchmark.generator import Generator, usual_arguments
from benchmark.machine import pinned
from benchmark.markdown import median_and_range, median_share, number, print_table
from benchmark.runs import Run, cpu_microseconds, median, server_share
from benchmark.servers import address_after, running, sized
from benchmark.summary import Outcome

WORKLOADS = ("read", "write")


def loaded(shards: int, options: Namespace, stack: ExitStack) -> Generator:
    cores = (options.server_core, options.load_core)
    address = address_after(options.address, shards - 1)
    node = running("manto", address, pinned(*cores), sized(options.memory, shards))
    server = stack.enter_context(node)
    generator = Generator([server], cores, *usual_arguments(options))
    generator.complete("load")
    server.finish_writing()
    generator.complete("verify")
    return generator


def describe(runs: list[Run]) -> list[str]:
    rate = number(median(runs, "requests_per_second"))
    return [*median_and_range(runs, cpu_microseconds), rate, median_share(runs, server_share)]


def compare(options: Namespace) -> list[Outcome]:
    table, outcomes = [], []
    with ExitStack() as stack:
        generators = [loaded(shards, options, stack) for shards in (1, 2)]
        for workload in WORKLOADS:
            turns = [
                [generator.complete(workload, until_idle=True) for generator in generators]
                for _ in range(1 + options.repeats)  # The first warms up.
            ]
            one, two = (list(runs) for runs in zip(*turns[1:], strict=True))
            table += [[workload, "1", *describe(one)], [workload, "2", *describe(two)]]
            ours, peer = median(two, cpu_microseconds), median(one, cpu_microseconds)
            measure = f"Point {workload} on two shards, server CPU µs"
            outcomes.append(Outcome(measure, "One shard", ours, peer, "at most 1.25×"))
    print(
        "The server shares two cores with the generator, which does not route by token. "
        f"{options.rows:,} rows, {options.connections} connections {options.depth} deep. Medians "
        f"of {options.repeats} runs of {options.duration:g} s.\n"
    )
    columns = ["Server CPU, µs each", "Range", "Per second", "Server CPU"]
    print_table(["Workload", "Shards", *columns], table)
    return outcomes
