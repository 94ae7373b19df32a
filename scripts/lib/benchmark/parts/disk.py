"""Uniform reads of ten times --memory, by turns with fio's random reads of as large a file."""

import json
import math
import subprocess
from argparse import ArgumentParser, Namespace
from pathlib import Path

from benchmark.generator import VALUE_BYTES, Generator, generator_for
from benchmark.machine import install, pinned
from benchmark.markdown import median_and_range, median_share, number, print_table
from benchmark.runs import Run, logged, median, server_share
from benchmark.servers import Server, on_one_core
from benchmark.summary import Outcome

TIMES_MEMORY = 10
BLOCK_KIB = 4


def fio(options: Namespace, file: Path, *arguments: str) -> Run:
    """On the server's core, with as many reads in flight as the server is sent."""
    command = [
        *pinned(options.server_core), "fio", "--name=disk", f"--filename={file}",
        f"--size={TIMES_MEMORY * options.disk_memory_mib}M", "--direct=1", "--ioengine=io_uring",
        "--output-format=json", *arguments,
    ]  # fmt: skip
    (job,) = json.loads(subprocess.check_output(command))["jobs"]
    seconds = job["job_runtime"] / 1000
    return {
        "seconds": seconds,
        "requests_per_second": job["read"]["iops"],
        "disk_reads": 1,
        "disk_kib": BLOCK_KIB,
        "server_cpu_seconds": (job["usr_cpu"] + job["sys_cpu"]) / 100 * seconds,
    }


def read_blocks(options: Namespace, file: Path) -> Run:
    depth = options.connections * options.depth
    # In batches, as the server does it, so that fio is not held back by its own system calls.
    batches = [f"--iodepth_batch_submit={options.depth}", f"--iodepth_batch_complete_max={depth}"]
    blocks = ["--rw=randread", f"--bs={BLOCK_KIB}k", "--norandommap", "--randrepeat=0"]
    timing = ["--time_based", f"--runtime={options.duration * 1000:.0f}ms"]
    return logged(fio(options, file, *blocks, f"--iodepth={depth}", *batches, *timing))


def read_rows(server: Server, generator: Generator) -> Run:
    reads, read_bytes = server.metric("sstable_reads"), server.disk_read_bytes()
    run = generator.complete("read")
    return run | {
        "disk_reads": (server.metric("sstable_reads") - reads) / run["requests"],
        "disk_kib": (server.disk_read_bytes() - read_bytes) / 1024 / run["requests"],
    }


def describe(runs: list[Run]) -> list[str]:
    return [
        *median_and_range(runs, "requests_per_second"),
        *(number(median(runs, figure)) for figure in ("disk_reads", "disk_kib")),
        median_share(runs, server_share),
    ]


def compare(options: Namespace) -> list[Outcome]:
    install("fio")
    rows = math.ceil(TIMES_MEMORY * options.disk_memory_mib * 2**20 / VALUE_BYTES)
    ours, theirs = [], []
    with on_one_core("manto", options, f"{options.disk_memory_mib}M") as server:
        generator = generator_for(server, options, "--rows", rows)
        generator.complete("load")
        server.finish_writing()
        file = server.directory / "fio"
        fio(options, file, "--rw=write", "--bs=1M", "--refill_buffers", "--end_fsync=1")
        generator.complete("read")  # Fills the cache.
        for _ in range(options.repeats):
            ours.append(read_rows(server, generator))
            theirs.append(read_blocks(options, file))
    print(
        f"{rows:,} values of {VALUE_BYTES} bytes, with --memory {options.disk_memory_mib}M, and "
        f"{options.connections * options.depth} reads in flight. Medians of {options.repeats} runs "
        f"of {options.duration:g} s.\n"
    )
    columns = ["Per second", "Range", "Disk reads each", "KiB each", "CPU"]
    print_table(["Reader", *columns], [["Manto", *describe(ours)], ["fio", *describe(theirs)]])
    manto, peer = (median(runs, "requests_per_second") for runs in (ours, theirs))
    measure = f"Data ten times `--memory`, reads a second at {median_share(ours, server_share)} CPU"
    return [Outcome(measure, "fio", manto, peer, "0.7×, or a full core")]


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the disk part").add_argument
    add("--disk-memory-mib", type=int, default=256, help="a tenth of the data")
