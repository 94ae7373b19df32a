"""A table and a partition that are far larger than memory."""

import subprocess
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial

from benchmark.generator import generator_for
from benchmark.markdown import print_table
from benchmark.runs import Run, note, succeeded
from benchmark.servers import Server, within_the_limit

DATA_BYTES = 20e9
PARTITION_BYTES = 4e9
LARGE_VALUE_BYTES = 1000
PASS_DEPTH = 256
COLD_READS = 200_000


class LargeData:
    """Each step gives the result for its row, or None if the server failed it."""

    def __init__(self, server: Server, options: Namespace) -> None:
        self.server = server
        self.options = options

    def run(self, workload: str, *arguments: object) -> Run:
        size = PARTITION_BYTES if "wide" in workload else DATA_BYTES
        rows = int(size * self.options.data_scale / LARGE_VALUE_BYTES)
        shape = ["--rows", rows, "--value-bytes", LARGE_VALUE_BYTES]
        return generator_for(self.server, self.options).attempt(workload, *shape, *arguments)

    def make_pass(self, workload: str) -> str | None:
        run = self.run(workload, "--depth", PASS_DEPTH)
        if not succeeded(run):
            return None
        if workload.startswith("load"):
            self.server.finish_writing()
        return f"{run['rows']:,} rows, {run['retries']:,} retries"

    def read_points(self) -> str | None:
        count = max(int(COLD_READS * self.options.data_scale), 1)
        counted = self.server.name == "manto"
        reads = self.server.metric("sstable_reads") if counted else 0
        read_bytes = self.server.disk_read_bytes()
        if not succeeded(self.run("read", "--requests", count)):
            return None
        cost = f"{(self.server.disk_read_bytes() - read_bytes) / count / 1024:.1f} KiB from disk"
        if counted:
            cost += f" in {(self.server.metric('sstable_reads') - reads) / count:.2f} reads"
        return f"Each takes {cost}"

    def compact(self) -> str | None:
        try:
            self.server.admin("compact", "bench")
        except subprocess.CalledProcessError:
            return None
        return f"{self.server.directory_bytes() / 1e9:.1f} GB on disk"

    def steps(self) -> list[tuple[str, Callable[[], str | None]]]:
        return [
            ("Load the table", partial(self.make_pass, "load")),
            ("First point reads", self.read_points),
            ("Further point reads", self.read_points),
            ("Scan the table", partial(self.make_pass, "scan")),
            ("Load the partition", partial(self.make_pass, "load-wide")),
            ("Read it upwards", partial(self.make_pass, "wide-up")),
            ("Read it downwards", partial(self.make_pass, "wide-down")),
            ("Compact both", self.compact),
            ("Read it downwards again", partial(self.make_pass, "wide-down")),
        ]


def compare(options: Namespace) -> None:
    rows = []
    for name in options.servers:
        with within_the_limit(name, options) as server:
            for label, step in LargeData(server, options).steps():
                result = step()
                peak = server.take_peak_resident_mib() if result else 0
                figures = [f"{peak:,.0f}", f"{peak / options.limit_mib:.0%}"] if peak else ["", ""]
                rows.append([label, name.capitalize(), *figures, result or "Failed"])
                note(rows[-1])
                if result is None:
                    break
    print(
        f"A table of {DATA_BYTES * options.data_scale / 1e9:g} GB and a partition of "
        f"{PARTITION_BYTES * options.data_scale / 1e9:g} GB, in values of {LARGE_VALUE_BYTES:,} "
        f"bytes, with a limit of {options.limit_mib:,} MiB.\n"
    )
    print_table(["Step", "Server", "Peak resident MiB", "Of the limit", "Result"], rows)


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the large part").add_argument
    add("--data-scale", type=float, default=1, help="of the table of 20 GB and the partition of 4")
