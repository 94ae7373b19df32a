"""The seeds for indexes: histories whose queries also know what they must make of a scan."""

import operator
import random
from collections.abc import Callable
from typing import NamedTuple

from .answers import Reader
from .datatypes import sized
from .protocol import Statement
from .scalars import NATIVES, random_scalar
from .workload import FIRST_SECOND, FIRST_STAMP, PAGE_SIZES, History

FIRST_INDEXED_SEED = 1001
TABLES = 4
POOL = 6
TYPES = [name for name in NATIVES if name != "duration"]
SCALARS = ("k", "c", "s", "v0", "v1", "v2")
COLUMNS = ("g", *SCALARS, "tags", "items", "m")
TARGETS = (*SCALARS, "tags", "items", "KEYS(m)", "VALUES(m)", "ENTRIES(m)")
COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Condition(NamedTuple):
    text: str
    holds: Callable  # Of a row, in which each value is what it sorts as.


class Question(NamedTuple):
    table: "IndexedTable"
    holds: Callable
    order: str | None
    descends: bool
    limit: int | None
    has_late_index: bool

    def answer_from(self, census):
        """The scan's rows, filtered and sorted."""
        rows = [(self.table.decode(row), row) for row in census.table()]
        rows = [pair for pair in rows if self.holds(pair[0])]
        if self.order:
            rows = [pair for pair in rows if pair[0][self.order] is not None]
            rows.sort(key=lambda pair: pair[0][self.order])
        rows = rows[:: -1 if self.descends else 1][: self.limit]
        values = (value for _, row in rows for value in row)
        return census._replace(row_count=len(rows), rows=b"".join(map(sized, values)))


class IndexedTable:
    def __init__(self, rng, name):
        self.rng, self.name = rng, name
        self.types = {column: rng.choice(TYPES) for column in (*COLUMNS[1:], "key")} | {"g": "int"}
        self.pools = {column: self._pool(kind) for column, kind in self.types.items()}
        self.pools["g"] = self.pools["g"][:2]
        self.orders = {
            column: {value.wire: value.order for value in pool}
            for column, pool in self.pools.items()
        }
        self.descends = rng.random() < 0.4
        self.select = f"SELECT {', '.join(COLUMNS)} FROM {name}"

    def _pool(self, kind):
        values = (random_scalar(self.rng, kind) for _ in range(POOL))
        return list({value.order: value for value in values}.values())

    def create(self):
        columns = "g {g}, k {k}, c {c}, s {s} STATIC, v0 {v0}, v1 {v1}, v2 {v2}, "
        columns += "tags set<{tags}>, items list<{items}>, m map<{key}, {m}>"
        return (
            f"CREATE TABLE {self.name} ({columns.format(**self.types)}, PRIMARY KEY ((g, k), c)) "
            f"WITH CLUSTERING ORDER BY (c {'DESC' if self.descends else 'ASC'})"
        )

    def decode(self, row):
        wire, orders = dict(zip(COLUMNS, row, strict=True)), self.orders
        decoded = {
            name: None if wire[name] is None else orders[name][wire[name]]
            for name in ("g", *SCALARS)
        }
        for name in ("tags", "items"):
            decoded[name] = [orders[name][item] for item in Reader(wire[name] or bytes(4)).items()]
        entries = Reader(wire["m"] or bytes(4))
        pairs = [(entries.value(), entries.value()) for _ in range(entries.integer())]
        return decoded | {"m": {orders["key"][key]: orders["m"][value] for key, value in pairs}}

    def _value(self, column):
        return self.rng.choice(self.pools[column])

    def _some(self, column):
        pool = self.pools[column]
        return self.rng.sample(pool, self.rng.randint(1, min(3, len(pool))))

    def _is(self, *columns):
        return " AND ".join(f"{column} = {self._value(column).literal}" for column in columns)

    def _assignment(self, column):
        rng = self.rng
        if rng.random() < 0.12:
            return f"{column} = null"
        if column in SCALARS:
            return self._is(column)
        if column == "m":
            entries = [(key.literal, self._value("m").literal) for key in self._some("key")]
            if rng.random() < 0.5:
                return f"m[{entries[0][0]}] = {rng.choice((entries[0][1],) * 3 + ('null',))}"
            return "m = {" + ", ".join(f"{key}: {value}" for key, value in entries) + "}"
        elements = ", ".join(value.literal for value in self._some(column))
        if column == "items":
            return f"items = [{elements}]"
        return f"tags = {rng.choice(('', 'tags + ', 'tags - '))}{{{elements}}}"

    def write(self):
        rng, partition = self.rng, self._is("g", "k")
        roll = rng.random()
        if roll < 0.12:
            bound = f" AND c {rng.choice(('=', '=', '=', '<', '>='))} {self._value('c').literal}"
            return f"DELETE FROM {self.name} WHERE {partition}{bound * (roll > 0.015)}"
        update = f"UPDATE {self.name} USING TTL {rng.choice((0, 0, 0, 2, 9))} SET"
        if roll < 0.2:
            return f"{update} {self._assignment('s')} WHERE {partition}"
        assignments = map(self._assignment, rng.sample(COLUMNS[4:], rng.randint(1, 4)))
        return f"{update} {', '.join(assignments)} WHERE {partition} AND {self._is('c')}"

    def _compare(self, left, read, column, signs):
        sign, value = self.rng.choice(signs), self._value(column)
        return Condition(
            f"{left} {sign} {value.literal}",
            lambda row: read(row) is not None and COMPARISONS[sign](read(row), value.order),
        )

    def _condition(self, target, is_plain):
        signs = ("=", "=", "=", "<", "<=", ">", ">=", *("!=",) * (not is_plain))
        if target == "ENTRIES(m)":
            key = self._value("key")
            signs = "=" if is_plain else signs
            return self._compare(f"m[{key.literal}]", lambda r: r["m"].get(key.order), "m", signs)
        if target not in SCALARS:
            column, words, pool, read = {
                "KEYS(m)": ("m", "CONTAINS KEY", "key", dict.keys),
                "VALUES(m)": ("m", "CONTAINS", "m", dict.values),
            }.get(target, (target, "CONTAINS", target, list))
            value = self._value(pool)
            text = f"{column} {words} {value.literal}"
            return Condition(text, lambda row: value.order in read(row[column]))
        if is_plain or self.rng.random() < 0.8:
            return self._compare(target, operator.itemgetter(target), target, signs)
        values = self._some(target)
        return Condition(
            f"{target} IN ({', '.join(value.literal for value in values)})",
            lambda row: row[target] in [value.order for value in values],
        )

    def _where(self, chosen, is_plain):
        rng = self.rng
        first, *rest = (self._condition(target, is_plain) for target in chosen)
        for other in rest:
            word, join = ("AND", all) if is_plain or rng.random() < 0.5 else ("OR", any)
            left = f"({first.text})" if " OR " in first.text and word == "AND" else first.text
            first = Condition(
                f"{left} {word} {other.text}",
                lambda row, join=join, both=(first, other): join(c.holds(row) for c in both),
            )
        return first

    def ask(self, targets, late):
        """Half of the queries keep to what Cassandra has."""
        rng = self.rng
        is_plain = rng.random() < 0.5
        sorts = not is_plain and rng.random() < 0.5
        order = rng.choice([name for name in SCALARS[2:] if name in targets]) if sorts else None
        descends = sorts and rng.random() < 0.5
        limit = rng.choice((None, None, 1, 3, 10))
        text, holds, chosen = self.select, lambda _: True, []
        if not sorts or rng.random() < 0.7:
            chosen = rng.sample(targets, rng.choice((1, 1, 2, 2, 3)))
            where, holds = self._where(chosen, is_plain)
            text += f" WHERE {where}"
        text += f" ORDER BY {order} {'DESC' if descends else 'ASC'}" * sorts
        text += f" LIMIT {limit}" * bool(limit)
        return Statement(
            "SELECT",
            text,
            page_size=rng.choice(PAGE_SIZES),
            question=Question(self, holds, order, descends, limit, not late.isdisjoint(chosen)),
        )


def _history(rng, table, length):
    """Two indexes are made over the rows that are there by then."""
    late = dict(zip(rng.sample(range(1, 30), 2), rng.sample(TARGETS, 2), strict=True))
    targets = [target for target in TARGETS if target not in late.values()]

    def create_index(target):
        return Statement("CREATE INDEX", f"CREATE INDEX ON {table.name} ({target}) USING 'sai'")

    statements, now, turn = list(map(create_index, targets)), FIRST_SECOND, 0
    while len(statements) < length:
        turn += 1
        if turn in late:
            statements.append(create_index(late[turn]))
            targets.append(late[turn])
        for text in (table.write() for _ in range(rng.randint(2, 14))):
            stamp = FIRST_STAMP + len(statements) - rng.choice((0, 0, 0, 7, 40))
            statements.append(Statement(text.split()[0], text, timestamp=stamp, now=now))
        now += rng.random() < 0.3
        reads = [table.ask(targets, set(late.values())) for _ in range(rng.randint(3, 12))]
        for read in (Statement("SELECT", table.select, is_census=True), *reads):
            read.now = now
            statements.append(read)
    return statements[:length]


class IndexedWorkload:
    def __init__(self, seed, table_numbers, length):
        self.seed, self.keyspace = seed, f"differential_{seed}"
        self.create_types, self.histories = [], []
        for number in (each for each in table_numbers if each < TABLES):
            rng = random.Random(f"{seed}/{number}")
            table = IndexedTable(rng, f"{self.keyspace}.t{number}")
            statements = _history(rng, table, length)
            self.histories.append(
                History(number, table.create(), ["c"] * table.descends, statements)
            )
