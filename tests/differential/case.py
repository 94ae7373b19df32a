"""A statement with its two answers, and the questions that the rules ask of it."""

import re
from typing import NamedTuple

from .answers import Answer
from .protocol import Statement


def with_one_nan(data):
    return re.sub(rb"\xff(?=\xc0\0\0|\xf8\0{6})", b"\x7f", data)


class Case(NamedTuple):
    history: object
    statement: Statement
    theirs: Answer
    ours: Answer

    def only_they_refuse(self, pattern):
        ran = not self.ours.is_error or self.ours.outcome == "FunctionFailure"
        return (
            ran
            and self.theirs.outcome == "Invalid"
            and re.search(pattern, self.theirs.message, re.DOTALL)
        )

    def only_we_refuse(self, pattern):
        refused = self.ours.outcome == "Invalid" and not self.theirs.is_error
        return refused and re.search(pattern, self.ours.message)

    def mentions(self, pattern):
        return any(
            re.search(pattern, part.text) for part in self.statement.parts or [self.statement]
        )

    def both_give_rows(self):
        return self.theirs.outcome == self.ours.outcome == "rows"

    def types_differ_only(self, explains):
        """Whether the rows agree, and explains(theirs, ours) for each type that does not."""
        if self.theirs.outcome != self.ours.outcome:
            return False
        if with_one_nan(self.theirs.rows) != with_one_nan(self.ours.rows):
            return False
        theirs, ours = (side.columns_described() for side in (self.theirs, self.ours))
        pairs = [(a, b) for a, b in zip(theirs, ours, strict=False) if a != b]
        explained = (a[:2] == b[:2] and explains(a[2], b[2]) for a, b in pairs)
        return len(theirs) == len(ours) and pairs and all(explained)

    def values_differ_only(self, explains):
        """Whether all else agrees, and explains(type, theirs, ours) for each other value."""
        theirs, ours = self.theirs, self.ours
        if not self.both_give_rows() or theirs.rows == ours.rows:
            return False
        return (theirs.row_count, theirs.columns()) == (ours.row_count, ours.columns()) and all(
            a == b or (a is not None and b is not None and explains(kind, a, b))
            for left, right in zip(theirs.table(), ours.table(), strict=True)
            for (*_, kind), a, b in zip(theirs.columns(), left, right, strict=True)
        )
