"""The most that a server does in a second, in a closed loop."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from benchmark.markdown import median_and_range, median_share, number, total_errors
from benchmark.parts.throughput.trial import Results, Trial, Workload
from benchmark.runs import Run, client_share, compiler_share, median, server_share
from benchmark.summary import Outcome, against_cassandra

CPU_SECONDS = ("server_cpu_seconds", "compiler_cpu_seconds", "client_cpu_seconds")


@dataclass
class Peak(Workload):
    workload: str
    label: str
    load: str | None
    target: str
    unit: str = "requests"

    def run_for(self, trial: Trial, seconds: float) -> Run:
        return trial.generator.run(self.workload, "--duration", seconds)

    def measure(self, trial: Trial) -> list[Run]:
        trial.prepare(self.load)
        trial.warm_up(partial(self.run_for, trial))
        return trial.repeat(partial(self.run_for, trial))

    def describe(self, runs: list[Run]) -> dict[str, str]:
        rate, spread = median_and_range(runs, f"{self.unit}_per_second")
        return {
            "Per second": rate,
            "Range": spread,
            "p50 ms": number(median(runs, "p50_ms")),
            "p99 ms": number(median(runs, "p99_ms")),
            "Server CPU": median_share(runs, server_share),
            "Compilers": median_share(runs, compiler_share),
            "Generator CPU": median_share(runs, client_share),
            "Errors": total_errors(runs),
        }

    def outcomes(self, results: Results) -> list[Outcome]:
        rates = {name: median(runs, f"{self.unit}_per_second") for name, runs in results.items()}
        return [against_cassandra(f"{self.label}, {self.unit} a second", rates, self.target)]


@dataclass
class Passes(Peak):
    """A run is whole passes over the table, and lasts for at least half of the usual time."""

    unit: str = "rows"

    def run_for(self, trial: Trial, seconds: float) -> Run:
        total: Run = defaultdict(float)
        while total["seconds"] < seconds / 2:
            run = trial.generator.complete(self.workload)
            run["seconds"] = run["rows"] / run["rows_per_second"]  # Which has more digits.
            for figure in ("seconds", "rows", *CPU_SECONDS):
                total[figure] += run[figure]
        return run | total | {"rows_per_second": total["rows"] / total["seconds"]}
