"""What a server said to one statement, kept as bytes and decoded only on demand."""

import io
from typing import NamedTuple

from .protocol import INTEGER, SHORT

VOID, ROWS, SCHEMA_CHANGE = 1, 2, 5
ONE_TABLE, MORE_PAGES, NO_METADATA, METADATA_CHANGED = 1, 2, 4, 8
OUTCOMES = {
    VOID: "done",
    ROWS: "rows",
    SCHEMA_CHANGE: "schema change",
}
ERRORS = {
    0x0000: "ServerError",
    0x000A: "ProtocolError",
    0x1000: "Unavailable",
    0x1001: "Overloaded",
    0x1100: "WriteTimeout",
    0x1200: "ReadTimeout",
    0x1300: "ReadFailure",
    0x1400: "FunctionFailure",
    0x1500: "WriteFailure",
    0x1700: "CasWriteUnknown",
    0x2000: "SyntaxError",
    0x2100: "Unauthorized",
    0x2200: "Invalid",
    0x2300: "ConfigError",
    0x2400: "AlreadyExists",
    0x2500: "Unprepared",
}
TYPE_NAMES = [
    "custom",
    "ascii",
    "bigint",
    "blob",
    "boolean",
    "counter",
    "decimal",
    "double",
    "float",
    "int",
    "text",
    "timestamp",
    "uuid",
    "text",
    "varint",
    "timeuuid",
    "inet",
    "date",
    "time",
    "smallint",
    "tinyint",
    "duration",
]
LIST, MAP, SET, UDT, TUPLE = 0x20, 0x21, 0x22, 0x30, 0x31


class Answer(NamedTuple):
    outcome: str  # One of OUTCOMES or ERRORS.
    metadata: bytes = b""
    row_count: int = 0
    rows: bytes = b""  # Of all pages.
    prepared: bytes = b""  # The metadata of the variables and the result, if PREPARE succeeded.
    message: str = ""

    @property
    def is_error(self):
        return self.outcome not in OUTCOMES.values()

    @property
    def is_crash(self):
        """On one healthy node, these mean an exception that nothing caught."""
        return self.outcome in ("ServerError", "ReadFailure", "WriteFailure")

    def columns(self):
        return Reader(self.metadata).columns()

    def columns_described(self):
        """By PREPARE, variables included, and then with the rows."""
        variables, _, results = self.signature() if self.prepared else ([], [], [])
        return variables + results + (self.columns() if self.metadata else [])

    def table(self):
        reader, width = Reader(self.rows), len(self.columns())
        return [[reader.value() for _ in range(width)] for _ in range(self.row_count)]

    def signature(self):
        """The variables, which of them are the partition key, and the result's columns."""
        reader = Reader(self.prepared)
        flags, count = reader.integer(), reader.integer()
        key = [reader.short() for _ in range(reader.integer())]
        return reader.specifications(flags, count), key, reader.columns()


class Reader(io.BytesIO):
    def short(self):
        return SHORT.unpack(self.read(2))[0]

    def integer(self):
        return INTEGER.unpack(self.read(4))[0]

    def string(self):
        return self.read(self.short()).decode(errors="replace")

    def value(self):
        length = self.integer()
        return None if length < 0 else self.read(length)

    def items(self):
        return [self.value() for _ in range(self.integer())]

    def type(self):
        code = self.short()
        if code == 0:
            return self.string().replace("org.apache.cassandra.db.marshal.", "marshal.")
        if code in (LIST, SET):
            return f"{'list' if code == LIST else 'set'}<{self.type()}>"
        if code == MAP:
            return f"map<{self.type()}, {self.type()}>"
        if code == TUPLE:
            return f"tuple<{', '.join(self.type() for _ in range(self.short()))}>"
        if code == UDT:
            name = f"{self.string()}.{self.string()}"
            fields = (f"{self.string()} {self.type()}" for _ in range(self.short()))
            return f"{name}<{', '.join(fields)}>"
        return TYPE_NAMES[code]

    def specifications(self, flags, count):
        """Each column's table, name and type."""
        if flags & NO_METADATA:
            return []
        shared = flags & ONE_TABLE and f"{self.string()}.{self.string()}"
        return [
            (shared or f"{self.string()}.{self.string()}", self.string(), self.type())
            for _ in range(count)
        ]

    def columns(self):
        return self.specifications(self.integer(), self.integer())


def error_answer(body, prepared=b""):
    reader = Reader(body)
    return Answer(ERRORS[reader.integer()], prepared=prepared, message=reader.string())


def split_page(body, known_metadata):
    """A Rows result's metadata, paging state, row count and rows."""
    flags, at, state = INTEGER.unpack_from(body, 4)[0], 12, None
    if flags & MORE_PAGES:
        at += 4 + INTEGER.unpack_from(body, at)[0]
        state = body[12:at]
    if flags & METADATA_CHANGED:
        at += 2 + SHORT.unpack_from(body, at)[0]
    rest = INTEGER.pack(flags & (ONE_TABLE | NO_METADATA)) + body[8:12] + body[at:]
    if known_metadata and rest.startswith(known_metadata):
        end = len(known_metadata)
    else:
        reader = Reader(rest)
        reader.columns()
        end = reader.tell()
    return rest[:end], state, INTEGER.unpack_from(rest, end)[0], rest[end + 4 :]
