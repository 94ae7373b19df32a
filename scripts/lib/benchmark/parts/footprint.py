"""How soon Manto answers on an empty directory, and how much it holds when idle."""

import statistics
import time
from argparse import Namespace

from benchmark.markdown import print_table
from benchmark.servers import running


def report(options: Namespace) -> None:
    milliseconds, megabytes = [], []
    for _ in range(options.repeats):
        with running("manto", options.address) as server:
            time.sleep(2)
            milliseconds.append(server.seconds_to_first_answer * 1000)
            megabytes.append(server.resident_bytes() / 1e6)
    figures = {"exec to first answer, ms": milliseconds, "resident when idle, MB": megabytes}
    rows = ([k, f"{statistics.median(v):.1f}", f"{max(v):.1f}"] for k, v in figures.items())
    print_table(["Default settings, empty directory", "Median", "Highest"], rows)
