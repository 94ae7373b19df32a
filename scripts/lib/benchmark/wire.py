"""The little of the native protocol that the benchmarks speak themselves."""

import socket
import struct

CQL_PORT = 9042
OPCODE_STARTUP = 1
OPCODE_READY = 2
OPCODE_QUERY = 7
OPCODE_RESULT = 8


def request(opcode: int, body: bytes, stream: int = 0) -> bytes:
    return struct.pack(">BBhBi", 4, 0, stream, opcode, len(body)) + body


STARTUP = request(OPCODE_STARTUP, b"\0\1\0\x0bCQL_VERSION\0\x053.0.0")


def query(text: bytes, stream: int = 0) -> bytes:
    """At the level ONE."""
    return request(OPCODE_QUERY, struct.pack(">i", len(text)) + text + b"\0\1\0", stream)


def has_opcode(reply: bytes, opcode: int) -> bool:
    return reply[4:5] == bytes([opcode])


def answers_a_query(address: str) -> bool:
    with socket.socket() as connection:
        if connection.connect_ex((address, CQL_PORT)) != 0:
            return False
        for message in (STARTUP, query(b"SELECT key FROM system.local")):
            connection.sendall(message)
            reply = connection.recv(4096)
    return b"local" in reply and has_opcode(reply, OPCODE_RESULT)
