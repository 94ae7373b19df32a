"""Random CQL types. Each keeps a few values, so that keys collide and filters match."""

import json
import struct

from .scalars import INTEGER_BYTES, NATIVES, Value, random_scalar

COLLECTIONS = ("list", "set", "map")
# Vectors give a length to the elements of every other type.
FIXED_WIDTH = {"int", "bigint", "float", "double", "boolean", "timestamp", "uuid", "timeuuid"}
NULL = Value("null", None, "null", None)
NULL_BYTES = struct.pack(">i", -1)


def sized(data):
    return NULL_BYTES if data is None else struct.pack(">i", len(data)) + data


def distinct(values):
    return list({value.order: value for value in values}.values())


class Type:
    """`kind` is a native type's name, or list, set, map, tuple, udt or vector."""

    def __init__(self, rng, kind, parts=(), frozen=True, name=None, fields=(), dimension=0):
        self.kind, self.parts, self.fields, self.dimension = kind, parts, fields, dimension
        self.name = name
        self.is_multi_cell = not frozen and kind in (*COLLECTIONS, "udt")
        self.has_duration = kind == "duration" or any(part.has_duration for part in parts)
        # Cassandra splits a stray constant at its colons to make fields, or looks it up as a host.
        self.is_lenient = kind in ("tuple", "udt", "inet") or any(p.is_lenient for p in parts)
        self.is_fixed = kind in FIXED_WIDTH or (kind == "vector" and parts[0].is_fixed)
        self.cql = self._spell()
        self.pool = distinct(self.fresh(rng) for _ in range(5))

    def _spell(self):
        inner = ", ".join(part.cql for part in self.parts)
        if self.kind == "vector":
            return f"vector<{inner}, {self.dimension}>"
        if self.kind == "tuple":
            return f"tuple<{inner}>"
        if not self.parts:
            return self.kind
        text = self.name or f"{self.kind}<{inner}>"
        return text if self.is_multi_cell else f"frozen<{text}>"

    def fresh(self, rng):
        if not self.parts:
            return random_scalar(rng, self.kind)
        if self.kind == "vector":
            return self._vector(rng)
        if self.kind in COLLECTIONS:
            return self._collection(rng)
        return self._record(rng)

    def bracket(self, texts):
        """The literal whose parts are `texts`; a map's are keys and values in turn."""
        if self.kind == "map":
            texts = [f"{k}: {v}" for k, v in zip(texts[::2], texts[1::2], strict=True)]
        elif self.kind == "udt":
            texts = [f"{k}: {v}" for k, v in zip(self.fields, texts, strict=False)]
        ends = {"list": "[]", "vector": "[]", "tuple": "()"}.get(self.kind, "{}")
        return ends[0] + ", ".join(texts) + ends[1]

    def _vector(self, rng):
        items = [rng.choice(self.parts[0].pool) for _ in range(self.dimension)]
        wire = b"".join(
            item.wire if self.is_fixed else _unsigned_vint(len(item.wire)) + item.wire
            for item in items
        )
        literal = self.bracket([item.literal for item in items])
        return Value(literal, wire, _json_array(items), tuple(item.order for item in items))

    def _collection(self, rng):
        items = [rng.choice(self.parts[0].pool) for _ in range(rng.choice((0, 1, 1, 2, 2, 3, 4)))]
        if self.kind != "list":
            items = distinct(items)
        entries = [(item, *(rng.choice(part.pool) for part in self.parts[1:])) for item in items]
        literal = self.bracket([value.literal for entry in entries for value in entry])
        if self.kind == "map":
            text = "{" + ", ".join(f"{_json_key(k)}: {v.json}" for k, v in entries) + "}"
        else:
            text = _json_array(items)
        if self.kind != "list":
            entries.sort(key=lambda entry: entry[0].order)
        flat = [value for entry in entries for value in entry]
        wire = struct.pack(">i", len(entries)) + b"".join(sized(value.wire) for value in flat)
        return Value(literal, wire, text, tuple(value.order for value in flat))

    def _record(self, rng):
        items = [NULL if rng.random() < 0.12 else rng.choice(part.pool) for part in self.parts]
        if self.kind == "udt":
            names = (json.dumps(field) for field in self.fields)
            pairs = (f"{name}: {item.json}" for name, item in zip(names, items, strict=True))
            text = "{" + ", ".join(pairs) + "}"
        else:
            text = _json_array(items)
        literal = self.bracket([item.literal for item in items])
        order = tuple(() if item is NULL else (item.order,) for item in items)
        return Value(literal, b"".join(sized(item.wire) for item in items), text, order)


def _unsigned_vint(number):
    assert number < 1 << 14
    return bytes([number]) if number < 128 else struct.pack(">H", 0x8000 | number)


def _json_array(items):
    return "[" + ", ".join(item.json for item in items) + "]"


def _json_key(value):
    return value.json if value.json[0] == '"' else json.dumps(value.json, ensure_ascii=False)


def random_type(rng, user_types, depth=2, frozen=True, ordered=False, native_share=0.5):
    """`ordered` types can be keys and members of sets: they hold no duration."""

    def part(needs_order=False):
        return random_type(rng, user_types, depth - 1, True, ordered or needs_order, 0.75)

    if depth == 0 or rng.random() < native_share:
        names = [name for name in NATIVES if not (ordered and name == "duration")]
        return Type(rng, rng.choice([*names, "int", "int", "text", "text"]))
    kind = rng.choice(("list", "list", "set", "set", "map", "map", "tuple", "udt", "udt", "vector"))
    usable = [udt for udt in user_types if not (ordered and udt.has_duration)]
    if kind == "udt" and usable:
        udt = rng.choice(usable)
        return Type(rng, kind, udt.parts, frozen, udt.name, udt.fields)
    if kind == "vector":
        element = Type(rng, "float") if rng.random() < 0.5 else part()
        return Type(rng, kind, [element], dimension=rng.randint(1, 3))
    if kind in COLLECTIONS:
        parts = [part(kind != "list")] + ([part()] if kind == "map" else [])
        return Type(rng, kind, parts, frozen)
    return Type(rng, "tuple", [part() for _ in range(rng.randint(1, 3))])


def random_user_type(rng, name, user_types):
    fields = ["a", '"B"', "c", "d"][: rng.randint(1, 4)]
    parts = [random_type(rng, user_types, 1, native_share=0.7) for _ in fields]
    return Type(rng, "udt", parts, name=name, fields=fields)


def whole_numbers(rng, kind, numbers):
    """An integer type whose values are just `numbers`."""
    result = Type(rng, kind)
    size = INTEGER_BYTES[kind]
    result.pool = [Value(str(n), n.to_bytes(size, "big", signed=True), str(n), n) for n in numbers]
    return result
