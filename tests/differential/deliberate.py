"""The differences that are meant. docs/compatibility.md gives the reason for each.

A rule is a function of a Case that says whether it explains the two answers. Its docstring is its
name in the report.
"""

import re
import struct
from typing import NamedTuple

from .answers import Answer
from .protocol import Statement

WITHHELD = Answer("withheld")
NUMBER = re.compile(rb"-?\d+\.\d+E\d+")


class Case(NamedTuple):
    history: object
    statement: Statement
    theirs: Answer
    ours: Answer

    def only_they_refuse(self, pattern):
        ran = not self.ours.is_error or self.ours.outcome == "FunctionFailure"
        return ran and self.theirs.outcome == "Invalid" and re.search(pattern, self.theirs.message)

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
        if self.theirs.outcome != self.ours.outcome or self.theirs.rows != self.ours.rows:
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


def uncaught_exception(case):
    """Cassandra fails with an internal error"""
    return case.theirs.is_crash and not case.ours.is_crash


def descending_column(case):
    """a descending column keeps its type"""
    if not case.history.descending:
        return False
    name = rf"\b({'|'.join(case.history.descending)})\b"
    if case.only_they_refuse("Ambiguous '.' operation"):
        return case.mentions(rf"{name} [<>]=? \S+ [-+*/%] ")
    if case.only_they_refuse("none of its type|cannot be cast"):
        return case.mentions(rf"\w\({name}")
    return case.only_they_refuse(
        rf"non-(collection|map) column {name}|found argument {name}"
        rf"|Type error: {name} cannot be passed|operation is not supported between .*{name}"
    )


def unfrozen_value(case):
    """an unfrozen value serves as a frozen one"""
    return case.only_they_refuse(
        r"Cannot assign value .* of type frozen<|cannot be passed .* frozen<|but was: '\(set<"
    )


def two_faults(case):
    """either of two faults is reported"""
    outcomes = {case.theirs.outcome, case.ours.outcome}
    if len(case.statement.parts) > 1 and outcomes == {"Invalid", "SyntaxError"}:
        return case.theirs.outcome == "SyntaxError"
    return outcomes == {"Invalid", "FunctionFailure"}


def bad_condition(case):
    """a bad condition is refused even if another fails"""
    fault = "Invalid 'unset' value in condition|Invalid comparison with"
    return case.only_we_refuse(fault) and case.theirs.table()[0][0] == b"\0"


def row_of_static_condition(case):
    """a failed static condition looks at one row only"""
    if case.statement.is_read or not case.both_give_rows():
        return False
    theirs, ours = (
        {
            name: value
            for (_, name, _), value in zip(side.columns(), side.table()[0], strict=True)
            if value is not None
        }
        for side in (case.theirs, case.ours)
    )
    return (
        "STATIC" in case.history.create
        and theirs["[applied]"] == b"\0"
        and ours.items() <= theirs.items()
        and not any(name[0] == "c" for name in ours)
        and all(name[0] in "kc" for name in theirs.keys() - ours.keys())
    )


def wrong_column_type(case):
    """a column is described as the type that it holds"""

    def explains(theirs, ours):
        is_cell_time = case.mentions(r"\((ttl|writetime)\(") and theirs == f"list<{ours}>"
        return is_cell_time or theirs.replace("marshal.LegacyTimeUUIDType", "timeuuid") == ours

    if case.only_they_refuse("none of its type|not supported between"):
        return case.mentions(r"\((ttl|writetime)\([^()]*[.\[]")
    return case.types_differ_only(explains)


def shortest_float(case):
    """a float is printed in its shortest form"""

    def normal(text):
        def as_float(match):
            number = float(match[0])
            return struct.pack(">f" if len(match[0]) < 16 and abs(number) < 3e38 else ">d", number)

        return NUMBER.sub(as_float, text)

    return case.values_differ_only(lambda kind, a, b: normal(a) == normal(b))


def zero_duration(case):
    """a zero duration is 0s in JSON"""
    return case.values_differ_only(lambda kind, a, b: a == b.replace(b'"0s', b'"'))


def absent_choice(case):
    """null or unset in a filter's IN matches nothing"""
    values = iter(case.statement.values)
    text = re.sub(
        r"\?|:p\d+",
        lambda _: "?" if isinstance(next(values, b""), bytes) else "null",
        case.statement.text,
    )
    has_absent = re.search(r'[\d"] IN \(((?! AND ).)*\bnull[,)].* ALLOW FILTERING', text, re.DOTALL)
    return has_absent and case.both_give_rows() and case.theirs.metadata == case.ours.metadata


def unsorted_json(case):
    """SELECT JSON * is sorted across partitions"""
    theirs, ours = case.theirs, case.ours
    return (
        case.mentions(r"(?s)^SELECT JSON \* .*\bk\d IN .* ORDER BY ")
        and case.both_give_rows()
        and (theirs.row_count, theirs.metadata) == (ours.row_count, ours.metadata)
        and (sorted(theirs.table()) == sorted(ours.table()) or case.mentions(r"(?<!ION) LIMIT "))
    )


def long_tinyint(case):
    """a tinyint has one byte"""
    refusal = r"Invalid HEX constant \(0x(\w{4,})?\) for .* of type tinyint"
    return case.statement.is_read and case.only_we_refuse(refusal)


def one_nan(case):
    """arithmetic makes one NaN"""

    def normal(value):
        return re.sub(rb"\xff(?=\xc0\0\0|\xf8\0{6})", b"\x7f", value)

    return case.values_differ_only(lambda kind, a, b: normal(a) == normal(b))


RULES = [
    uncaught_exception,
    descending_column,
    unfrozen_value,
    two_faults,
    bad_condition,
    row_of_static_condition,
    wrong_column_type,
    shortest_float,
    zero_duration,
    absent_choice,
    unsorted_json,
    long_tinyint,
    one_nan,
]


def is_withheld(history, statement, theirs):
    """A write that only Manto would carry out is not sent: the tables would part for good."""
    if statement.is_read or not theirs.is_error:
        return False
    case = Case(history, statement, theirs, Answer("done"))
    return theirs.is_crash or bool(unfrozen_value(case) or descending_column(case))


def excuse(case):
    """The name of the deliberate difference that explains the case, or None."""
    if case.ours == WITHHELD:
        return "a write is not sent because Cassandra fails it or lacks an extension"
    return next((rule.__doc__ for rule in RULES if rule(case)), None)
