"""Draw the summary's ratios to Cassandra as bars, each with a mark at its target."""

import argparse
import html
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmark.machine import ROOT
from benchmark.summary import HEADING

WIDTH, LEFT, RIGHT, TOP, ROW = 760, 230, 700, 44, 26
TICKS = [digit * 10**power for power in range(4) for digit in (1, 2, 5)]
# These stand out from white and from black.
INK, MET, MISSED, MARK = "#768390", "#2f81f7", "#8cb4e8", "#e8590c"


@dataclass
class Bar:
    label: str
    ratio: str
    target: str


def times(text: str) -> float:
    return float(text.removesuffix("×").replace(",", ""))


def bars_in(page: str) -> Iterator[Bar]:
    is_summary = False
    for line in page.splitlines():
        cells = [cell.strip(" *").replace("`", "") for cell in line.split("|")[1:-1]]
        is_summary = cells == HEADING or (is_summary and bool(cells))
        row = dict(zip(HEADING, cells, strict=False))
        if is_summary and row["Against"] == "Cassandra" and row["Target"]:
            yield Bar(row["Measure"].partition(",")[0], row["Ratio"], row["Target"])


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{html.escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height:.0f}"'
    return f'<rect {place} fill="{colour}" opacity="{opacity}"/>'


def draw(bars: list[Bar]) -> Iterator[str]:
    highest = max(times(figure) for bar in bars for figure in (bar.ratio, bar.target))
    bottom = TOP + ROW * len(bars)

    def x_of(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(max(ratio, 1), highest)

    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} '
        f'{bottom + ROW}" font-family="sans-serif" font-size="14" fill="{INK}">'
    )
    yield text(LEFT, 24, "start", "Times better than Cassandra, on a log scale")
    yield box(RIGHT - 4, 8, 3, 22, MARK) + text(RIGHT + 6, 24, "start", "target")
    for tick in (tick for tick in TICKS if tick <= highest):
        yield box(x_of(tick), TOP, 1, bottom - TOP, INK, 0.3)
        yield text(x_of(tick), bottom + 18, "middle", f"{tick}×")
    for index, bar in enumerate(bars):
        y, ratio, target = TOP + ROW * index, times(bar.ratio), times(bar.target)
        yield text(LEFT - 10, y + 18, "end", bar.label)
        yield box(LEFT, y + 5, x_of(ratio) - LEFT, 16, MET if ratio >= target else MISSED)
        yield box(x_of(target) - 1, y + 2, 3, 22, MARK)
        yield text(x_of(max(ratio, target)) + 8, y + 18, "start", bar.ratio)
    yield "</svg>\n"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/chart", description=__doc__)
    parser.add_argument("page", nargs="?", type=Path, default=ROOT / "docs/performance.md")
    parser.add_argument("--check", action="store_true", help="fail if the chart is out of date")
    options = parser.parse_args()
    bars = [bar for bar in bars_in(options.page.read_text("utf-8")) if bar.ratio]
    if not bars:
        sys.exit(f"{options.page} has no ratio to Cassandra under | {' | '.join(HEADING)} |")
    chart, picture = options.page.with_suffix(".svg"), "\n".join(draw(bars))
    if not options.check:
        chart.write_text(picture, "utf-8")
    elif chart.read_text("utf-8") != picture:
        sys.exit(f"{chart} differs from its table; run scripts/chart")


if __name__ == "__main__":
    main()
