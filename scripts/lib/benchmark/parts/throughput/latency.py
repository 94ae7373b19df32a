"""Tail latency at half of Cassandra's peak rate, while the table is compacted again and again."""

import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from benchmark.machine import Failure
from benchmark.markdown import median_and_range, median_share, number, total_errors
from benchmark.parts.throughput.trial import Results, Trial, Workload
from benchmark.runs import Run, compiler_share, median, note, values_of
from benchmark.servers import Server
from benchmark.summary import Outcome, against_cassandra

LOOK_SECONDS = 0.25
LEAD_IN_SECONDS = 0.5
START_SECONDS_MAX = 60
COMPACTING_SHARE_MIN = 0.5
TAILS = {"p99": "p99_ms", "p99.9": "p999_ms"}


class Compactor:
    """Keeps a major compaction going, and sees from the files alone whether it does."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.is_done = threading.Event()
        self.is_writing = threading.Event()
        self.looks: list[tuple[float, bool]] = []  # When, and whether a file had been written to.

    def compact(self) -> None:
        while not self.is_done.is_set():
            self.server.admin("compact", "bench", "kv")

    def last_write_ns(self) -> int:
        return max((file.st_mtime_ns for file in self.server.sstable_files().values()), default=0)

    def watch(self, latest_ns: int) -> None:
        while not self.is_done.wait(LOOK_SECONDS):
            before_ns, latest_ns = latest_ns, max(latest_ns, self.last_write_ns())
            self.looks.append((time.monotonic(), latest_ns > before_ns))
            if latest_ns > before_ns:
                self.is_writing.set()

    def share_of_last(self, seconds: float) -> float:
        start = time.monotonic() - seconds
        recent = [was_written for when, was_written in self.looks if when > start]
        return sum(recent) / max(len(recent), 1)


def step_aside(core: int) -> None:
    """This thread, and the tools that it starts, get only the time that the generator leaves."""
    os.sched_setaffinity(0, {core})
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


@contextmanager
def compacting(trial: Trial) -> Iterator[Compactor]:
    """From when the first file is written. The last compaction is waited for."""
    compactor = Compactor(trial.server)
    with ThreadPoolExecutor(2, initializer=partial(step_aside, trial.options.load_core)) as pool:
        jobs = [pool.submit(compactor.watch, compactor.last_write_ns())]
        jobs.append(pool.submit(compactor.compact))
        try:
            deadline = time.monotonic() + START_SECONDS_MAX
            while not compactor.is_writing.wait(LOOK_SECONDS):
                if any(job.done() for job in jobs) or time.monotonic() > deadline:
                    raise Failure("no compaction began")
            yield compactor
        finally:
            compactor.is_done.set()
            for job in jobs:
                job.result()


@dataclass
class Latency(Workload):
    workload: str
    label: str

    def run_for(self, trial: Trial, rate: int, seconds: float) -> Run:
        timing = ("--rate", rate, "--warm-up", LEAD_IN_SECONDS, "--duration", seconds)
        with compacting(trial) as compactor:
            start, before = time.monotonic(), trial.server.disk_written_bytes()
            run = trial.generator.run(self.workload, *timing)
            written = trial.server.disk_written_bytes() - before
            run["disk_mb_per_second"] = written / 1e6 / (time.monotonic() - start)
            run["compacting"] = compactor.share_of_last(seconds)
        note(f"Compaction ran for {run['compacting']:.0%} of that.")
        return run

    def measure(self, trial: Trial) -> list[Run]:
        rate = trial.options.latency_rate
        if not rate and (peak := trial.results.get(self.workload, {}).get("cassandra")):
            rate = int(median(peak, "requests_per_second") / 2)
        if not rate:
            note(f"This needs --latency-rate, or Cassandra's run of {self.workload} before it.")
            return []
        trial.prepare("load")
        trial.warm_up(partial(self.run_for, trial, rate))
        trial.server.favour_compilers(False)  # Or they would hold requests up.
        try:
            runs = trial.repeat(partial(self.run_for, trial, rate))
        finally:
            trial.server.favour_compilers(True)
        if median(runs, "compacting") < COMPACTING_SHARE_MIN:
            raise Failure("compaction did not run for most of the time; try more --rows")
        return runs

    def describe(self, runs: list[Run]) -> dict[str, str]:
        row = {
            "Held, per second": number(median(runs, "requests_per_second")),
            "p50 ms": number(median(runs, "p50_ms")),
        }
        for tail, figure in TAILS.items():
            row[f"{tail} ms"], row[f"Range of {tail}"] = median_and_range(runs, figure)
        return row | {
            "Compacting, at least": f"{min(values_of(runs, 'compacting')):.0%}",
            "Written, MB a second": number(median(runs, "disk_mb_per_second")),
            "Compilers": median_share(runs, compiler_share),
            "Errors": total_errors(runs),
        }

    def outcomes(self, results: Results) -> list[Outcome]:
        return [
            against_cassandra(
                f"{tail} of {self.label}, ms while compacting",
                {name: median(runs, figure) for name, runs in results.items()},
                "5×",
                is_cost=True,
            )
            for tail, figure in TAILS.items()
        ]
