"""Random values of the native types, each in every form that a client can send."""

import datetime
import ipaddress
import json
import math
import struct
import uuid
from decimal import Decimal
from typing import Any, NamedTuple


class Value(NamedTuple):
    literal: str
    wire: bytes
    json: str
    order: Any  # Sorts as CQL sorts the value.


INTEGER_BYTES = {"tinyint": 1, "smallint": 2, "int": 4, "bigint": 8, "counter": 8}
EPOCH = datetime.datetime(1970, 1, 1)
TICKS_AT_1970 = 0x01B21DD213814000
WORDS = ["", "a", "b", "A", "ab", "abc", "a b", "it's", 'q"', "a\\b", "12", "null", "a\0", "\t\n"]
FOREIGN_WORDS = ["é", "ß", "añb", "日本語", "\uffee", "\x7f", "\u2028"]
# Cassandra's masks cut these in two, so only varchar has them, and it is not masked in part.
ASTRAL_WORDS = ["😀", "a😀b", "\uffee", "\U00010000"]


def quote(text):
    return "'" + text.replace("'", "''") + "'"


def _spelled(text, wire, order):
    return Value(quote(text), wire, json.dumps(text, ensure_ascii=False), order)


def _number(rng, text, wire, order):
    return Value(text, wire, f'"{text}"' if rng.random() < 0.15 else text, order)


def _whole(rng, bits):
    top = 1 << (bits - 1)
    roll = rng.random()
    if roll < 0.6:
        return rng.randint(-3, 12)
    if roll < 0.75:
        return rng.choice((top - 1, -top, -1, 0, 127, -128))
    return rng.randrange(-top, top) >> rng.randrange(bits)


def _varint_bytes(number):
    return number.to_bytes((number + (number < 0)).bit_length() // 8 + 1, "big", signed=True)


def _vint(number):
    """Cassandra's signed variable-length integer: zigzag, then leading ones count the bytes."""
    number = (number << 1) ^ (number >> 63)
    extra = min(8, max(0, number.bit_length() - 1) // 7)
    return (number | (0xFF00 >> extra & 0xFF) << 8 * extra).to_bytes(extra + 1, "big")


def _integer(rng, name):
    size = INTEGER_BYTES[name]
    number = _whole(rng, size * 8)
    return _number(rng, str(number), number.to_bytes(size, "big", signed=True), number)


def _varint(rng, _):
    number = _whole(rng, rng.choice((16, 64, 72, 130)))
    return _number(rng, str(number), _varint_bytes(number), number)


def _decimal(rng, _):
    unscaled, scale = _whole(rng, rng.choice((16, 40, 90))), rng.choice((0, 0, 1, 2, 3, 9, -2, 20))
    number = Decimal(f"{unscaled}E{-scale}")
    wire = struct.pack(">i", scale) + _varint_bytes(unscaled)
    # Cassandra reads JSON's fractions as doubles, so only some keep their digits without quotes.
    if scale == 0 or (0.001 <= abs(number) < 10**7 and repr(float(number)) == str(number)):
        return _number(rng, str(number), wire, number)
    return Value(str(number), wire, f'"{number}"', number)


def _floating(rng, name):
    layout = ">f" if name == "float" else ">d"
    roll = rng.random()
    if roll < 0.06:
        text = rng.choice(("NaN", "Infinity", "-Infinity"))
        order = (1, 0, 0) if text == "NaN" else (0, float(text), 0)
        return Value(text, struct.pack(layout, float(text)), f'"{text}"', order)
    if roll < 0.5:
        text = rng.choice(("0.0", "-0.0", "1", "-2", "0.5", "1.5", "2.5", "-2.5", "0.1", "1e7"))
    else:
        text = f"{rng.randint(-9999, 9999) / 100}e{rng.choice((0, 0, 0, -5, -2, 3, 12, 30))}"
    wire = struct.pack(layout, float(text))
    return _number(rng, text, wire, (0, float(text), math.copysign(1, float(text))))


def _text(rng, name):
    words = WORDS
    if name != "ascii" and rng.random() < 0.3:
        words = FOREIGN_WORDS if name == "text" else ASTRAL_WORDS
    text = rng.choice(words) + (rng.choice(words) * rng.randint(1, 9) if rng.random() < 0.3 else "")
    value = _spelled(text, text.encode(), text.encode())
    return value._replace(literal=f"$${text}$$") if rng.random() < 0.05 else value


def _blob(rng, _):
    length = rng.choice((0, 1, 1, 2, 4, 4, 8, 16, 40))
    data = bytes(rng.choice((0, 0, 1, 97, 127, 128, 254, 255)) for _ in range(length))
    return Value("0x" + data.hex(), data, f'"0x{data.hex()}"', data)


def _boolean(rng, _):
    truth = rng.random() < 0.5
    return _number(rng, str(truth).lower(), bytes([truth]), truth)


def _inet(rng, _):
    if rng.random() < 0.5:
        address = ipaddress.IPv4Address(rng.choice((0, 0x7F000001, rng.getrandbits(32))))
    else:
        address = ipaddress.IPv6Address(rng.choice((0, 1, 0xFE80 << 112, rng.getrandbits(128))))
    return _spelled(str(address), address.packed, address.packed)


def _milliseconds(rng):
    if rng.random() < 0.5:
        return 1_582_934_400_000 + rng.randint(-40, 40) * rng.choice((1, 1000, 3_600_000, 86400000))
    number = rng.randint(-2 * 10**12, 4 * 10**12)
    # Before 1970 Cassandra's to_date is a day late, except at midnight.
    unit = rng.choice((1, 1000, 86_400_000)) if number > 0 else 86_400_000
    return number // unit * unit


def _timestamp(rng, _):
    number = _milliseconds(rng)
    wire = struct.pack(">q", number)
    if rng.random() < 0.3:
        return Value(str(number), wire, str(number), number)
    zone, minutes = rng.choice((("Z", 0), ("+0000", 0), ("+02:00", 120), ("-0330", -210), ("", 0)))
    moment = EPOCH + datetime.timedelta(milliseconds=number, minutes=minutes)
    precision = "milliseconds" if number % 1000 else "seconds" if number % 60000 else "minutes"
    return _spelled(moment.isoformat(rng.choice("T "), precision) + zone, wire, number)


def _date(rng, _):
    days = _milliseconds(rng) // 86_400_000
    wire = struct.pack(">I", days + 2**31)
    value = _spelled((EPOCH.date() + datetime.timedelta(days)).isoformat(), wire, days)
    return value._replace(literal=str(days + 2**31)) if rng.random() < 0.2 else value


def _time(rng, _):
    unit = rng.choice((1, 10**6, 10**9, 3600 * 10**9))
    nanoseconds = rng.randrange(86400 * 10**9) // unit * unit
    seconds, fraction = divmod(nanoseconds, 10**9)
    text = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    text += f".{fraction:09}".rstrip("0") if fraction else ""
    value = _spelled(text, struct.pack(">q", nanoseconds), nanoseconds)
    return value._replace(literal=str(nanoseconds)) if rng.random() < 0.2 else value


def _uuid(rng, name):
    tail = rng.choice((0x8080808080808080, 0x7F7F7F7F7F7F7F7F, rng.getrandbits(64)))
    if name == "timeuuid" or rng.random() < 0.4:
        # Before 1970 Cassandra rounds a fraction of a millisecond up.
        moment = _milliseconds(rng)
        ticks = moment * 10_000 + TICKS_AT_1970 + rng.choice((0, 1, 9999)) * (moment > 0)
        head = (ticks & 0xFFFFFFFF) << 32 | (ticks >> 32 & 0xFFFF) << 16 | 0x1000 | ticks >> 48
        order = (1, ticks, tail ^ 0x8080808080808080 if name == "timeuuid" else tail)
    else:
        version = rng.choice((3, 4, 4))
        head = rng.getrandbits(64) & ~0xF000 | version << 12
        order = (version, head, tail)
    value = uuid.UUID(int=head << 64 | tail)
    return Value(str(value), value.bytes, f'"{value}"', order)


def _duration(rng, _):
    months, days, hours, millis = (rng.choice((0, 0, 1, 2, 14, 30)) for _ in range(4))
    sign = rng.choice((1, 1, 1, -1))
    if rng.random() < 0.2:
        text, millis = f"P{months}M{days}DT{hours}H", 0
    else:
        parts = zip((months, days, hours, millis), ("mo", "d", "h", "ms"), strict=True)
        text = "".join(f"{count}{unit}" for count, unit in parts if count) or "0s"
    text = "-" * (sign < 0) + text
    fields = tuple(sign * field for field in (months, days, (hours * 3_600_000 + millis) * 10**6))
    return Value(text, b"".join(map(_vint, fields)), f'"{text}"', fields)


MAKERS = dict.fromkeys(INTEGER_BYTES, _integer) | {
    "varint": _varint,
    "decimal": _decimal,
    "float": _floating,
    "double": _floating,
    "text": _text,
    "varchar": _text,
    "ascii": _text,
    "blob": _blob,
    "boolean": _boolean,
    "inet": _inet,
    "timestamp": _timestamp,
    "date": _date,
    "time": _time,
    "uuid": _uuid,
    "timeuuid": _uuid,
    "duration": _duration,
}
NATIVES = [name for name in MAKERS if name != "counter"]
NUMBERS = [*INTEGER_BYTES, "varint", "decimal", "float", "double"]
MAY_BE_EMPTY = {*NUMBERS, "boolean", "inet", "timestamp", "uuid", "timeuuid"}
MAY_BE_EMPTY -= {"tinyint", "smallint", "counter"}


def empty_scalar(name):
    """No bytes, which is not null."""
    return Value(f"blob_as_{name}(0x)", b"", '""', None)


def random_scalar(rng, name):
    return MAKERS[name](rng, name)
