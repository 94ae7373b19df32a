"""Random WHERE clauses and IF conditions. Each function gives a list of relations."""

import copy
import struct

from .datatypes import COLLECTIONS, sized
from .protocol import UNSET

OPERATORS = ("=", "=", "=", "<", "<=", ">", ">=")
BYTEWISE = ("ascii", "text", "varchar", "blob", "inet")
STRAY_OPERATORS = ("!=", "=", "<", ">=", "CONTAINS", "CONTAINS KEY", "LIKE", "IN", "IS NOT")


def _list_marker(draft, element):
    def bind():
        count = draft.choice((0, 1, 2, 2, 3, 4))
        return struct.pack(">i", count) + b"".join(sized(element()) for _ in range(count))

    return draft.marker(bind)


def _among(draft, kind, absent_share=0.004):
    if draft.random() < 0.5 and draft.wants_marker():
        return _list_marker(draft, lambda: draft.choice(kind.pool).wire)
    count = draft.choice((0, 1, 2, 2, 2, 3, 3, 3, 4, 4))
    return f"({', '.join(draft.known(kind, absent_share) for _ in range(count))})"


def _equal(draft, column, in_share):
    if draft.random() < in_share:
        return f"{draft.name(column)} IN {_among(draft, column.type)}"
    return f"{draft.name(column)} = {draft.known(column.type)}"


def _bounds(draft):
    lower, upper = draft.choice((">", ">=")), draft.choice(("<", "<="))
    return draft.choice(([lower], [upper], [lower], [upper], [lower, upper], [upper, lower]))


def _tuple(draft, columns, operator):
    def wire():
        return b"".join(sized(draft.choice(column.type.pool).wire) for column in columns)

    as_markers = draft.random() < 0.4 and draft.wants_marker()

    def one():
        if as_markers != (draft.marker_share > 0 and draft.slips()):
            return draft.marker(wire)
        given = columns[:-1] or columns * 2 if draft.slips() else columns
        return f"({', '.join(draft.known(column.type) for column in given)})"

    names = f"({', '.join(draft.name(column) for column in columns)})"
    if operator != "IN":
        return f"{names} {operator} {one()}"
    if draft.random() < 0.4 and draft.wants_marker():
        return f"{names} IN {_list_marker(draft, wire)}"
    return f"{names} IN ({', '.join(one() for _ in range(draft.choice((0, 1, 2, 2, 3, 3, 4))))})"


def filterable(table, columns):
    """Cassandra matches the deleted and expired elements of a static collection."""
    return [c for c in columns if not (c.type.is_multi_cell and c in table.statics)]


def stray(draft):
    """Any operator on any column."""
    table = draft.table
    column = draft.choice(filterable(table, table.columns))
    roll = draft.random()
    if roll < 0.2:
        start = draft.rng.randrange(len(table.columns))
        return [_tuple(draft, table.columns[start : start + 2], draft.choice((*OPERATORS, "IN")))]
    if roll < 0.3:
        return [f"token({column.name}) {draft.choice(OPERATORS)} 0"]
    if roll < 0.4:
        return [f"{column.name}[{element_key(draft, column.type)}] = []"]
    operator = draft.choice(STRAY_OPERATORS)
    if operator == "IN":
        return [_equal(draft, column, 1)]
    return [
        f"{column.name} {operator} {'NULL' if operator == 'IS NOT' else draft.known(column.type)}"
    ]


def exact(draft, columns, in_share):
    return [_equal(draft, column, in_share) for column in columns if not draft.slips()]


def token_range(draft):
    partition = draft.table.partition

    def bound():
        if draft.random() < 0.5:
            return f"token({', '.join(draft.known(column.type) for column in partition)})"
        return draft.number("bigint", 0, -(2**63), 2**63 - 1, 2**62, -(2**62))

    names = ", ".join(draft.name(column) for column in partition)
    operators = ["="] if draft.random() < 0.15 else _bounds(draft)
    return [f"token({names}) {operator} {bound()}" for operator in operators]


def _among_distinct(draft, column):
    halves = [copy.copy(column.type) for _ in range(2)]
    for start, half in enumerate(halves):
        half.pool = half.pool[start::2]
    terms = [draft.known(half) for half in halves if half.pool]
    return f"{column.name} IN ({', '.join(terms)})"


def _bound(draft, column, may_be_null):
    name, markers = draft.name(column), len(draft.binders)
    term = draft.any(column.type)
    if may_be_null:
        return name, term
    if len(draft.binders) > markers and term[0] in "?:":
        bind = draft.binders.pop()
        draft.binders.append(lambda: UNSET if (value := bind()) is None else value)
    return name, column.type.pool[0].literal if term == "null" else term


def clustering_range(draft, in_share, may_be_null=True):
    """Equalities on the first columns, then perhaps a slice."""
    left = draft.table.clustering
    relations = []
    # Cassandra loses rows if an IN has one value twice and a slice of tuples follows.
    as_tuples = draft.random() < 0.4
    free_share = 0 if as_tuples else in_share
    while left and draft.random() < 0.45:
        width = draft.rng.randint(1, len(left)) if draft.random() < 0.25 else 0
        if width:
            operator = "IN" if draft.random() < 3 * free_share else "="
            relations.append(_tuple(draft, left[:width], operator))
        elif as_tuples and draft.random() < in_share:
            relations.append(_among_distinct(draft, left[0]))
        else:
            relations += exact(draft, left[:1], free_share)
        left = left[width or 1 :]
    if left and draft.random() < 0.7:
        for operator in _bounds(draft):
            # Beside a tuple of columns, Cassandra takes a column's own tuple apart as well.
            switches = not relations and draft.slips() and left[0].type.kind != "tuple"
            if as_tuples != switches:
                relations.append(_tuple(draft, left[: draft.rng.randint(1, len(left))], operator))
            else:
                relations.append(f" {operator} ".join(_bound(draft, left[0], may_be_null)))
    return relations


def element_key(draft, kind):
    if kind.kind in ("map", "set"):
        return draft.known(kind.parts[0])
    return draft.number("int", 0, 0, 0, 0, 1, 1, 2, draft.choice((0, 5, -1)))


def _contains(draft, column):
    kind = column.type
    if kind.kind == "map" and draft.random() < 0.5:
        return f"{draft.name(column)} CONTAINS KEY {draft.known(kind.parts[0])}"
    return f"{draft.name(column)} CONTAINS {draft.known(kind.parts[-1])}"


def filters(draft, columns):
    relations = []
    for column in draft.some(columns, draft.choice((1, 1, 2))):
        kind = column.type
        if kind.kind == "map" and kind.is_multi_cell and draft.random() < 0.35:
            key = element_key(draft, kind)
            relations.append(f"{draft.name(column)}[{key}] = {draft.known(kind.parts[1])}")
        elif kind.kind in COLLECTIONS and (kind.is_multi_cell or draft.random() < 0.5):
            relations += [_contains(draft, column) for _ in range(draft.choice((1, 1, 1, 2)))]
        elif kind.has_duration or draft.random() < 0.45:
            relations.append(_equal(draft, column, 0.35))
        else:
            relations += [f"{draft.name(column)} {op} {draft.known(kind)}" for op in _bounds(draft)]
    return relations


def _compares_values_rightly(kind, operator):
    """In a condition, Cassandra compares a map's values as if they were of its keys' type."""
    key, value = kind.parts
    is_bytewise = key.kind in BYTEWISE and (value.kind in BYTEWISE or operator[0] not in "<>")
    return is_bytewise or key.cql == value.cql


def _condition(draft, column):
    kind, target = column.type, draft.name(column)
    roll = draft.random()
    if (kind.kind in COLLECTIONS and roll < 0.2) or (kind.parts and draft.slips()):
        return _contains(draft, column)
    if (kind.kind in ("list", "map") and roll < 0.55) or draft.slips():
        target += f"[{element_key(draft, kind)}]"
        kind = kind.parts[-1] if kind.parts else kind
    elif kind.kind == "udt" and roll < 0.5:
        index = draft.rng.randrange(len(kind.parts))
        target, kind = f"{target}.{kind.fields[index]}", kind.parts[index]
    operator = draft.choice(("=", "!=", "!=", "!=", "IN", *OPERATORS[2:]))
    if kind.has_duration and operator[0] in "<>" and not draft.slips():
        operator = "!="
    is_entry = column.type.kind == "map" and kind is not column.type
    if is_entry and not _compares_values_rightly(column.type, operator):
        return f"{target} {'=' if operator == '=' else '!='} null"
    if operator == "IN":
        return f"{target} IN {_among(draft, kind, 0.1)}"
    if draft.random() < (0.25 if operator in ("=", "!=") else 0.01):
        return f"{target} {operator} null"
    return f"{target} {operator} {draft.known(kind, 0.03)}"


def conditions(draft, columns):
    if draft.slips() and not draft.needs_row:
        columns = draft.table.columns
    return [_condition(draft, draft.choice(columns)) for _ in range(draft.choice((1, 1, 1, 2, 3)))]
