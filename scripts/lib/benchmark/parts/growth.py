"""How the cost of a write and of a start grow with the data."""

import statistics
import time
from argparse import ArgumentParser, Namespace

from benchmark.generator import generator_for
from benchmark.machine import scratch_directory
from benchmark.markdown import print_table
from benchmark.runs import Run, note, succeeded
from benchmark.servers import within_the_limit


def grow_to(name: str, options: Namespace, rows: int) -> Run:
    """Empty if the load failed."""
    with scratch_directory() as directory:
        with within_the_limit(name, options, directory) as server:
            cpu_before = server.cpu_seconds()
            load = generator_for(server, options).attempt("load", "--rows", rows)
            if not succeeded(load):
                return {}
            server.finish_writing()
            figures = {
                "write": load["seconds"] / rows * 1e6,
                "cpu": (server.cpu_seconds() - cpu_before) / rows * 1e6,
                "peak": server.take_peak_resident_mib(),
            }
        starts = []
        for _ in range(options.repeats):
            time.sleep(0.2)  # The kernel frees a killed process's ports a moment later.
            with within_the_limit(name, options, directory) as server:
                starts.append(server.seconds_to_first_answer * 1000)
                generator = generator_for(server, options, "--rows", rows)
                if not succeeded(generator.attempt("read", "--requests", 99)):
                    return {}
    return figures | {"start": statistics.median(starts)}


def compare(options: Namespace) -> None:
    table = []
    for name in options.servers:
        before: Run = {}
        for rows in options.growth_rows:
            now = grow_to(name, options, rows)
            cells = [
                f"{now[key]:,.2f}" + (f" ({now[key] / before[key]:.2f}×)" if before else "")
                for key in ("write", "cpu", "start")
                if now
            ]
            cells += [f"{now['peak']:,.0f}"] if now else ["Failed", "", "", ""]
            table.append([f"{rows:,}", name.capitalize(), *cells])
            note(table[-1])
            before = now
    print(
        f"Each size is loaded into an empty directory, with a limit of {options.limit_mib:,} MiB. "
        "CPU includes the last flush and all compaction. A start follows a kill, and is the "
        f"median of {options.repeats}. Ratios are to the size before.\n"
    )
    columns = ["µs a write", "CPU µs a write", "Start, ms", "Peak resident MiB"]
    print_table(["Rows", "Server", *columns], table)


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the growth part").add_argument
    sizes = [10**6, 10**7, 10**8]
    add("--growth-rows", type=int, nargs="+", default=sizes, help="of 200 bytes, ascending")
