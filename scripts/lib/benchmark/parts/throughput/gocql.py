"""The server's CPU time for each request of a client that is not Manto's: Apache's Go driver."""

import json
import subprocess
from dataclasses import dataclass
from functools import cache, partial

from benchmark.generator import VALUE_BYTES
from benchmark.machine import ROOT, pinned, shell
from benchmark.markdown import median_and_range, median_share, number, total_errors
from benchmark.parts.throughput.trial import Results, Trial, Workload
from benchmark.processes import Meter
from benchmark.runs import (
    Run,
    client_share,
    compiler_share,
    cpu_microseconds,
    logged,
    median,
    server_share,
)
from benchmark.summary import Outcome, against_cassandra


@cache
def built_client() -> str:
    program = "build/gocql-load"
    shell(
        "command -v go >/dev/null || install_packages golang-go; "
        f"go_build tests/e2e/drivers/go/load {program}"
    )
    return str(ROOT / program)


@dataclass
class Gocql(Workload):
    workload: str
    label: str
    target: str

    def run_for(self, trial: Trial, seconds: float) -> Run:
        options = trial.options
        command = [
            *pinned(options.load_core), built_client(), "-host", trial.server.address,
            "-rows", options.rows, "-value-bytes", VALUE_BYTES, "-protocol", options.protocol,
            "-goroutines", options.goroutines, "-coalesce", f"{options.coalesce_ms:f}ms",
            "-duration", f"{seconds:f}s", self.workload,
        ]  # fmt: skip
        meter = Meter([trial.server])
        output = subprocess.check_output(list(map(str, command)))
        return logged(json.loads(output) | meter.read())

    def measure(self, trial: Trial) -> list[Run]:
        built_client()
        trial.prepare("load")
        trial.warm_up(partial(self.run_for, trial))
        return trial.repeat(partial(self.run_for, trial))

    def describe(self, runs: list[Run]) -> dict[str, str]:
        cost, spread = median_and_range(runs, cpu_microseconds)
        return {
            "Server CPU, µs each": cost,
            "Range": spread,
            "Per second": number(median(runs, "requests_per_second")),
            "Server CPU": median_share(runs, server_share),
            "Compilers": median_share(runs, compiler_share),
            "Client CPU": median_share(runs, client_share),
            "Errors": total_errors(runs),
        }

    def outcomes(self, results: Results) -> list[Outcome]:
        costs = {name: median(runs, cpu_microseconds) for name, runs in results.items()}
        return [against_cassandra(f"{self.label}, server CPU µs", costs, self.target, is_cost=True)]
