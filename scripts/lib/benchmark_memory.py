"""Data far larger than memory, and how the cost of a write and of a start grow with the data."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from markdown import print_table
from servers import MANTO, PATIENCE_SECONDS, ROOT, Server, pinned, running

Run = dict[str, float]

MIB = 1 << 20
DATA_BYTES = 20e9
PARTITION_BYTES = 4e9
LARGE_VALUE_BYTES = 1000
PASS_DEPTH = 256
COLD_READS = 200_000


def limited_server(
    name: str, options: argparse.Namespace, directory: Path | None = None
) -> AbstractContextManager[Server]:
    """One core, and --limit-mib as Manto's --memory or Cassandra's heap."""
    size = f"{options.limit_mib}M"
    prefix = ["env", f"HEAP={size}", *pinned(options.server_core)]
    shape = ["--shards", "1", "--memory", size]
    return running(name, options.address, prefix, shape, directory=directory)


def generate(server: Server, options: argparse.Namespace, *arguments: object) -> Run:
    """One run of `manto bench`; empty if it could not begin. A wrong answer ends the benchmark."""
    command = [*pinned(options.load_core), MANTO, "bench", "--json", "--host", server.address]
    output = subprocess.run([*command, *map(str, arguments)], stdout=subprocess.PIPE).stdout
    run: Run = json.loads(output or "{}")
    print(json.dumps(run), file=sys.stderr)
    if run.get("wrong"):
        raise SystemExit(f"manto bench {arguments[0]} got a wrong answer")
    return run


def succeeded(run: Run) -> bool:
    return run.get("errors") == 0


def finish_writing(name: str, server: Server) -> None:
    server.flush()
    # A compaction that waits for the disk looks idle.
    while name == "manto" and server.metric("compaction_backlog_runs") > 0:
        time.sleep(0.2)
    server.settle()


def peak_columns(server: Server, options: argparse.Namespace) -> list[str]:
    """The most that was resident since the last call."""
    mebibytes = server.take_peak_resident_bytes() / MIB
    return [f"{mebibytes:,.0f}", f"{mebibytes / options.limit_mib:.0%}"]


class LargeData:
    """Each step gives a note for its row, or None if the server failed it."""

    def __init__(self, name: str, server: Server, options: argparse.Namespace) -> None:
        self.name = name
        self.server = server
        self.options = options

    def run(self, workload: str, *arguments: object) -> Run:
        size = PARTITION_BYTES if "wide" in workload else DATA_BYTES
        rows = int(size * self.options.data_scale / LARGE_VALUE_BYTES)
        shape = ["--rows", rows, "--value-bytes", LARGE_VALUE_BYTES, "--timeout", PATIENCE_SECONDS]
        return generate(self.server, self.options, workload, *shape, *arguments)

    def make_pass(self, workload: str) -> str | None:
        run = self.run(workload, "--depth", PASS_DEPTH)
        if not succeeded(run):
            return None
        if workload.startswith("load"):
            finish_writing(self.name, self.server)
        return f"{run['rows']:,} rows, {run['retries']:,} retries"

    def read_points(self) -> str | None:
        count = max(int(COLD_READS * self.options.data_scale), 1)
        counted = self.name == "manto"
        reads = self.server.metric("sstable_reads") if counted else 0
        read_bytes = self.server.disk_read_bytes()
        if not succeeded(self.run("read", "--requests", count)):
            return None
        note = f"{(self.server.disk_read_bytes() - read_bytes) / count / 1024:.1f} KiB from disk"
        if counted:
            note += f" in {(self.server.metric('sstable_reads') - reads) / count:.2f} reads"
        return f"Each takes {note}"

    def compact(self) -> str | None:
        command = [self.server.admin_tool, "-h", self.server.address, "compact", "bench"]
        if subprocess.run(command, stdout=sys.stderr).returncode != 0:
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


def measure_large_data(options: argparse.Namespace) -> None:
    rows = []
    for name in options.servers:
        with limited_server(name, options) as server:
            for label, step in LargeData(name, server, options).steps():
                note = step()
                figures = peak_columns(server, options) if note else ["", ""]
                rows.append([label, name.capitalize(), *figures, note or "Failed"])
                print(rows[-1], file=sys.stderr)
                if note is None:
                    break
    print(
        f"A table of {DATA_BYTES * options.data_scale / 1e9:g} GB and a partition of "
        f"{PARTITION_BYTES * options.data_scale / 1e9:g} GB, in values of {LARGE_VALUE_BYTES:,} "
        f"bytes, with a limit of {options.limit_mib:,} MiB.\n"
    )
    print_table(["Step", "Server", "Peak resident MiB", "Of the limit", "Result"], rows)


def grow_to(name: str, options: argparse.Namespace, rows: int) -> Run:
    """Empty if the load failed."""
    with tempfile.TemporaryDirectory(prefix="benchmark-", dir=ROOT / "build") as directory:
        with limited_server(name, options, Path(directory)) as server:
            cpu_before = server.cpu_seconds()
            load = generate(server, options, "load", "--rows", rows)
            if not succeeded(load):
                return {}
            finish_writing(name, server)
            figures = {
                "write": load["seconds"] / rows * 1e6,
                "cpu": (server.cpu_seconds() - cpu_before) / rows * 1e6,
                "peak": server.take_peak_resident_bytes() / MIB,
            }
        starts = []
        for _ in range(options.repeats):
            time.sleep(0.2)  # The kernel frees a killed process's ports a moment later.
            with limited_server(name, options, Path(directory)) as server:
                starts.append(server.seconds_to_first_answer * 1000)
                if not succeeded(
                    generate(server, options, "read", "--rows", rows, "--requests", 99)
                ):
                    return {}
    return figures | {"start": statistics.median(starts)}


def measure_growth(options: argparse.Namespace) -> None:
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
            print(table[-1], file=sys.stderr)
            before = now
    print(
        f"Each size is loaded into an empty directory, with a limit of {options.limit_mib:,} MiB. "
        "CPU includes the last flush and all compaction. A start follows a kill, and is the "
        f"median of {options.repeats}. Ratios are to the size before.\n"
    )
    columns = ["µs a write", "CPU µs a write", "Start, ms", "Peak resident MiB"]
    print_table(["Rows", "Server", *columns], table)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the parts large, growth and overload").add_argument
    add("--limit-mib", type=int, default=1024, help="Manto's --memory, and Cassandra's heap")
    add("--data-scale", type=float, default=1, help="of the table of 20 GB and the partition of 4")
    sizes = [10**6, 10**7, 10**8]
    add("--growth-rows", type=int, nargs="+", default=sizes, help="of 200 bytes, ascending")
