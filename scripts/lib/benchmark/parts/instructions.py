"""Instructions for each request, under callgrind: all in user space, on every thread."""

import os
import re
import subprocess
import sys
from argparse import Namespace
from dataclasses import dataclass

from benchmark.generator import Generator
from benchmark.machine import install
from benchmark.servers import Server, running, sized
from benchmark.summary import Outcome

ROWS = 50_000


@dataclass
class Counts:
    read: float  # Prepared, of a cached SSTable.
    write: float  # Prepared.
    flushed_row: float


def count_since_last_dump(server: Server) -> int:
    before = set(server.directory.glob("callgrind.out.*"))
    subprocess.run(["callgrind_control", "--dump", str(server.pid)], check=True, stdout=sys.stderr)
    (dump,) = set(server.directory.glob("callgrind.out.*")) - before
    return int(re.findall(r"^totals: (\d+)", dump.read_text(), re.MULTILINE)[0])


def count(address: str, rows: int = ROWS) -> Counts:
    install("valgrind")
    with running("manto", address, ["valgrind", "--tool=callgrind"], sized("2G")) as server:
        generator = Generator([server], sorted(os.sched_getaffinity(0)), "--rows", rows)
        count_since_last_dump(server)
        generator.complete("load")
        writes = count_since_last_dump(server)
        server.flush()
        flush = count_since_last_dump(server)
        generator.complete("verify")
        count_since_last_dump(server)
        generator.complete("read", "--requests", rows)
        reads = count_since_last_dump(server)
    return Counts(reads / rows, writes / rows, flush / rows)


def report(options: Namespace) -> list[Outcome]:
    counts = count(options.address, min(options.rows, ROWS))
    return [
        Outcome("Prepared read, instructions", "", counts.read, None, "at most 4,000"),
        Outcome("Prepared write, instructions", "", counts.write, None, "at most 6,000"),
        Outcome("A row flushed, instructions", "", counts.flushed_row, None, ""),
    ]
