"""The native protocol on a plain socket, for what a driver would never send or would hide.

Frames and compression are the Python driver's, so they owe nothing to Manto's code.
"""

import io
import socket
import struct
from dataclasses import dataclass

from cassandra.connection import (
    locally_supported_compressions,
    segment_codec_lz4,
    segment_codec_no_compression,
)

from harness import CQL_PORT, PATIENCE_SECONDS

ERROR, STARTUP, READY, OPTIONS, SUPPORTED, QUERY, RESULT = 0, 1, 2, 5, 6, 7, 8
PREPARE, EXECUTE, REGISTER, EVENT, BATCH, AUTH_RESPONSE = 9, 10, 11, 12, 13, 15
COMPRESSED, TRACING, CUSTOM_PAYLOAD, WARNINGS = 1, 2, 4, 8
PROTOCOL_ERROR, OVERLOADED, INVALID, UNPREPARED = 0x000A, 0x1001, 0x2200, 0x2500
SYNTAX_ERROR = 0x2000
VALUES, SKIP_METADATA, PAGE_SIZE, TIMESTAMP, NAMES = 0x01, 0x02, 0x04, 0x20, 0x40
PAGING_STATE, KEYSPACE, NOW_IN_SECONDS = 0x08, 0x80, 0x100
NO_METADATA, METADATA_CHANGED = 0x04, 0x08
ONE = 1


def short(number):
    return struct.pack(">H", number)


def integer(number):
    return struct.pack(">i", number)


def string(text):
    data = text.encode() if isinstance(text, str) else text
    return short(len(data)) + data


def sized(text):
    data = text.encode() if isinstance(text, str) else text
    return integer(len(data)) + data


def string_map(entries):
    return short(len(entries)) + b"".join(string(k) + string(v) for k, v in entries.items())


def header(version, opcode, length, stream=0, flags=0):
    return struct.pack(">BBhBi", version, flags, stream, opcode, length)


class Body(io.BytesIO):
    def short(self):
        return struct.unpack(">H", self.read(2))[0]

    def integer(self):
        return struct.unpack(">i", self.read(4))[0]

    def short_bytes(self):
        return self.read(self.short())

    def string(self):
        return self.short_bytes().decode()

    def strings(self):
        return [self.string() for _ in range(self.short())]

    def value(self):
        length = self.integer()
        return None if length < 0 else self.read(length)


@dataclass
class Response:
    version: int
    flags: int
    stream: int
    opcode: int
    data: bytes

    def body(self, opcode):
        assert self.opcode == opcode, self.data[:300]
        return Body(self.data)

    def error(self, code):
        body = self.body(ERROR)
        assert body.integer() == code, self.data
        return body.string()

    def rows(self):
        """The metadata's flags and the rows, for columns of native types of one table."""
        body = self.body(RESULT)
        assert body.integer() == 2
        flags, columns = body.integer(), body.integer()
        if flags & METADATA_CHANGED:
            body.short_bytes()
        if not flags & NO_METADATA:
            body.string(), body.string()
            for _ in range(columns):
                body.string(), body.short()
        rows = [[body.value() for _ in range(columns)] for _ in range(body.integer())]
        assert body.read() == b""
        return flags, rows


class Connection:
    def __init__(self, host, version, source=None):
        self.socket = socket.create_connection(
            (host, CQL_PORT), PATIENCE_SECONDS, source and (source, 0)
        )
        self.input = self.socket.makefile("rb")
        self.version = version
        self.compression = None
        self.frames = None
        self.payloads = b""

    def close(self):
        self.input.close()
        self.socket.close()

    def start(self, compression=None):
        options = {"CQL_VERSION": "3.0.0"} | ({"COMPRESSION": compression} if compression else {})
        self.send(STARTUP, string_map(options))
        self.compression = locally_supported_compressions.get(compression)
        self.receive().body(READY)
        if self.version >= 5:
            self.frames = segment_codec_lz4 if compression else segment_codec_no_compression
            self.compression = None
        return self

    def envelope(self, opcode, body=b"", stream=0, flags=0):
        if self.compression and body:
            body, flags = self.compression[0](body), flags | COMPRESSED
        return header(self.version, opcode, len(body), stream, flags) + body

    def framed(self, envelopes):
        if self.frames is None:
            return envelopes
        out = io.BytesIO()
        self.frames.encode(out, envelopes)
        return out.getvalue()

    def send(self, opcode, body=b"", stream=0, flags=0):
        self.socket.sendall(self.framed(self.envelope(opcode, body, stream, flags)))

    def _read(self, count):
        if self.frames is None:
            return self.input.read(count)
        while len(self.payloads) < count:
            frame = self.frames.decode(self.input, self.frames.decode_header(self.input))
            self.payloads += frame.payload
        data, self.payloads = self.payloads[:count], self.payloads[count:]
        return data

    def receive(self):
        version, flags, stream, opcode, length = struct.unpack(">BBhBi", self._read(9))
        body = self._read(length)
        if flags & COMPRESSED:
            body = self.compression[1](body)
        return Response(version ^ 0x80, flags, stream, opcode, body)

    def is_closed(self):
        try:
            return self.input.read(1) == b""
        except ConnectionResetError:
            return True

    def call(self, opcode, body=b"", stream=0, flags=0):
        self.send(opcode, body, stream, flags)
        response = self.receive()
        assert response.stream == stream
        return response

    def parameters(self, flags=0, fields=b""):
        return short(ONE) + (integer(flags) if self.version >= 5 else bytes([flags])) + fields

    def query(self, text, flags=0, fields=b""):
        return self.call(QUERY, sized(text) + self.parameters(flags, fields))

    def prepare(self, text):
        """The ids with which an EXECUTE begins."""
        body = self.call(PREPARE, sized(text) + integer(0) * (self.version >= 5)).body(RESULT)
        assert body.integer() == 4
        return b"".join(string(body.short_bytes()) for _ in range(1 + (self.version >= 5)))

    def execute_body(self, ids, *values, flags=0):
        fields = short(len(values)) + b"".join(map(sized, values))
        return ids + self.parameters(flags | VALUES, fields)

    def execute(self, ids, *values, flags=0):
        return self.call(EXECUTE, self.execute_body(ids, *values, flags=flags))
