"""Native protocol v5, pipelined, decoding no more than comparing needs."""

import functools
import socket
import struct
import zlib
from dataclasses import dataclass

ERROR, STARTUP, READY, QUERY, RESULT, PREPARE, EXECUTE, BATCH = 0, 1, 2, 7, 8, 9, 10, 13
VALUES, PAGE_SIZE, PAGING_STATE, TIMESTAMP, NOW_IN_SECONDS = 0x01, 0x04, 0x08, 0x20, 0x100
HAS_WARNINGS = 0x08
QUORUM = 4
BATCH_KINDS = {"": 0, "UNLOGGED": 1, "COUNTER": 2}
UNSET = "unset"
PORT = 9042
PATIENCE_SECONDS = 300
FRAME_BYTES = (1 << 17) - 1
PAYLOAD_CRC_START = zlib.crc32(bytes.fromhex("fa2d55ca"))
ENVELOPE = struct.Struct(">BBhBi")
INTEGER, SHORT = struct.Struct(">i"), struct.Struct(">H")


@dataclass(slots=True)
class Statement:
    verb: str
    text: str
    values: list = ()
    is_prepared: bool = False
    is_census: bool = False  # Reads the whole table, to catch a write that went astray.
    parts: list = ()
    batch_kind: int | None = None
    page_size: int = 0
    timestamp: int | None = None
    now: int | None = None
    question: object = None  # What an indexed query must make of the census before it.

    @property
    def is_read(self):
        return self.verb in ("SELECT", "DESCRIBE")


def long_string(text):
    data = text.encode()
    return INTEGER.pack(len(data)) + data


def values_field(values):
    fields = [SHORT.pack(len(values))]
    for value in values:
        if isinstance(value, bytes):
            fields += INTEGER.pack(len(value)), value
        else:
            fields.append(INTEGER.pack(-1 if value is None else -2))
    return b"".join(fields)


def parameters(statement, page_size=0, paging_state=None):
    flags, fields = 0, b""
    if statement.values:
        flags, fields = VALUES, values_field(statement.values)
    if page_size:
        flags, fields = flags | PAGE_SIZE, fields + INTEGER.pack(page_size)
    if paging_state:
        flags, fields = flags | PAGING_STATE, fields + paging_state
    if statement.timestamp is not None:
        flags, fields = flags | TIMESTAMP, fields + struct.pack(">q", statement.timestamp)
    if statement.now is not None:
        flags, fields = flags | NOW_IN_SECONDS, fields + INTEGER.pack(statement.now)
    return struct.pack(">Hi", QUORUM, flags) + fields


@functools.cache
def _frame_header(length, is_whole):
    header = (length | is_whole << 17).to_bytes(3, "little")
    crc = 0x875060
    for byte in header:
        crc ^= byte << 16
        for _ in range(8):
            crc <<= 1
            if crc & 0x1000000:
                crc ^= 0x1974F0B
    return header + crc.to_bytes(3, "little")


def _frame(payload):
    assert len(payload) <= FRAME_BYTES
    checksum = zlib.crc32(payload, PAYLOAD_CRC_START).to_bytes(4, "little")
    return _frame_header(len(payload), True) + payload + checksum


def _without_warnings(body):
    at = 2
    for _ in range(SHORT.unpack_from(body)[0]):
        at += 2 + SHORT.unpack_from(body, at)[0]
    return body[at:]


class Connection:
    def __init__(self, address):
        self.socket = socket.create_connection((address, PORT), PATIENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb", 1 << 18)
        options = b"\0\1\0\x0bCQL_VERSION\0\x053.0.0"
        self.socket.sendall(ENVELOPE.pack(5, 0, 0, STARTUP, len(options)) + options)
        if ENVELOPE.unpack(self._read(ENVELOPE.size))[3] != READY:
            raise ConnectionError(f"{address} does not take protocol v5 without a login")

    def close(self):
        self.input.close()
        self.socket.close()

    def _read(self, count):
        data = self.input.read(count)
        if len(data) < count:
            raise ConnectionError("the server closed the connection")
        return data

    def exchange(self, requests):
        """Send every (opcode, body) at once, and give the responses in the same order."""
        frames, payload = [], b""
        for stream, (opcode, body) in enumerate(requests):
            if len(payload) + ENVELOPE.size + len(body) > FRAME_BYTES:
                frames.append(_frame(payload))
                payload = b""
            payload += ENVELOPE.pack(5, 0, stream, opcode, len(body)) + body
        self.socket.sendall(b"".join(frames) + _frame(payload))
        responses, missing, data = [None] * len(requests), len(requests), b""
        while missing:
            length = int.from_bytes(self._read(6)[:3], "little") & FRAME_BYTES
            data, at = data + self._read(length + 4)[:-4], 0
            while len(data) - at >= ENVELOPE.size:
                _, flags, stream, opcode, length = ENVELOPE.unpack_from(data, at)
                end = at + ENVELOPE.size + length
                if end > len(data):
                    break
                body, at = data[at + ENVELOPE.size : end], end
                responses[stream] = (
                    opcode,
                    _without_warnings(body) if flags & HAS_WARNINGS else body,
                )
                missing -= 1
            data = data[at:]
        return responses

    def run(self, text):
        """A statement that must succeed."""
        request = long_string(text) + parameters(Statement("", text))
        ((opcode, body),) = self.exchange([(QUERY, request)])
        if opcode != RESULT:
            raise RuntimeError(f"{text}: {body[6:].decode(errors='replace')}")
