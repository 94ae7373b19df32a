"""Turn gcovr's counts into tables by layer and file, and into lists of what never ran.

usage: coverage_report.py DIRECTORY, from the root of the checkout. It reads counts.json there.
"""

import json
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from benchmark.markdown import print_table

LEAST_PERCENT = 90
CONTEXT_LINES = 2


@dataclass
class Source:
    path: Path
    runs_by_line: Counter[int]
    never_called: list[tuple[int, str]]

    def missed(self) -> set[int]:
        return {line for line, runs in self.runs_by_line.items() if runs == 0}


def read_sources(counts: Path) -> list[Source]:
    sources = []
    for file in json.loads(counts.read_text())["files"]:
        runs: Counter[int] = Counter()
        for line in file["lines"]:
            runs[line["line_number"]] += line["count"]
        idle = [(f["lineno"], f["name"]) for f in file["functions"] if f["execution_count"] == 0]
        sources.append(Source(Path(file["file"]), runs, sorted(idle)))
    return sorted(sources, key=lambda source: source.path)


def count_lines(sources: list[Source]) -> tuple[int, int]:
    """Those that can run, and those of them that never did."""
    return sum(len(s.runs_by_line) for s in sources), sum(len(s.missed()) for s in sources)


def percent_run(sources: list[Source]) -> float:
    lines, missed = count_lines(sources)
    return 100 * (lines - missed) / lines


def figures(sources: list[Source]) -> list[str]:
    return [*(f"{count:,}" for count in count_lines(sources)), f"{percent_run(sources):.1f}%"]


def annotate(source: Source) -> str:
    """The lines that never ran, marked with >, amid their neighbours."""
    text, missed = source.path.read_text().splitlines(), source.missed()
    shown = {line + by for line in missed for by in range(-CONTEXT_LINES, CONTEXT_LINES + 1)}
    return "".join(
        ("" if number - 1 in shown else "--\n")
        + f"{'>' if number in missed else ' '}{number:4} {line}\n"
        for number, line in enumerate(text, 1)
        if number in shown
    )


def write_details(sources: list[Source], directory: Path) -> None:
    with (directory / "files.txt").open("w") as files:
        for source in sources:
            print(source.path, *figures([source]), sep="\t", file=files)
    with (directory / "never-called.txt").open("w") as functions:
        for source in sources:
            functions.writelines(f"{source.path}:{at} {name}\n" for at, name in source.never_called)
    for source in filter(Source.missed, sources):
        listing = directory / f"{source.path}.txt"
        listing.parent.mkdir(parents=True, exist_ok=True)
        listing.write_text(annotate(source))


def main(directory: Path) -> int:
    sources = [source for source in read_sources(directory / "counts.json") if source.runs_by_line]
    write_details(sources, directory)
    layers = defaultdict(list)
    for source in sources:
        layers[source.path.parts[1]].append(source)
    rows = ([name, *figures(part)] for name, part in (layers | {"all": sources}).items())
    print_table(["Layer", "Lines", "Never run", "Covered"], rows)
    print(f"Each file's share, the functions never called and the lines never run: {directory}")
    if percent_run(sources) < LEAST_PERCENT:
        print(f"The tests must run {LEAST_PERCENT}% of the lines.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
