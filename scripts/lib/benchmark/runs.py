"""A run is one client's figures with a Meter's. Here is what follows from them."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence

from benchmark.machine import Failure

Run = dict[str, float]
Figure = str | Callable[[Run], float]

WARM_UP_ROUND_SECONDS = 5
CLOCK_TICK_SECONDS = 0.01


def note(*words: object) -> None:
    """For whoever watches. Tables go to standard output."""
    print(*words, file=sys.stderr, flush=True)


def logged(run: Run) -> Run:
    """A wrong answer fails the measurement."""
    note(json.dumps(run))
    if run.get("wrong"):
        raise Failure("a server gave a wrong answer")
    return run


def succeeded(run: Run) -> bool:
    return run.get("errors") == 0


def server_share(run: Run) -> float:
    """Of one core."""
    return run["server_cpu_seconds"] / run["seconds"]


def client_share(run: Run) -> float:
    return run["client_cpu_seconds"] / run["seconds"]


def compiler_share(run: Run) -> float:
    """Of the servers' CPU time."""
    return run["compiler_cpu_seconds"] / max(run["server_cpu_seconds"], CLOCK_TICK_SECONDS)


def requests_per_cpu_second(run: Run) -> float:
    """Of the servers, without their compilers."""
    serving = run["server_cpu_seconds"] - run["compiler_cpu_seconds"]
    return run["requests"] / max(serving, CLOCK_TICK_SECONDS)


def cpu_microseconds(run: Run) -> float:
    """The same, for each request."""
    if run["requests"] == 0:
        raise Failure("no request was answered")
    return 1e6 / requests_per_cpu_second(run)


def values_of(runs: Sequence[Run], figure: Figure) -> list[float]:
    return [run[figure] if isinstance(figure, str) else figure(run) for run in runs]


def median(runs: Sequence[Run], figure: Figure) -> float:
    return statistics.median(values_of(runs, figure))


def warm_up(
    run_for: Callable[[float], Run], most_seconds: float, warm_share: float, rounds: int
) -> None:
    """Run until compilers have taken less than `warm_share` in so many `rounds` in a row."""
    deadline = time.monotonic() + most_seconds
    warm_rounds = 0
    while warm_rounds < rounds and time.monotonic() < deadline:
        run = run_for(min(WARM_UP_ROUND_SECONDS, most_seconds))
        warm_rounds = warm_rounds + 1 if compiler_share(run) < warm_share else 0
