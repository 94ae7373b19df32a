"""Compare the instructions that prepared requests take in user space with the recorded figures.

The counts repeat on any machine: the server's clocks stand while it is counted, and the client
sends a fixed window of requests at once and awaits all their replies.
"""

import argparse
import json
import os
import re
import signal
import socket
import struct
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from random import Random

from benchmark.machine import PATIENCE_SECONDS
from benchmark.markdown import print_table
from benchmark.servers import Server, create_keyspace, running
from benchmark.wire import CQL_PORT, STARTUP, query, request

TOLERANCE = 0.1
ROWS = 8192
WINDOW = 64
VALUE_BYTES = 200

OPCODE_ERROR, OPCODE_PREPARE, OPCODE_EXECUTE = 0, 9, 10
LEVEL_ONE = b"\0\1"
WITH_VALUES, SKIP_METADATA, WITH_TIMESTAMP = 0x01, 0x02, 0x20
VOID = b"\0\0\0\1"

# The body of an EXECUTE, and how its reply must end.
Exchange = tuple[bytes, bytes]


def sized(data: bytes) -> bytes:
    return struct.pack(">i", len(data)) + data


def execution(statement: bytes, *values: bytes) -> bytes:
    flags = struct.pack(">BH", WITH_VALUES | SKIP_METADATA | WITH_TIMESTAMP, len(values))
    timestamp = struct.pack(">q", time.time_ns() // 1000)
    return statement + LEVEL_ONE + flags + b"".join(map(sized, values)) + timestamp


class Client:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.input = connection.makefile("rb")
        self.call(STARTUP)

    def receive(self) -> tuple[int, bytes]:
        stream, opcode, length = struct.unpack(">xxhBi", self.input.read(9))
        body = self.input.read(length)
        if opcode == OPCODE_ERROR:
            raise SystemExit(f"a request failed: {body[6:]!r}")
        return stream, body

    def call(self, message: bytes) -> bytes:
        self.connection.sendall(message)
        return self.receive()[1]

    def prepare(self, text: str) -> bytes:
        """The statement's id, with its length."""
        body = self.call(request(OPCODE_PREPARE, sized(text.encode())))
        return body[4 : 6 + int.from_bytes(body[4:6])]

    def execute(self, exchanges: Sequence[Exchange]) -> None:
        for first in range(0, len(exchanges), WINDOW):
            window = exchanges[first : first + WINDOW]
            messages = (request(OPCODE_EXECUTE, body, at) for at, (body, _) in enumerate(window))
            self.connection.sendall(b"".join(messages))
            for stream, body in (self.receive() for _ in window):
                if not body.endswith(window[stream][1]):
                    raise SystemExit(f"a request got the wrong answer: {body!r}")


def press_stopwatch(server: Server) -> int:
    """Stop or start the server's clocks. Returns the instructions run since the last press."""
    number = len(list(server.directory.glob("counts.*"))) + 1
    dump = server.directory / f"counts.{number}"
    os.kill(server.pid, signal.SIGUSR1)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.05)
        if dump.exists() and (total := re.search(rb"\ntotals: (\d+)\n", dump.read_bytes())):
            return int(total[1])
    raise SystemExit("callgrind wrote no counts")


def count_each(server: Server, client: Client, exchanges: Sequence[Exchange]) -> int:
    press_stopwatch(server)
    client.execute(exchanges)
    return press_stopwatch(server) // len(exchanges)


def count_paths(server: Server, client: Client) -> dict[str, int]:
    client.call(query(create_keyspace("gate").encode()))
    client.call(query(b"CREATE TABLE gate.kv (k bigint PRIMARY KEY, v blob)"))
    insert = client.prepare("INSERT INTO gate.kv (k, v) VALUES (?, ?)")
    select = client.prepare("SELECT v FROM gate.kv WHERE k = ?")
    rows = {key.to_bytes(8): Random(key).randbytes(VALUE_BYTES) for key in range(WINDOW + ROWS)}
    writes = [(execution(insert, key, value), VOID) for key, value in rows.items()]
    reads = [(execution(select, key), value) for key, value in rows.items()]

    count_each(server, client, writes[:WINDOW])  # The first requests set up fibers and buffers.
    counts = {"write": count_each(server, client, writes[WINDOW:])}
    counts["read of a memtable"] = count_each(server, client, reads[WINDOW:])
    server.flush()
    count_each(server, client, reads)  # Fills the cache.
    counts["read of a cached SSTable"] = count_each(server, client, reads[WINDOW:])
    return counts


def measure(stopwatch: Path) -> dict[str, int]:
    address = f"127.78.{os.getpid() >> 7 & 255}.{os.getpid() % 128 + 1}"
    callgrind = ["env", f"LD_PRELOAD={stopwatch.absolute()}", "valgrind", "--tool=callgrind"]
    callgrind += ["--dump-before=stopwatch_press", "--callgrind-out-file=counts", "--vgdb=no"]
    # Containers forbid io_uring, and the counts must be the same in one.
    options = ["--shards=1", "--memory=2G", "--disk-io=threads"]
    with (
        running("manto", address, callgrind, options) as server,
        socket.create_connection((address, CQL_PORT), PATIENCE_SECONDS) as connection,
    ):
        return count_paths(server, Client(connection))


def judge(counts: dict[str, int], recorded: dict[str, int]) -> None:
    changes = {path: count / recorded[path] - 1 for path, count in counts.items()}
    rows = ([p, f"{counts[p]:,}", f"{recorded[p]:,}", f"{c:+.1%}"] for p, c in changes.items())
    print_table(["A prepared", "Instructions", "Recorded", "Change"], rows)
    # A figure left too high would let the next change spend the gain unnoticed.
    if moved := [f"{path} ({c:+.1%})" for path, c in changes.items() if abs(c) > TOLERANCE]:
        sys.exit(
            f"Over {TOLERANCE:.0%} from the recorded instructions: {', '.join(moved)}.\n"
            "If that is meant, run scripts/test-instructions --record and commit the figures."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stopwatch", type=Path, help="tests/instructions/stopwatch.c, built")
    parser.add_argument("figures", type=Path)
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    counts = measure(options.stopwatch)
    if options.record:
        options.figures.write_text(json.dumps(counts, indent=2) + "\n")
    judge(counts, json.loads(options.figures.read_text()))


if __name__ == "__main__":
    main()
