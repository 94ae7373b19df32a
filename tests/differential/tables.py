"""Random tables."""

from typing import NamedTuple

from .datatypes import Type, random_type
from .scalars import MAY_BE_EMPTY, empty_scalar

COMPRESSORS = ("LZ4", "Zstd", "Snappy", "Deflate")
STRATEGIES = ("SizeTiered", "Leveled", "TimeWindow", "Unified")


class Column(NamedTuple):
    name: str
    type: Type


class Table:
    """`style` says where write times come from, which decides what can be compared:

    stamped      from the client, with ties and out of order; writetime() is compared
    conditional  from the server, as they must beside IF
    counter      from the server
    """

    def __init__(self, rng, name, user_types):
        self.rng, self.name, self.user_types = rng, name, user_types
        self.style = rng.choices(("stamped", "conditional", "counter"), (13, 6, 1))[0]
        self.is_compact = rng.random() < 0.06
        # Once an INSERT has expired, Cassandra overlooks older cells in the columns that are not
        # selected, and loses the row. So every column is selected from tables where that happens.
        self.inserts_expire = rng.random() < 0.25
        self.has_empty_values = rng.random() < 0.1
        self.partition = self._keys("k", rng.choice((1, 1, 1, 2, 2, 3)), 5)
        self.clustering = self._keys("c", rng.choice((0, 1, 1, 1, 2, 2, 2, 3, 3)), 16)
        has_statics = self.clustering and not self.is_compact and rng.random() < 0.55
        self.statics = [self._column(f"s{i}") for i in range(rng.randint(1, 3) * bool(has_statics))]
        count = rng.choice((0, 1, 2, 4, 5, 6, 7, 8, 9, 10)) or int(self.style == "counter")
        if self.is_compact:
            count = min(count, 1) if self.clustering else max(count, 1)
        self.regulars = [self._column(f'"V{i}"' if i == 3 else f"v{i}") for i in range(count)]
        self.columns_added = 0
        self.is_in_transaction = False  # While a batch with conditions is being written.

    @property
    def keys(self):
        return self.partition + self.clustering

    @property
    def cells(self):
        return self.statics + self.regulars

    @property
    def columns(self):
        return self.partition + self.clustering + self.statics + self.regulars

    @property
    def descending_names(self):
        pairs = zip(self.clustering, self.descending, strict=True)
        return [column.name for column, is_down in pairs if is_down]

    def _keys(self, prefix, count, combinations):
        columns = []
        for i in range(count):
            kind = random_type(self.rng, self.user_types, ordered=True, native_share=0.8)
            del kind.pool[round(combinations ** (1 / count) + 0.2) :]
            columns.append(Column(f"{prefix}{i}", kind))
        return columns

    def _column(self, name):
        if self.style == "counter":
            return Column(name, Type(self.rng, "counter"))
        frozen = self.is_compact or self.rng.random() < 0.25
        kind = random_type(self.rng, self.user_types, frozen=frozen)
        if self.has_empty_values and kind.kind in MAY_BE_EMPTY:
            kind.pool.append(empty_scalar(kind.kind))
        return Column(name, kind)

    def create(self):
        rng = self.rng
        columns = [f"{c.name} {c.type.cql}{' STATIC' * (c in self.statics)}" for c in self.columns]
        key = [f"({', '.join(c.name for c in self.partition)})", *(c.name for c in self.clustering)]
        options = [
            f"compression = {{'class': '{rng.choice(COMPRESSORS)}Compressor'}}",
            f"compaction = {{'class': '{rng.choice(STRATEGIES)}CompactionStrategy'}}",
        ]
        self.descending = [rng.random() < 0.35 for _ in self.clustering]
        if self.clustering:
            options.append(f"CLUSTERING ORDER BY ({self.ordering(len(self.clustering), False)})")
        if self.is_compact:
            options.append("COMPACT STORAGE")
        if self.style != "counter" and self.inserts_expire and rng.random() < 0.5:
            options.append(f"default_time_to_live = {rng.choice((30, 1000))}")
        body = f"{', '.join(columns)}, PRIMARY KEY ({', '.join(key)})"
        return f"CREATE TABLE {self.name} ({body}) WITH {' AND '.join(options)}"

    def ordering(self, count, reverse):
        pairs = zip(self.clustering[:count], self.descending, strict=False)
        return ", ".join(f"{c.name} {'DESC' if down != reverse else 'ASC'}" for c, down in pairs)

    def alter(self):
        """Change the table, and give the statement that does the same."""
        if len(self.regulars) > 2 and self.rng.random() < 0.5:
            dropped = self.regulars.pop(self.rng.randrange(len(self.regulars)))
            return f"ALTER TABLE {self.name} DROP {dropped.name}"
        self.columns_added += 1
        column = self._column(f"added{self.columns_added}")
        is_static = bool(self.clustering) and self.rng.random() < 0.3
        (self.statics if is_static else self.regulars).append(column)
        return f"ALTER TABLE {self.name} ADD {column.name} {column.type.cql}{' STATIC' * is_static}"
