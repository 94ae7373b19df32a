"""What a seed stands for: user types, tables, and a history of statements for each table.

No history touches another's table, so they can run side by side, or one alone.
"""

import random
import re
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from . import reads, writes
from .datatypes import random_user_type
from .draft import Draft
from .protocol import BATCH_KINDS, Statement
from .schemas import Architect
from .tables import Table

# Ahead of the real clock, by which compaction lets things expire.
FIRST_SECOND = 2_100_000_000
FIRST_STAMP = 1000
# The history with this number changes the schema. It is shorter, as that is slow in Cassandra.
SCHEMA_HISTORY, SCHEMA_SHARE = 10, 0.08
PAGE_SIZES = (0, 5000, 5000, 1, 1, 2, 2, 3, 4, 7)
TOKEN = re.compile(r"'(?:[^']|'')*'|\$\$.*?\$\$|[<>!+-]=|[\w.\"+-]+|\S", re.DOTALL)


@dataclass
class History:
    number: int
    create: str
    descending: list  # The names of the clustering columns that are.
    statements: list

    @property
    def definitions(self):
        return [self.create, *(each.text for each in self.statements if each.verb == "ALTER")]


class Author:
    """Writes one table's history."""

    def __init__(self, rng, table, length):
        self.rng, self.table, self.length = rng, table, length
        self.statements = []
        self.now, self.stamp = FIRST_SECOND, FIRST_STAMP
        self.reusable = {True: [], False: []}

    def compose(self):
        rng = self.rng
        alters = not self.table.is_compact and rng.random() < 0.25
        alter_at = rng.randrange(self.length) if alters else self.length
        verbs = self._verbs()
        while len(self.statements) < self.length:
            if len(self.statements) >= alter_at:
                alter_at = self.length
                self.statements.append(Statement("ALTER", self.table.alter()))
            if verbs != self._verbs():
                verbs, self.reusable[False] = self._verbs(), []
            for _ in range(rng.randint(1, 7)):
                self.stamp += rng.random() < 0.85
                self._add(self._write(verbs))
            self.now += rng.random() < 0.3
            if rng.random() < 0.5:
                self._add(Statement("SELECT", f"SELECT * FROM {self.table.name}", is_census=True))
            for _ in range(rng.randint(1, 9)):
                self._add(self._statement(True, reads.select))
        return self.statements[: self.length]

    def _verbs(self):
        if self.table.style != "counter":
            updates = [writes.update] * (5 if self.table.cells else 0)
            return [*[writes.insert] * 4, *updates, writes.delete, writes.delete]
        # Cassandra leaves it undefined what a deleted counter does when it is used again.
        return [writes.update if len(self.statements) < 0.97 * self.length else writes.delete]

    def _add(self, statement):
        statement.now = self.now
        if self.table.style == "stamped":
            statement.timestamp = self.stamp
        if statement.is_read:
            statement.page_size = self.rng.choice(PAGE_SIZES)
        self.statements.append(statement)

    def _draft(self, has_markers):
        marker_share = self.rng.choice((0.4, 0.9, 1)) * has_markers
        return Draft(
            self.rng, self.table, self.stamp, marker_share, 0.07 * (self.rng.random() < 0.3)
        )

    def _write(self, verbs):
        share = 0.4 * (self.table.style == "conditional")
        roll = self.rng.random()
        if roll > 0.15:
            return self._statement(False, lambda draft: writes.write(draft, verbs, share))
        share *= self.rng.choice((0, 1.5))
        with self._one_partition(share > 0) if share or self.rng.random() < 0.3 else nullcontext():
            if roll > 0.05:
                return self._statement(False, lambda d: writes.batch(d, verbs, share), False)
            parts = [
                self._statement(False, lambda draft: writes.write(draft, verbs, share), False)
                for _ in range(self.rng.randint(1, 3))
            ]
        kind = writes.batch_kind(self._draft(False))
        return Statement("BATCH message", kind, parts=parts, batch_kind=BATCH_KINDS[kind])

    @contextmanager
    def _one_partition(self, has_conditions):
        self.table.is_in_transaction = has_conditions
        kinds = [column.type for column in self.table.partition]
        pools = [kind.pool for kind in kinds]
        for kind in kinds:
            kind.pool = [self.rng.choice(kind.pool)]
        yield
        self.table.is_in_transaction = False
        for kind, pool in zip(kinds, pools, strict=True):
            kind.pool = pool

    def _statement(self, is_read, compose, may_reuse=True):
        rng, reusable = self.rng, self.reusable[is_read]
        roll = rng.random()
        if roll < 0.3 and may_reuse and reusable:
            text, binders = rng.choice(reusable[-12:])
            return Statement(_verb(text), text, [bind() for bind in binders], is_prepared=True)
        is_prepared, has_markers = roll > 0.9, roll > 0.78
        draft = self._draft(has_markers)
        text = compose(draft)
        verb = _verb(text)
        if rng.random() < 0.02 and not has_markers:
            text = _garble(rng, text)
        if is_prepared and may_reuse and not draft.has_slipped:
            reusable.append((text, draft.binders))
        return Statement(verb, text, [bind() for bind in draft.binders], is_prepared=is_prepared)


def _verb(text):
    verb = text.split(None, 1)[0].replace("BEGIN", "BATCH")
    return f"{verb} IF" if " IF " in text else verb


def _garble(rng, text):
    """Drop, repeat or swap tokens, anywhere after the verb."""
    tokens = TOKEN.findall(text)
    at = rng.randrange(1, len(tokens))
    tokens[at : at + 2] = rng.choice(
        (
            tokens[at + 1 : at + 2],
            tokens[at : at + 1] + tokens[at : at + 2],
            tokens[at + 1 : at - 1 : -1],
        )
    )
    return " ".join(tokens)


class Workload:
    def __init__(self, seed, table_numbers, length):
        self.seed, self.keyspace = seed, f"differential_{seed}"
        rng = random.Random(seed)
        user_types = []
        for name in ("u0", "u1"):
            user_types.append(random_user_type(rng, name, user_types))
        self.create_types = [self._create_type(udt) for udt in user_types]
        self.histories = []
        for number in table_numbers:
            rng = random.Random(f"{seed}/{number}")
            if number == SCHEMA_HISTORY:
                statements = Architect(rng, self.keyspace).compose(int(length * SCHEMA_SHARE) + 1)
                create = f"CREATE TYPE {self.keyspace}.e0 (a int)"
                self.histories.append(History(number, create, [], statements))
                continue
            table = Table(rng, f"{self.keyspace}.t{number}", user_types)
            create = table.create()
            statements = Author(rng, table, length).compose()
            self.histories.append(History(number, create, table.descending_names, statements))

    def _create_type(self, udt):
        fields = (f"{name} {part.cql}" for name, part in zip(udt.fields, udt.parts, strict=True))
        return f"CREATE TYPE {self.keyspace}.{udt.name} ({', '.join(fields)})"
