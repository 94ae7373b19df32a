"""Printing results as Markdown."""

from collections.abc import Iterable, Sequence


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (heading, ["---"] + ["---:"] * (len(heading) - 1), *rows):
        print("| " + " | ".join(row) + " |")
    print(flush=True)
