"""The table that ends every run: each measure that has a target. scripts/chart reads its form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchmark.markdown import number, print_table

HEADING = ["Measure", "Against", "Manto", "Peer", "Ratio", "Target"]


@dataclass
class Outcome:
    measure: str  # Its name, a comma, and its unit.
    against: str
    manto: float | None
    peer: float | None
    target: str
    is_cost: bool = False  # The ratio is then the peer's figure to Manto's.

    def cells(self) -> list[str]:
        ratio = ""
        if self.manto and self.peer:
            ratio = f"{number(self.peer / self.manto if self.is_cost else self.manto / self.peer)}×"
        figures = ["" if figure is None else number(figure) for figure in (self.manto, self.peer)]
        return [self.measure, self.against, *figures, ratio, self.target]


def against_cassandra(
    measure: str, figures: Mapping[str, float], target: str, is_cost: bool = False
) -> Outcome:
    """`figures` is by server, and may lack either."""
    manto, cassandra = figures.get("manto"), figures.get("cassandra")
    return Outcome(measure, "Cassandra", manto, cassandra, target, is_cost)


def print_summary(outcomes: Sequence[Outcome]) -> None:
    if outcomes:
        print_table(HEADING, (outcome.cells() for outcome in outcomes))
