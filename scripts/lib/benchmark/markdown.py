"""Printing results as Markdown."""

from collections.abc import Iterable, Sequence

from benchmark.runs import Figure, Run, median, values_of


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (heading, ["---"] + ["---:"] * (len(heading) - 1), *rows):
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def number(value: float) -> str:
    """With at least three digits."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def median_and_range(runs: Sequence[Run], figure: Figure) -> list[str]:
    values = values_of(runs, figure)
    return [number(median(runs, figure)), f"{number(min(values))} to {number(max(values))}"]


def median_share(runs: Sequence[Run], figure: Figure) -> str:
    return f"{median(runs, figure):.0%}"


def total_errors(runs: Sequence[Run]) -> str:
    return f"{sum(values_of(runs, 'errors')):,.0f}"
