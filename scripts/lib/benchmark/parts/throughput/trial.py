"""What the kinds of workload in this part have in common."""

from abc import ABC, abstractmethod
from argparse import Namespace
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from benchmark.generator import Generator
from benchmark.runs import Run, warm_up
from benchmark.servers import Server
from benchmark.summary import Outcome

WARM_COMPILER_SHARE = 0.02
WARM_ROUNDS = 2

# By server.
Results = Mapping[str, list[Run]]


@dataclass
class Trial:
    """One server's turn."""

    server: Server
    generator: Generator
    options: Namespace
    results: dict[str, dict[str, list[Run]]]  # So far: by workload, and then by server.
    loaded: set[str] = field(default_factory=set)

    def prepare(self, load: str | None) -> None:
        """Fill the table once, and leave all of its rows in SSTables."""
        if load and load not in self.loaded:
            self.generator.complete(load)
            self.loaded.add(load)
        self.server.finish_writing()

    def warm_up(self, run_for: Callable[[float], Run]) -> None:
        warm_up(run_for, self.options.warm_up, WARM_COMPILER_SHARE, WARM_ROUNDS)

    def repeat(self, run_for: Callable[[float], Run]) -> list[Run]:
        return [run_for(self.options.duration) for _ in range(self.options.repeats)]


class Workload(ABC):
    @abstractmethod
    def measure(self, trial: Trial) -> list[Run]:
        """No runs, if it does not apply."""

    @abstractmethod
    def describe(self, runs: list[Run]) -> dict[str, str]:
        """A server's row, by column. Workloads with the same columns share a table."""

    @abstractmethod
    def outcomes(self, results: Results) -> list[Outcome]: ...
