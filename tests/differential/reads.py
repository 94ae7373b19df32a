"""Random SELECT statements."""

from . import relations, selections


def _selection(draft, is_distinct, is_grouped):
    table = draft.table
    if is_distinct and not draft.slips():
        columns = table.partition + [c for c in table.statics if draft.random() < 0.5]
        token = f"token({', '.join(column.name for column in table.partition)})"
        extra = [draft.choice((token, "count(*)"))] if draft.random() < 0.2 else []
        return ", ".join([*map(draft.name, columns), *extra])
    roll = draft.random()
    if roll >= 0.75:
        return "*"
    if roll < (0.6 if is_grouped else 0.1):
        text = selections.selectors(draft, 0.7)
    elif roll < 0.45:
        text = selections.selectors(draft, 0)
    else:
        text = ", ".join(map(draft.name, draft.some(table.columns, 4)))
    return ", ".join([text, *(c.name for c in table.regulars if table.inserts_expire)])


def _where(draft, is_distinct):
    """The relations, whether they name the partitions, and whether they need filtering."""
    table = draft.table
    roll = draft.random()
    is_keyed = roll < 0.6
    found = []
    if is_keyed:
        found = relations.exact(draft, table.partition, 0.25)
    elif roll < 0.72:
        found = relations.token_range(draft)
    free = relations.filterable(table, table.statics) + ([] if is_keyed else table.partition)
    needs_filtering = False
    if not is_distinct or draft.slips():
        free = free + table.regulars
        if draft.random() < (0.6 if is_keyed else 0.15):
            clustering = relations.clustering_range(draft, 0.3)
            found += clustering
            needs_filtering = bool(clustering) and not is_keyed
        else:
            free = free + table.clustering
    if free and draft.random() < (0.2 if is_keyed else 0.5):
        found += relations.filters(draft, free)
        needs_filtering = True
    if draft.slips():
        found += relations.stray(draft)
    return found, is_keyed, needs_filtering


def _group_by(draft, is_distinct):
    table = draft.table
    most = len(table.partition if is_distinct else table.keys)
    columns = table.keys[: draft.rng.randint(len(table.partition), most)]
    if draft.slips():
        columns = draft.some(table.columns, 2)
    elif draft.random() < 0.15:
        columns = columns[draft.rng.randrange(len(columns)) :]
    names = [column.name for column in columns]
    last = columns[-1]
    if last.type.kind in (*selections.MOMENTS, "time") and draft.random() < 0.5:
        names[-1], _ = selections.floor(draft, last.name, last.type)
    return f" GROUP BY {', '.join(names)}"


def _order_by(draft):
    table = draft.table
    if not table.clustering or draft.slips():
        columns = draft.some(table.columns, 2)
        return " ORDER BY " + ", ".join(c.name + draft.choice(("", " DESC")) for c in columns)
    count = draft.rng.randint(1, len(table.clustering))
    return f" ORDER BY {table.ordering(count, draft.random() < 0.75)}"


def _limit(draft):
    return draft.number("int", 0, -1) if draft.slips() else draft.number("int", 1, 2, 3, 5, 9)


def select(draft):
    table = draft.table
    is_distinct = draft.random() < 0.08 and not table.inserts_expire
    is_grouped = draft.random() < 0.12
    text = "SELECT " + "JSON " * (draft.random() < 0.1) + "DISTINCT " * is_distinct
    text += f"{_selection(draft, is_distinct, is_grouped)} FROM {table.name}"
    where, is_keyed, needs_filtering = _where(draft, is_distinct)
    if where:
        text += " WHERE " + " AND ".join(where)
    if is_grouped:
        text += _group_by(draft, is_distinct)
    if (is_keyed and table.clustering and draft.random() < 0.3) or draft.slips():
        text += _order_by(draft)
    if draft.random() < 0.12 and (not is_distinct or draft.slips()):
        text += f" PER PARTITION LIMIT {_limit(draft)}"
    if draft.random() < 0.25:
        text += f" LIMIT {_limit(draft)}"
    if draft.random() < (0.95 if needs_filtering else 0.1):
        text += " ALLOW FILTERING"
    return text
