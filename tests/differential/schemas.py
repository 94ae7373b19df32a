"""A history of random schema changes, each followed by reads of what it should have changed.

It keeps no model. The names are few and a column mostly has its customary type, so that many
statements happen to be valid.
"""

import re

from .protocol import Statement
from .table_options import random_option

# A customary type and a value of it.
COLUMNS = {
    "k": ("int", "1"),
    "j": ("text", "'j'"),
    "c": ("int", "2"),
    '"D"': ("timestamp", "3"),
    "n": ("bigint", "4"),
    "l": ("list<int>", "[5, 6]"),
    "m": ("map<text, frozen<set<int>>>", "{'a': {7}}"),
    "u": ("e0", "{a: 8}"),
    "f": ("frozen<e0>", "{a: 9}"),
    '"select"': ("tuple<int, text>", "(1, 'x')"),
    '"é"': ("int", "10"),
    '"日"': ("set<int>", "{11}"),
    '"lä"': ("int", "12"),
    "la": ("set<int>", "{13}"),
}
KEYS = ("k", "k", "k, c", "k, c", "k, c", "(k, j), c", 'k, c, "D"', "(k, j)", "k, f")
PLAIN = "(k int, c int, n bigint, l list<int>, f frozen<e0>, PRIMARY KEY (k, c))"
# The default strategy is a setting of the server, so every table names its own.
TIERED = "compaction = {'class': 'SizeTieredCompactionStrategy'}"
FIELDS = ("a", "b", '"C"', "d")
SCALARS = ("int", "text", "varchar", "blob", "bigint", "varint", "duration", "counter", "timeuuid")
TYPES = ("e0", "e0", "e1")
CLASSES = ("SimpleStrategy", "SimpleStrategy", "NetworkTopologyStrategy", "LocalStrategy", "None")
FACTORS = ("1", "1", "1", "'1'", "2", "0", "-1", "'x'", "1.5")
READS = {
    "columns": "*",
    "dropped_columns": "column_name, kind, type",
    "tables": "additional_write_policy, allow_auto_snapshot, bloom_filter_fp_chance, caching, cdc, "
    "comment, compaction, compression, crc_check_chance, default_time_to_live, extensions, flags, "
    "gc_grace_seconds, incremental_backups, max_index_interval, memtable, "
    "memtable_flush_period_in_ms, min_index_interval, read_repair, speculative_retry",
}


class Architect:
    def __init__(self, rng, keyspace):
        self.rng, self.keyspace = rng, keyspace
        self.random, self.choice = rng.random, rng.choice
        self.earlier_tables = []
        self.has_type_in_key = False

    def compose(self, length):
        texts = []
        while len(texts) < length:
            life = self._life_of_table if self.random() < 0.9 else self._life_of_keyspace
            texts += life(f"d{len(texts)}")
        return [Statement(text.split()[0], text) for text in texts]

    def _life_of_keyspace(self, suffix):
        name = f"{self.keyspace}_{suffix}"
        yield f"DROP KEYSPACE IF EXISTS {name}"
        for _ in range(5):
            verb, condition = self.choice((("CREATE", "IF NOT EXISTS "), ("ALTER", "IF EXISTS ")))
            yield f"{verb} KEYSPACE {self._maybe(condition)}{name} WITH {self._keyspace_options()}"
            yield f"DESCRIBE KEYSPACE {name}"
        yield f"DROP KEYSPACE {name}"

    def _keyspace_options(self):
        entries = [f"'class': '{self.choice(CLASSES)}'"] * (self.random() < 0.9)
        key = self.choice(("replication_factor",) * 4 + ("datacenter1", "nowhere"))
        entries += [f"'{key}': {self.choice(FACTORS)}"] * (self.random() < 0.9)
        replication = "{" + ", ".join(entries) + "}" if self.random() < 0.95 else "1"
        options = [f"replication = {replication}"] * (self.random() < 0.9)
        if not options or self.random() < 0.4:
            options.append(f"durable_writes = {self.choice(('true', 'false', '{}', '7'))}")
        options += ["missing = 1"] * (self.random() < 0.05)
        return " AND ".join(self.rng.sample(options, len(options)))

    def _life_of_table(self, name):
        table = f"{self.keyspace}.{name}"
        yield f"CREATE TYPE IF NOT EXISTS {self.keyspace}.e0 (a int)"
        yield self._create_table(table)
        yield f"DESCRIBE TABLE {table}"
        if self.random() < 0.6:
            return
        yield f"CREATE TABLE {self._maybe('IF NOT EXISTS ', 0.5)}{table} {PLAIN} WITH {TIERED}"
        for _ in range(self.rng.randrange(12)):
            if self.random() < 0.3:
                yield from self._change_type(self.choice(TYPES))
            else:
                yield self._alter_table(table) if self.random() < 0.98 else f"TRUNCATE {table}"
            if self.random() < 0.1:
                yield self._create_table(table)
            yield self._insert(table) if self.random() < 0.8 else self._batch(table)
            yield self._read(name)
        self.earlier_tables.append(table)
        if self.random() < 0.5:
            yield f"SELECT * FROM {self.choice(self.earlier_tables)}"
        if self.random() < 0.2:
            yield from [f"DROP TABLE {self._maybe('IF EXISTS ', 0.5)}{table}"] * 2

    def _maybe(self, text, share=0.2):
        return text if self.random() < share else ""

    def _type(self, depth=2):
        if depth == 0 or self.random() < 0.45:
            return self.choice((*SCALARS, "int", "text"))
        first, second = self._type(depth - 1), self._type(depth - 1)
        forms = [f"list<{first}>", f"set<{first}>", f"map<{first}, {second}>", self.choice(TYPES)]
        # Cassandra does not look inside a vector for counters, nor for a type that holds itself.
        element = first.replace("counter", "int")
        forms += [f"tuple<{first}, {second}>", f"vector<{element}, {self.choice((0, 1, 2, 3))}>"]
        text = self.choice(forms)
        return f"frozen<{text}>" if self.random() < 0.5 else text

    def _column(self, name, static_share=0.1):
        kind = COLUMNS[name][0] if self.random() < 0.85 else self._type()
        return f"{name} {kind}{self._maybe(' STATIC', static_share)}"

    def _names(self, pool, most):
        return self.rng.sample(list(pool), self.rng.randint(1, most))

    def _options(self, count):
        return [random_option(self.rng) for _ in range(count)]

    def _create_table(self, table):
        name = self._maybe("IF NOT EXISTS ") + table
        options = self._options(self.choice((0, 0, 1, 2, 3)))
        if not any(option.startswith("compaction") for option in options):
            options.append(TIERED)
        if self.random() < 0.3:
            return f"CREATE TABLE {name} {PLAIN} WITH {' AND '.join(options)}"
        key = self.choice(KEYS) if self.random() < 0.9 else ", ".join(self._names(COLUMNS, 2))
        keys = key.replace("(", "").replace(")", "").split(", ")
        self.has_type_in_key |= "f" in keys
        columns = [self._column(name, 0.02) for name in keys if self.random() < 0.98]
        for other in self._names(COLUMNS, 6):
            if other not in keys or self.random() < 0.05:
                columns.append(self._column(other))
        if self.random() < 0.3:
            ordered = keys[1:] if self.random() < 0.8 else self._names(COLUMNS, 2)
            orders = (f"{name} {self.choice(('ASC', 'DESC'))}" for name in ordered)
            options.append(f"CLUSTERING ORDER BY ({', '.join(orders)})")
        body = ", ".join([*columns, f"PRIMARY KEY ({key})"])
        return f"CREATE TABLE {name} ({body}) WITH {' AND '.join(options)}"

    def _renames(self, pool):
        pairs = (f"{old} TO {self.choice(list(pool))}" for old in self._names(pool, 2))
        return " AND ".join(pairs)

    def _alter_table(self, table):
        roll, names = self.random(), self._names(COLUMNS, 2)
        if roll < 0.25:
            change = f"ADD {self._maybe('IF NOT EXISTS ')}({', '.join(map(self._column, names))})"
        elif roll < 0.45:
            change = f"DROP {self._maybe('IF EXISTS ')}({', '.join(names)})"
        elif roll < 0.55:
            # Here Cassandra takes no notice of IF EXISTS.
            change = "RENAME " + self._renames(("k", "j", "c", '"D"', "n"))
        elif roll < 0.58:
            change = f"ALTER {self._maybe('IF EXISTS ')}{names[0]} TYPE {self._type()}"
        else:
            change = f"WITH {' AND '.join(self._options(self.rng.randint(1, 3)))}"
        return f"ALTER TABLE {self._maybe('IF EXISTS ')}{table} {change}"

    def _insert(self, table):
        names = list(dict.fromkeys(["k", "c", self.choice(("n", "l", "f", *COLUMNS))]))
        values = ", ".join(COLUMNS[name][1] for name in names)
        return f"INSERT INTO {table} ({', '.join(names)}) VALUES ({values})"

    def _batch(self, table):
        inserts = "; ".join(map(self._insert, (table, self.choice(self.earlier_tables or [table]))))
        condition = self._maybe(" IF NOT EXISTS", 0.1)
        return f"BEGIN {self._maybe('UNLOGGED ', 0.4)}BATCH {inserts}{condition}; APPLY BATCH"

    def _read(self, name):
        roll = self.random()
        if roll < 0.55:
            return f"{'DESCRIBE TABLE' if roll < 0.3 else 'SELECT * FROM'} {self.keyspace}.{name}"
        source = self.choice(list(READS))
        where = f"keyspace_name = '{self.keyspace}' AND table_name = '{name}'"
        return f"SELECT {READS[source]} FROM system_schema.{source} WHERE {where}"

    def _change_type(self, name):
        roll, udt = self.random(), f"{self.keyspace}.{name}"
        if roll < 0.4:
            fields = ["a int", *(f"{field} {self._type()}" for field in self._names(FIELDS, 2))]
            change = f"CREATE TYPE {self._maybe('IF NOT EXISTS ')}{udt} ({', '.join(fields)})"
        elif roll < 0.88:
            added = f"ADD {self._maybe('IF NOT EXISTS ')}{self.choice(FIELDS)} {self._type()}"
            added = re.sub(r"(?<=vector<).*", lambda inner: re.sub("e[01]", "int", inner[0]), added)
            # Cassandra would let a duration into a key.
            added = added.replace("duration", "date") if self.has_type_in_key else added
            change = f"ALTER TYPE {self._maybe('IF EXISTS ')}{udt} "
            renamed = f"RENAME {self._maybe('IF EXISTS ')}{self._renames(FIELDS)}"
            change += added if roll < 0.7 else renamed
        else:
            change = f"DROP TYPE {self._maybe('IF EXISTS ')}{udt}"
        listed = f"SELECT * FROM system_schema.types WHERE keyspace_name = '{self.keyspace}'"
        return [change, self.choice((f"DESCRIBE TYPE {udt}", listed))]
