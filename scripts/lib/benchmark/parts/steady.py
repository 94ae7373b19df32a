"""Latency and the number of files under a long load of writes, at half of the peak rate."""

import os
import time
from argparse import ArgumentParser, Namespace
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

from benchmark.generator import generator_for
from benchmark.markdown import print_table
from benchmark.servers import Server, on_one_core

PAUSE_SECONDS_MIN = 0.005


def highest_by_third(samples: list[int]) -> str:
    cuts = [len(samples) * third // 3 for third in range(4)]
    return ", ".join(str(max(samples[cuts[i] : cuts[i + 1]], default=0)) for i in range(3))


def hold_half_of_peak(server: Server, options: Namespace) -> list[str]:
    write = partial(generator_for(server, options, "--rows", options.steady_rows).run, "write")
    peak = write("--warm-up", options.warm_up)
    rate = int(peak["requests_per_second"] / 2)
    server.settle()
    files, backlog = [], []
    with ThreadPoolExecutor() as pool:
        load = pool.submit(write, "--rate", rate, "--duration", options.steady_duration)
        while not load.done():
            files.append(
                sum(path.endswith((".sst", "-Data.db")) for path in server.sstable_files())
            )
            if server.name == "manto":
                backlog.append(server.metric("compaction_backlog_runs"))
            time.sleep(1)
    run = load.result()
    return [
        *(f"{figure:,.0f}" for figure in (peak["requests_per_second"], run["requests_per_second"])),
        *(f"{run[key]:.2f}" for key in ("p50_ms", "p99_ms", "p999_ms", "max_ms")),
        f"{run['errors']:,.0f}",
        highest_by_third(files),
        highest_by_third(backlog) if backlog else "",
    ]


def pauses_of(core: int, seconds: float) -> list[float]:
    """The seconds for which a loop that only reads the clock is stopped, each time it is long."""
    os.sched_setaffinity(0, {core})
    pauses = []
    start = last = time.monotonic()
    while last - start < seconds:
        now = time.monotonic()
        if now - last >= PAUSE_SECONDS_MIN:
            pauses.append(now - last)
        last = now
    return pauses


def print_machine_pauses(options: Namespace) -> None:
    """At a fixed rate, a pause of either core counts against every request that falls due in it."""
    cores = {options.server_core, options.load_core}
    seconds = options.steady_duration / 20
    with ProcessPoolExecutor(len(cores)) as pool:
        found = pool.map(pauses_of, cores, [seconds] * len(cores))
        pauses = [pause for each in found for pause in each]
    print(
        f"With no server running, the machine stopped one of the cores for "
        f"{PAUSE_SECONDS_MIN * 1000:g} ms or more {len(pauses)} times in {seconds:g} s: "
        f"{sum(pauses) / seconds:.1%} of the time, and {max(pauses, default=0) * 1000:.0f} ms "
        "at most.\n"
    )


def compare(options: Namespace) -> None:
    print_machine_pauses(options)
    rows = []
    for name in options.servers:
        with on_one_core(name, options, options.steady_memory) as server:
            rows.append([name.capitalize(), *hold_half_of_peak(server, options)])
    latencies = ["p50 ms", "p99 ms", "p99.9 ms", "Longest ms"]
    thirds = ["Most SSTables, by third", "Most runs due, by third"]
    print_table(["Server", "Peak", "Held", *latencies, "Errors", *thirds], rows)


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the steady part").add_argument
    add("--steady-duration", type=float, default=600, help="seconds at half of the peak rate")
    add("--steady-rows", type=int, default=10_000_000, help="keys that are written")
    add("--steady-memory", default="1G", help="for Manto")
