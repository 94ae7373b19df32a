"""A statement being written: its terms, its bind markers and its one mistake, if any."""

from .datatypes import COLLECTIONS, whole_numbers
from .protocol import UNSET
from .scalars import NATIVES, NUMBERS, quote, random_scalar

STRAY_TERMS = [
    "null",
    "[]",
    "{}",
    "(1, 2)",
    "[null]",
    "{1: null}",
    "{zz: 1}",
    "{1}",
    "[[1]]",
    "1.5",
]
STRAY_TERMS += ["99999999999999999999", "'2021-02-30'", "'25:00:00'", "nothing(1)", "token(1)"]


def _takes_hex(receiver, given):
    """Cassandra takes hex of any length for a tinyint, and stores it."""
    return "tinyint" in receiver.cql and "blob" in given.cql and "blob" not in receiver.cql


class Draft:
    """Terms must be asked for in the order in which they stand in the text."""

    def __init__(self, rng, table, stamp, marker_share, slip_share):
        self.rng, self.table, self.stamp = rng, table, stamp
        self.random, self.choice = rng.random, rng.choice
        self.marker_share, self.slip_share = marker_share, slip_share
        self.marker_names = rng.random() < 0.15
        self.binders = []
        self.has_slipped = False
        self.needs_row = False  # It reads a list in a regular column.

    def slips(self):
        """Whether to do something here that is likely to be refused."""
        if self.slip_share and self.random() < self.slip_share:
            self.slip_share, self.has_slipped = 0, True
            return True
        return False

    def some(self, items, most):
        return self.rng.sample(items, self.rng.randint(min(1, len(items)), min(most, len(items))))

    def name(self, column):
        if self.slips() and self.random() < 0.4:
            others = [c for c in self.table.columns if not c.type.is_lenient]
            other = self.choice([*others, None])
            return "missing" if not other or _takes_hex(other.type, column.type) else other.name
        return column.name

    def wants_marker(self):
        return self.random() < self.marker_share

    def marker(self, binder, absent_share=0.004):
        """`binder` gives the marker a value each time the statement runs."""

        def bind():
            if self.random() < absent_share:
                return self.choice((None, UNSET))
            return binder()

        self.binders.append(bind)
        return f":p{len(self.binders)}" if self.marker_names else "?"

    def known(self, kind, absent_share=0.004):
        """A term for one of the type's own few values."""
        if self.slips():
            return self._stray(kind)
        pool = kind.pool
        if self.wants_marker():
            return self.marker(lambda: self.choice(pool).wire, absent_share)
        value = self.choice(pool)
        roll = self.random()
        if roll > 0.07 or kind.kind == "counter":
            return value.literal
        if roll < 0.02:
            return f"{self.choice(('from_json', 'fromJson'))}({quote(value.json)})"
        if roll < 0.04 and not kind.parts and kind.kind != "blob":
            return f"{self.choice(('blob_as_', 'blobAs'))}{kind.kind}(0x{value.wire.hex()})"
        return f"({kind.cql}) {value.literal}"

    def any(self, kind, absent_share=0.004):
        """A term for any value of the type."""
        roll = self.random()
        if roll < absent_share / 2:
            return "null"
        if roll < 0.75:
            return self.known(kind, absent_share)
        if roll < 0.87 and kind.parts:
            return self._assembled(kind)
        if roll < 0.82:
            return self._computed(kind)
        if self.wants_marker():
            return self.marker(lambda: kind.fresh(self.rng).wire, absent_share)
        return kind.fresh(self.rng).literal

    def number(self, kind, *numbers):
        return self.known(whole_numbers(self.rng, kind, numbers), 0.03)

    def _assembled(self, kind):
        parts = kind.parts
        # A map keeps to one entry, as chance decides in Cassandra between two for the same key.
        if kind.kind in COLLECTIONS:
            parts = parts * (1 if kind.kind == "map" else self.rng.randint(1, 3))
        elif kind.kind == "vector":
            parts = parts * kind.dimension
        elif self.random() < 0.3:
            parts = parts[: self.rng.randint(1, len(parts))]
        share = self.marker_share
        if kind.kind in COLLECTIONS and not self.slips():
            self.marker_share = 0
        # Cassandra stores an unset field as an empty value.
        absent_share = 0 if kind.is_multi_cell and kind.kind == "udt" else 0.004
        text = kind.bracket([self.known(part, absent_share) for part in parts])
        self.marker_share = share
        return text

    def _computed(self, kind):
        name = kind.kind

        def typed(other):
            return f"({other}) {random_scalar(self.rng, other).literal}"

        # The sign of a NaN that arithmetic makes depends on the processor, so none is stored.
        if name in ("float", "double"):
            return f"{typed(name)} {self.choice('+-*/')} ({name}) 2.5"
        if name in NUMBERS and name != "counter":
            if self.random() < 0.2:
                return f"{self.choice(('abs', 'round', '-'))}({typed(name)})"
            left, operator = self.known(kind), self.choice("+-*/%")
            right = self.choice(kind.pool).literal
            left = "nothing(1)" if left.startswith("0x") else left
            # Cassandra turns a bigint or a double into a decimal with a loss.
            if name == "decimal":
                left, right = f"(decimal) {left}", f"(decimal) {right}"
            return f"{left} {operator} {right}"
        if name in ("timestamp", "date"):
            if self.random() < 0.5:
                return f"to_{name}({typed('timeuuid')})"
            return f"{self.known(kind)} {self.choice('+-')} {self.choice(('1d', '13mo', '2w'))}"
        if name == "timeuuid":
            moment = random_scalar(self.rng, "timestamp").literal
            return f"{self.choice(('min_timeuuid', 'maxTimeuuid'))}({moment})"
        other = self.choice(NATIVES)
        if name == "blob" and other != "blob":
            return f"{other}_as_blob({random_scalar(self.rng, other).literal})"
        if name == "text":
            return f"{self.known(kind)} + {self.choice(kind.pool).literal}"
        return self.known(kind)

    def _stray(self, kind):
        roll = self.random()
        if kind.is_lenient:
            return self.choice(("null", "[]", "{}", "{zz: 1}", "{1: 2}", "nothing(1)"))
        if roll < 0.4:
            return self.choice(STRAY_TERMS)
        if roll < 0.55 and self.marker_share and kind.is_fixed:
            return self.marker(lambda: self.choice(kind.pool).wire[1:] + b"ab")
        other = self.choice(self.table.columns).type
        literal = self.choice(other.pool).literal
        return "nothing(1)" if _takes_hex(kind, other) else literal
