"""Random selectors: a column or a term, wrapped in what suits its type.

A wrapper takes the text and type so far and gives the new ones. A type of None ends the wrapping.
"""

import random

from .datatypes import COLLECTIONS, Type
from .relations import element_key
from .scalars import NATIVES, NUMBERS, random_scalar

NATIVE = {name: Type(random.Random(0), name) for name in NATIVES}
PLAIN_NUMBERS = [name for name in NUMBERS if name != "counter"]
MOMENTS = ("timestamp", "date", "timeuuid")
STRINGS = ("text", "varchar", "ascii")
# Cassandra makes a bigint into a decimal by way of a double, so a sum keeps to one of these.
LONG_NUMBERS = [name for name in NUMBERS if name not in ("decimal", "varint")]
EXACT_NUMBERS = [name for name in NUMBERS if name not in ("bigint", "counter")]
OLD_NAMES = {
    "to_json": "toJson",
    "to_date": "toDate",
    "to_timestamp": "toTimestamp",
    "to_unix_timestamp": "toUnixTimestamp",
    "min_timeuuid": "minTimeuuid",
    "max_timeuuid": "maxTimeuuid",
    "current_date": "currentDate",
    "current_time": "currentTime",
    "current_timestamp": "currentTimestamp",
    "current_timeuuid": "currentTimeuuid",
    "count_rows": "countRows",
}
VOLATILE = ("now", "uuid", "current_date", "current_time", "current_timestamp", "current_timeuuid")


def _call(draft, name, *arguments):
    if draft.random() < 0.2:
        name = OLD_NAMES.get(name, f"system.{name}")
    if draft.slips():
        arguments = draft.choice((arguments[1:], (*arguments, "1")))
    return f"{name}({', '.join(arguments)})"


def _column_among(draft, kinds):
    columns = [column for column in draft.table.columns if column.type.kind in kinds]
    return draft.choice(columns).name if columns and draft.random() < 0.6 else None


def _operand(draft, kinds):
    if name := _column_among(draft, kinds):
        return name
    kind = draft.choice(kinds)
    if kind == "counter" or (kind not in ("decimal", "varint") and draft.random() < 0.5):
        return random_scalar(draft.rng, kind).literal
    return f"({kind}) {draft.known(NATIVE[kind])}"


def _json(draft, text, _):
    return _call(draft, "to_json", text), NATIVE["varchar"]


def _cast(draft, text, kind):
    targets = ["text", "ascii", *(PLAIN_NUMBERS if kind.kind in NUMBERS else [kind.kind])]
    if kind.kind in MOMENTS:
        targets += ["date", "timestamp"]
    target = draft.choice(NATIVES if kind.parts or draft.slips() else targets)
    # Cassandra has no casts under that name.
    target = target.replace("varchar", "text")
    # Cassandra keeps 64 bits of it.
    if (kind.kind, target) == ("decimal", "varint"):
        text = f"({text}) % 1000000"
    return f"CAST({text} AS {target})", NATIVE.get("varchar" if target == "text" else target)


def _blob(draft, text, kind):
    if kind.kind == "blob" or kind.parts:
        target = draft.choice(("text", "int", "varint", "boolean", "bigint", "inet"))
        return _call(draft, f"blob_as_{target}", text), None
    return _call(draft, kind.kind + draft.choice(("_as_blob", "AsBlob")), text), None


def _arithmetic(draft, text, kind):
    if draft.random() < 0.15:
        return f"-({text})", kind
    kinds = draft.choice(
        [each for each in (LONG_NUMBERS, EXACT_NUMBERS) if kind.kind in each] or [["int"]]
    )
    for _ in range(draft.choice((1, 1, 1, 1, 2))):
        text += f" {draft.choice('+-*/%')} {_operand(draft, kinds)}"
    return (f"({text})" if draft.random() < 0.3 else text), None


def _math(draft, text, kind):
    name = draft.choice(("abs", "round", "exp", "log", "log10"))
    # Cassandra works on the power of a large exact number for minutes.
    if name == "exp" and kind.kind in ("decimal", "varint"):
        text = f"({text}) % 7"
    return _call(draft, name, text), kind if name in ("abs", "round") else None


def _concatenate(draft, text, _):
    return f"{text} + {_operand(draft, STRINGS)}", None


def _convert_moment(draft, text, kind):
    results = {"to_date": "date", "to_timestamp": "timestamp", "to_unix_timestamp": "bigint"}
    if kind.kind == "timestamp":
        results |= {"min_timeuuid": "timeuuid", "max_timeuuid": "timeuuid"}
    name = draft.choice(list(results))
    return _call(draft, name, text), NATIVE[results[name]]


def _shift(draft, text, kind):
    return f"({text} {draft.choice('+-')} {_operand(draft, ['duration'])})", kind


def floor(draft, text, kind):
    steps = {"date": ("1d", "7d", "1mo", "1y"), "time": ("1h", "10m", "7s")}
    arguments = [draft.choice(steps.get(kind.kind, ("1h", "2d", "1mo", "90s", "1mo1d")))]
    if draft.slips():
        arguments = [draft.choice(("-1h", "0s", "1ns", "1d", "25h", "null"))]
    if kind.kind != "time" and draft.random() < 0.5:
        # In steps of months from the middle of one, Cassandra's floor can lie above its argument.
        day = "01" if arguments[0].endswith(("mo", "y", "mo1d")) else "28"
        arguments.append(f"'{draft.choice(('1900-01', '1901-03', '2020-02'))}-{day}'")
    result = NATIVE["timestamp"] if kind.kind == "timeuuid" else kind
    return _call(draft, "floor", text, *arguments), result


def _mask(draft, text, kind):
    name = draft.choice(("null", "default", "replace", "hash"))
    if name == "replace":
        return _call(draft, "mask_replace", text, draft.known(kind)), kind
    if name == "hash":
        algorithm = draft.choice(([], [], ["'MD5'"], ["'SHA-512'"], ["'SHA-1'"], ["null"]))
        return _call(draft, "mask_hash", text, *algorithm), None
    return _call(draft, f"mask_{name}", text), kind


def _mask_part(draft, text, kind):
    if kind.kind == "varchar":
        return text, kind
    counts = [draft.choice(("0", "1", "2", "5", "-1", "null")) for _ in range(2)]
    padding = draft.choice(
        ([], [], [], ["'#'"], ["null"], ["'ab'"], ["'é'"] * (kind.kind == "text"))
    )
    return _call(draft, draft.choice(("mask_inner", "mask_outer")), text, *counts, *padding), kind


def _element(draft, text, kind):
    if kind.kind == "list" and not draft.slips():
        return _call(draft, "collection_count", text), NATIVE["int"]
    if draft.random() < 0.5:
        return f"{text}[{element_key(draft, kind)}]", kind.parts[-1] if kind.parts else None
    first = element_key(draft, kind) if draft.random() < 0.7 else ""
    last = element_key(draft, kind) if not first or draft.random() < 0.6 else ""
    return f"{text}[{first} .. {last}]", kind


def _over_collection(draft, text, kind):
    names = ["collection_count"]
    if kind.kind == "map":
        names += ["map_keys", "map_values"]
    if kind.kind != "map" or draft.slips():
        names += ["collection_min", "collection_max"]
    if (kind.kind in ("list", "set") and kind.parts[0].kind in NUMBERS) or draft.slips():
        names += ["collection_sum", "collection_avg"] * 2
    return _call(draft, draft.choice(names), text), None


def _field(draft, text, kind):
    if not kind.fields or draft.slips():
        return f"{text}.zz", None
    index = draft.rng.randrange(len(kind.fields))
    return f"{text}.{kind.fields[index]}", kind.parts[index]


def _similarity(draft, text, kind):
    if kind.parts and kind.parts[0].kind != "float" and not draft.slips():
        return text, kind
    name = "similarity_" + draft.choice(("cosine", "euclidean", "dot_product"))
    return _call(draft, name, text, draft.known(kind)), None


def _descends(draft, text):
    return any(name in text for name in draft.table.descending_names)


def _enclose(draft, text, kind):
    other = draft.choice(draft.table.columns).name
    forms = [f"({text}, {other})", f"[{text}]", f"({text})"]
    if not kind.is_multi_cell or draft.slips():
        forms.append(f"({kind.cql}) {text}")
    # After a set of a descending column, Cassandra may sort that type's sets backwards for good.
    if not kind.has_duration and not _descends(draft, text):
        forms += [f"{{{text}}}", f"{{{text}: {other}}}"]
    return draft.choice(forms), None


def _wrappers_for(name):
    wrappers = [_json, _json, _mask, _enclose]
    for kinds, more in (
        ([*NATIVES, "counter"], [_cast, _cast, _blob]),
        (NUMBERS, [_arithmetic] * 4 + [_math] * 2),
        (STRINGS, [_concatenate, _mask_part]),
        (MOMENTS, [_convert_moment, _convert_moment, floor]),
        (("timestamp", "date"), [_shift, _shift]),
        (("time",), [floor]),
        (COLLECTIONS, [_element] * 5 + [_over_collection] * 3),
        (("udt",), [_field] * 8),
        (("vector",), [_similarity] * 4),
    ):
        wrappers += more * (name in kinds)
    return wrappers


KINDS = (*NATIVES, *COLLECTIONS, "counter", "udt", "tuple", "vector")
WRAPPERS = {name: _wrappers_for(name) for name in KINDS}


def _cell_metadata(draft):
    table = draft.table
    column = draft.choice(table.columns if draft.slips() else table.cells)
    text, kind = column.name, column.type
    if kind.kind in ("map", "set", "udt") and draft.random() < 0.5:
        text, _ = (_field if kind.kind == "udt" else _element)(draft, text, kind)
    names = ("ttl", "writetime", "maxwritetime") if table.style == "stamped" else ("ttl",)
    return f"{draft.choice(names)}({text})", None


def expression(draft):
    table = draft.table
    roll = draft.random()
    if roll < 0.12 and table.cells:
        return _cell_metadata(draft)
    if roll < 0.15:
        return _call(draft, "token", *map(draft.name, table.partition)), NATIVE["bigint"]
    if roll < 0.155:
        return f"mask_default({_call(draft, draft.choice(VOLATILE))})", None
    column = draft.choice(table.columns)
    kind = column.type
    if roll < 0.22 and kind.kind != "counter":
        if roll < 0.2:
            kind = NATIVE[draft.choice(NATIVES)]
        text = f"({kind.cql}) {draft.any(kind)}"
    else:
        text = draft.name(column)
    for _ in range(draft.choice((0, 0, 1, 1, 1, 2))):
        if kind is None:
            break
        wrappers = WRAPPERS[draft.choice(KINDS) if draft.slips() else kind.kind]
        text, kind = draft.choice(wrappers)(draft, text, kind)
    return text, kind


def aggregate(draft):
    if draft.random() < 0.25:
        return draft.choice(("count(*)", "COUNT(1)", _call(draft, "count_rows"))), NATIVE["bigint"]
    text, kind = expression(draft)
    names = ["count", "min", "max"]
    if (kind and kind.kind in NUMBERS) or draft.slips():
        names += ["sum", "avg"] * 2
    name = draft.choice(names)
    # Cassandra's min and max change places for a literal that holds a descending column.
    if text[0] in "([{" and _descends(draft, text):
        name = "count"
    text, kind = _call(draft, name, text), NATIVE["bigint"] if name == "count" else kind
    if kind and draft.random() < 0.15:
        return draft.choice(WRAPPERS[kind.kind])(draft, text, kind)
    return text, kind


def selectors(draft, aggregate_share):
    texts = []
    for i in range(draft.choice((1, 1, 2, 2, 3))):
        text, _ = (aggregate if draft.random() < aggregate_share else expression)(draft)
        # Cassandra calls the function by whichever of its two names it met first.
        is_renamed = "to_json" in text or "toJson" in text or draft.random() < 0.1
        texts.append(f"{text} AS as{i}" if is_renamed else text)
    return ", ".join(texts)
