"""The differences that are meant. docs/compatibility.md gives the reason for each.

A rule is a function of a Case that says whether it explains the two answers. Its docstring is its
name in the report.
"""

import re
from itertools import compress

from .answers import Answer, Reader
from .case import Case, with_one_nan
from .protocol import UNSET

WITHHELD = Answer("withheld")
LENGTH = re.compile(rb"\0\0..", re.DOTALL)
DAY = re.compile(rb"[-+]?\d{4,}-\d\d-\d\d")
CLOCK = re.compile(rb"[-\d]+:[-\d]+:[-\d]+\.[-\d]{9,}")
TIMES = re.compile(rb'(?<=": )(\[[-\d, ]*\]|\d+)')


def uncaught_exception(case):
    """Cassandra fails with an internal error"""
    return case.theirs.is_crash and not case.ours.is_crash


def descending_column(case):
    """a descending column keeps its type"""
    if not case.history.descending:
        return False
    name = rf"\b({'|'.join(case.history.descending)})\b"
    if case.only_they_refuse("Ambiguous '.' operation"):
        return case.mentions(rf"{name} [<>]=? ((?! AND ).)* [-+*/%] ")
    if case.only_they_refuse("Undefined column name a "):
        return case.mentions(rf"mask_replace\({name}, {{")
    if case.only_they_refuse("none of its type|cannot be cast"):
        return case.mentions(rf"[\w-]\({name}")
    return case.only_they_refuse(
        rf"non-(collection|map) column {name}|(found|of) argument {name}|for term .{name}[.\[]"
        rf"|Type error: {name}\S* cannot be passed|Type error: {name}\[.*\] cannot be passed"
        rf"|operation is not supported between .*{name}"
    )


def compact_json(case):
    """INSERT JSON works on a compact table"""
    is_meant = "COMPACT STORAGE" in case.history.create and case.mentions(r"INSERT INTO \S+ JSON")
    return is_meant and case.only_they_refuse("Undefined column name (column1|value) ")


def small_json_timestamp(case):
    """a small JSON number is a timestamp"""
    return case.only_they_refuse("representation of a timestamp value, but got a Integer")


def time_beyond_day(case):
    """a time beyond the day keeps its hours"""

    def explains(kind, theirs, ours):
        is_beyond = any(b"-" in each or int(each[:-16]) > 23 for each in CLOCK.findall(ours))
        return is_beyond and CLOCK.sub(b"", theirs) == CLOCK.sub(b"", ours)

    return case.values_differ_only(explains)


def empty_in_tuple(case):
    """an empty value in a tuple after IN is not unset"""
    has_unset = any(UNSET in part.values for part in (case.statement, *case.statement.parts))
    return (
        case.only_they_refuse(r"Invalid unset value for column c\d")
        and case.mentions(r"\(c\d[, c\d]*\) IN ")
        and not has_unset
    )


def hidden_column(case):
    """a failed batch shows no hidden column"""
    if not case.both_give_rows() or "COMPACT STORAGE" not in case.history.create:
        return False
    shown = [name != "column1" for _, name, _ in case.theirs.columns()]
    theirs = [list(compress(row, shown)) for row in (case.theirs.columns(), *case.theirs.table())]
    return not all(shown) and theirs == [case.ours.columns(), *case.ours.table()]


def unfrozen_value(case):
    """an unfrozen value serves as a frozen one"""
    return case.only_they_refuse(
        r"Cannot assign value .* of type frozen<|cannot be passed .* frozen<|but was: '\(set<"
        r"|Type error: \((set<|list<|map<|\w+\.u\d).* 1 of function system.mask_replace"
    )


def bad_condition(case):
    """a bad condition is refused even if another fails"""
    fault = "'unset' value in condition|Invalid comparison with|negative list index|element access"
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
        theirs["[applied]"] == b"\0"
        and ours.items() <= theirs.items()
        and not any(name[0] == "c" for name in ours)
        and all(name[0] in "kc" for name in theirs.keys() - ours.keys())
        and any("STATIC" in text for text in case.history.definitions)
    )


def wrong_column_type(case):
    """a column is described as the type that it holds"""

    def explains(theirs, ours):
        is_cell_time = case.mentions(r"\((ttl|writetime)\(") and theirs == f"list<{ours}>"
        return is_cell_time or theirs.replace("marshal.LegacyTimeUUIDType", "timeuuid") == ours

    if case.only_they_refuse("none of its type|not supported between"):
        return case.mentions(r"\((ttl|writetime)\([^()]*[.\[]")
    if case.both_give_rows() and case.mentions(r"(min|max)\((ttl|writetime)\([^()]*[.\[]"):
        # Cassandra compares those numbers as lists too, and prints them so.
        if case.mentions("^SELECT JSON"):
            return case.values_differ_only(
                lambda kind, a, b: TIMES.sub(b"", a) == TIMES.sub(b"", b)
            )
        case = case._replace(theirs=case.theirs._replace(rows=case.ours.rows))
    return case.types_differ_only(explains)


def zero_duration(case):
    """a zero duration is 0s in JSON"""

    def normal(kind, value):
        return (value if kind == "text" else LENGTH.sub(b"", value)).replace(b'"0s', b'"')

    return case.values_differ_only(
        lambda kind, a, b: b'"0s' in b and b'"0s' not in a and normal(kind, a) == normal(kind, b)
    )


def early_time(case):
    """a time before 1970 is rounded down, and a year before 1 has its sign"""

    def explains(kind, theirs, ours):
        if kind in ("timestamp", "bigint", "date"):
            a, b = (int.from_bytes(value, signed=kind != "date") for value in (theirs, ours))
            return a == b + 1 and b < (2**31 if kind == "date" else 0) and converts
        days = (re.findall(rb"([-+]?\d{4,})(-\d\d-\d\d)", value) for value in (theirs, ours))
        years = [int(b[0]) for a, b in zip(*days, strict=False) if a != b]
        if years:
            is_early = max(years) < (1970 if converts else 1)
            return is_early and DAY.sub(b"", theirs) == DAY.sub(b"", ours)
        return converts and re.sub(rb"(19[0-6]\d-.{14}\.00)1Z", rb"\g<1>0Z", theirs) == ours

    converts = case.mentions(r"(?i)to_?(date|timestamp|unix)|AS (date|timestamp)")
    return case.values_differ_only(explains)


def absent_choice(case):
    """null or unset in a filter's IN matches nothing"""
    if not case.both_give_rows() or case.theirs.metadata != case.ours.metadata:
        return False
    values = iter(case.statement.values)

    def spell(marker):
        value = next(values, b"")
        if not isinstance(value, bytes):
            return marker[1] + "null"
        # To Cassandra, an empty number or the like in a bound list is null.
        has_null = (
            marker[2]
            and not re.search(rf"{marker[2]} (ascii|text|varchar|blob)\b", case.history.create)
            and b"" in Reader(value).items()
        )
        return marker[1] + ("(null)" if has_null else "?")

    text = re.sub(r'((?:(v\d|s\d|"V3") IN )?)(?:\?|:p\d+)', spell, case.statement.text)
    return re.search(r'[\d"] IN \(((?! AND ).)*\bnull[,)].* ALLOW FILTERING', text, re.DOTALL)


def two_slices(case):
    """two slices of one column are both whole"""
    has_two = case.mentions(r'(?s)(\w+|"V3")\[[^\]]*\.\..*\1\[[^\]]*\.\..* FROM ')
    theirs, ours = case.theirs, case.ours
    if not (has_two and case.both_give_rows()):
        return False
    return (theirs.row_count, theirs.metadata) == (ours.row_count, ours.metadata) and all(
        a == b or (".." in name and len(a or b"") < len(b or b""))
        for left, right in zip(theirs.table(), ours.table(), strict=True)
        for (_, name, _), a, b in zip(theirs.columns(), left, right, strict=True)
    )


def floor_from_afar(case):
    """a floor in months is not after its argument"""
    is_far = case.mentions(r"floor\(\w+, 1(mo|y), 1\)")
    return is_far and case.values_differ_only(lambda kind, a, b: kind == "date" and a > b)


def unsorted_json(case):
    """SELECT JSON * is sorted across partitions"""
    theirs, ours = case.theirs, case.ours
    return (
        case.mentions(r"(?s)^SELECT JSON \* .*\bk\d IN .* ORDER BY ")
        and case.both_give_rows()
        and (theirs.row_count, theirs.metadata) == (ours.row_count, ours.metadata)
        and (sorted(theirs.table()) == sorted(ours.table()) or case.mentions(r"(?<!ION) LIMIT "))
    )


def null_in_list(case):
    """null in a selector's list is null in JSON"""
    return case.mentions(r"^SELECT JSON .*\[[\w\"]+\]") and case.values_differ_only(
        lambda kind, a, b: a.replace(b'[""]', b"[null]") == b.replace(b'[""]', b"[null]")
    )


def negative_count(case):
    """a collection has no negative count"""
    has_one = any(
        isinstance(v, bytes) and len(v) == 4 and v[0] > 127 for v in case.statement.values
    )
    return has_one and case.statement.is_read and case.only_we_refuse("Not enough bytes to read a")


def long_tinyint(case):
    """a tinyint has one byte"""
    refusal = r"Invalid HEX constant \(0x(\w{4,})?\) for .* of type tinyint"
    return case.statement.is_read and case.only_we_refuse(refusal)


def one_nan(case):
    """arithmetic makes one NaN"""
    return case.values_differ_only(lambda kind, a, b: with_one_nan(a) == with_one_nan(b))


def idle_rename(case):
    """a RENAME that changes nothing is no schema change"""
    outcomes = (case.theirs.outcome, case.ours.outcome)
    is_idle = case.mentions(r'^ALTER TYPE .* RENAME (IF EXISTS )?([\w"]+) TO \2$')
    return is_idle and outcomes == ("schema change", "done")


def wider_index(case):
    """an indexed query that Cassandra refuses gives what a scan does"""
    return case.statement.question and case.theirs.outcome in ("Invalid", "SyntaxError")


def expired_within_limit(case):
    """an index counts no row toward LIMIT that has expired by the client's clock"""
    theirs, ours = case.theirs, case.ours
    return (
        case.statement.question
        and case.statement.question.limit
        and case.both_give_rows()
        and theirs.metadata == ours.metadata
        and ours.rows.startswith(theirs.rows)
    )


def indexed_blob(case):
    """SAI takes a blob"""
    return case.statement.verb == "CREATE INDEX" and case.only_they_refuse("Unsupported type: blob")


def indexed_addresses(case):
    """an index orders addresses as a scan does"""
    addresses = re.findall(r"(\w+) inet\b", case.history.create)
    has_range = any(case.mentions(rf"\b{name} [<>]") for name in addresses)
    return case.statement.question and has_range and case.both_give_rows()


def indexed_empty_key(case):
    """an index finds an empty clustering value"""
    is_meant = case.statement.question and case.mentions(r"\bc = (''|\$\$\$\$)( |$)")
    return is_meant and case.both_give_rows() and case.theirs.row_count == 0


def late_index(case):
    """an index made over existing rows has them all"""
    question = case.statement.question
    if not (question and question.has_late_index and case.both_give_rows()):
        return False
    ours = case.ours.table()
    return question.limit or all(row in ours for row in case.theirs.table())


# Manto carries out these, and Cassandra refuses them.
EXTENSIONS = [descending_column, unfrozen_value, compact_json, small_json_timestamp, empty_in_tuple]
RULES = [
    uncaught_exception,
    *EXTENSIONS,
    hidden_column,
    early_time,
    time_beyond_day,
    bad_condition,
    row_of_static_condition,
    wrong_column_type,
    zero_duration,
    absent_choice,
    two_slices,
    floor_from_afar,
    unsorted_json,
    null_in_list,
    negative_count,
    long_tinyint,
    one_nan,
    idle_rename,
    wider_index,
    expired_within_limit,
    indexed_blob,
    indexed_addresses,
    indexed_empty_key,
    late_index,
]


def is_withheld(history, statement, theirs):
    """A write that only Manto would carry out is not sent: the tables would part for good."""
    if statement.is_read or not theirs.is_error:
        return False
    case = Case(history, statement, theirs, Answer("done"))
    return theirs.is_crash or any(rule(case) for rule in EXTENSIONS)


def excuse(case):
    """The name of the deliberate difference that explains the case, or None."""
    if case.ours == WITHHELD:
        return "a write is not sent because Cassandra fails it or lacks an extension"
    return next((rule.__doc__ for rule in RULES if rule(case)), None)
