"""Random INSERT, UPDATE, DELETE and BATCH statements."""

import json

from . import relations
from .datatypes import COLLECTIONS, Type
from .scalars import quote

ABSENT_SHARE = 0.1
LONG_TTLS = (0, 10_000, 100_000, 630_720_000)
TTLS = (1, 2, 5, 20, 50, *LONG_TTLS)


def _using(draft, ttls, may_stamp):
    table = draft.table
    clauses = []
    if (ttls and table.style != "counter" and draft.random() < 0.2) or draft.slips():
        ttls = (-1, 630720001) if draft.slips() else ttls or LONG_TTLS
        term = draft.number("int", *ttls)
        is_too_short = ttls is LONG_TTLS and term.isdigit() and int(term) < LONG_TTLS[1]
        clauses.append(f"TTL {0 if is_too_short else term}")
    if (may_stamp and table.style == "stamped" and draft.random() < 0.25) or draft.slips():
        near = [draft.stamp + offset for offset in (-40, -9, -3, -2, -1, 0, 1, 2, 6)]
        clauses.append(f"TIMESTAMP {draft.number('bigint', *near)}")
    return " USING " + " AND ".join(clauses) if clauses else ""


def _json_row(draft, columns):
    def document():
        members = [
            f"{json.dumps(column.name)}: "
            + ("null" if is_null(column) else draft.choice(column.type.pool).json)
            for column in columns
        ]
        return "{" + ", ".join(members + extra) + "}"

    def is_null(column):
        return draft.random() < (0.003 if column in keys else ABSENT_SHARE)

    keys, extra = draft.table.keys, []
    if draft.slips():
        victim, donor = draft.choice(draft.table.columns), draft.choice(draft.table.columns)
        donor = victim if victim.type.is_lenient else donor
        columns = [column for column in columns if column != victim]
        name = draft.choice((victim.name, victim.name, victim.name.upper(), "missing"))
        extra = [f"{json.dumps(name)}: {draft.choice(donor.type.pool).json}"]
    text = draft.marker(lambda: document().encode()) if draft.wants_marker() else quote(document())
    return f"JSON {text}{draft.choice(('', ' DEFAULT NULL', ' DEFAULT UNSET', ' DEFAULT UNSET'))}"


def _targets(draft, most):
    """The cells that a statement writes, and the key columns that it must give."""
    table = draft.table
    if table.statics and draft.random() < 0.15:
        return draft.some(table.statics, most), table.keys if draft.slips() else table.partition
    cells = draft.some(table.cells, most)
    is_static = cells and all(column in table.statics for column in cells)
    return cells, table.partition if is_static and draft.random() < 0.8 else table.keys


def insert(draft, is_conditional):
    cells, keys = _targets(draft, 12)
    if keys == draft.table.keys and draft.random() < 0.05:
        cells = []
    keys = [column for column in keys if not draft.slips()]
    # Cassandra's INSERT JSON deletes the row of a compact table that has only a key.
    if draft.random() < 0.15 and (draft.table.regulars or not draft.table.is_compact):
        body = _json_row(draft, keys + cells)
    else:
        values = [draft.known(column.type) for column in keys]
        values += [draft.any(column.type, ABSENT_SHARE) for column in cells]
        if draft.slips():
            values.append("1")
        body = f"({', '.join(map(draft.name, keys + cells))}) VALUES ({', '.join(values)})"
    body += " IF NOT EXISTS" * is_conditional
    ttls = TTLS if draft.table.inserts_expire else LONG_TTLS
    return f"INSERT INTO {draft.table.name} {body}{_using(draft, ttls, not is_conditional)}"


def _may_touch(draft, column):
    """Whether to change or remove single elements, for which a list must be read.

    In a transaction Cassandra reads only the rows that have conditions, and takes a list in any
    other to be empty.
    """
    if column.type.kind != "list":
        return True
    draft.needs_row |= column in draft.table.regulars
    return not draft.table.is_in_transaction


def _assignment(draft, column):
    name, kind = draft.name(column), column.type
    form = kind.kind if kind.is_multi_cell or kind.kind == "counter" else None
    if draft.slips():
        form = draft.choice((*COLLECTIONS, "udt", "counter", None))
    roll = draft.random()
    if form is None or (roll < 0.25 and form != "counter"):
        return f"{name} = {draft.any(kind, ABSENT_SHARE)}"
    if form == "udt":
        field, part = draft.choice(
            list(zip(kind.fields, kind.parts, strict=False)) or [("a", kind)]
        )
        return f"{name}.{field} = {draft.any(part, ABSENT_SHARE)}"
    if form in ("list", "map") and roll < 0.45 and _may_touch(draft, column):
        key = relations.element_key(draft, kind)
        return (
            f"{name}[{key}] = {draft.known(kind.parts[-1] if kind.parts else kind, ABSENT_SHARE)}"
        )
    if form == "list" and roll < 0.6:
        return f"{name} = {draft.known(kind, 0.03)} + {name}"
    sign = draft.choice("++-")
    if sign == "-" and not _may_touch(draft, column):
        sign = "+"
    if sign == "-" and kind.kind == "map":
        kind = Type(draft.rng, "set", kind.parts[:1], frozen=False)
    if not kind.parts and kind.kind != "counter":
        # Adding to a plain value reads it first, like changing a list.
        draft.needs_row |= column in draft.table.regulars
        if draft.table.is_in_transaction and draft.table.clustering:
            return f"{name} = null"
    operator = f"{sign}=" if draft.random() < 0.3 else f"= {name} {sign}"
    return f"{name} {operator} {draft.known(kind, 0.03)}"


def _where(draft, found):
    if not found or draft.slips():
        found += relations.stray(draft)
    return " WHERE " + " AND ".join(found)


def _if(draft, keys):
    table = draft.table
    columns = table.cells if keys == table.keys else table.statics
    if draft.needs_row:
        columns = table.regulars
    if not columns or draft.random() < 0.25:
        return " IF EXISTS"
    return " IF " + " AND ".join(relations.conditions(draft, columns))


def _in_share(draft, is_conditional):
    return 0.5 if draft.slips() else 0 if is_conditional else 0.08


def update(draft, is_conditional):
    cells, keys = _targets(draft, 3)
    if not cells or draft.slips():
        cells = [*cells, draft.choice(cells or keys)]
    elif cells[0].type.is_multi_cell and draft.random() < 0.15:
        cells.append(cells[0])
    text = f"UPDATE {draft.table.name}{_using(draft, TTLS, not is_conditional)}"
    text += " SET " + ", ".join(_assignment(draft, column) for column in cells)
    text += _where(draft, relations.exact(draft, keys, _in_share(draft, is_conditional)))
    return text + (_if(draft, keys) if is_conditional else "")


def _deletion(draft, column):
    name, kind = draft.name(column), column.type
    is_partial = (kind.is_multi_cell and draft.random() < 0.65) or draft.slips()
    if is_partial and _may_touch(draft, column):
        if kind.kind == "udt":
            return f"{name}.{draft.choice(kind.fields)}"
        return f"{name}[{relations.element_key(draft, kind)}]"
    return name


def delete(draft, is_conditional):
    table = draft.table
    roll = draft.random()
    cells, keys = _targets(draft, 2) if roll < 0.45 else ([], table.keys)
    text = "DELETE " + ", ".join(_deletion(draft, column) for column in cells)
    text += f" FROM {table.name}{_using(draft, (), not is_conditional)}"
    in_share = _in_share(draft, is_conditional)
    if (roll > 0.75 and not is_conditional) or draft.slips():
        found = relations.exact(draft, table.partition, in_share)
        # Cassandra takes null for a bound, and Manto refuses it.
        found += relations.clustering_range(draft, in_share, may_be_null=False)
    else:
        found = relations.exact(draft, keys, in_share)
    return text + _where(draft, found) + (_if(draft, keys) if is_conditional else "")


def write(draft, verbs, conditional_share):
    return draft.choice(verbs)(draft, draft.random() < conditional_share)


def batch_kind(draft):
    if (draft.table.style == "counter") != draft.slips():
        return "COUNTER"
    return draft.choice(("", "UNLOGGED", "UNLOGGED"))


def batch(draft, verbs, conditional_share):
    text = f"BEGIN {batch_kind(draft)} BATCH"
    if draft.random() < 0.3:
        text += _using(draft, (), True)
    for _ in range(draft.choice((0, 1, 2, 2, 2, 2, 3, 3, 3, 5))):
        text += f" {write(draft, verbs, conditional_share)}{draft.choice(('', ';'))}"
    return text + " APPLY BATCH"
