"""A burst of requests that each need megabytes does not take the node past its memory."""

import random
import re
from contextlib import closing
from pathlib import Path

import pytest

import wire

pytestmark = pytest.mark.manto_only

MEMORY_MIB = 128
ROWS = 500


def peak_mib(node):
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) / 1024


@pytest.mark.parametrize("where", ["", "WHERE k = 1"])
def test_large_reads_take_turns(new_node, where):
    # AddressSanitizer would otherwise hold on to what is freed.
    node = new_node(memory=f"{MEMORY_MIB}M", environment={"ASAN_OPTIONS": "quarantine_size_mb=1"})
    value = random.Random(1).randbytes(2000)
    with closing(wire.Connection(node.address, 4).start()) as connection:
        for text in (
            "CREATE KEYSPACE ks WITH replication = "
            "{'class': 'SimpleStrategy', 'replication_factor': 1}",
            "CREATE TABLE ks.t (k int, c int, v blob, PRIMARY KEY (k, c))",
            f"UPDATE ks.t SET v = 0x{value.hex()} WHERE k = 1 AND c IN {tuple(range(ROWS))}",
        ):
            connection.query(text).body(wire.RESULT)
        node.flush("ks")
        before = peak_mib(node)

        select = wire.sized(f"SELECT v FROM ks.t {where}") + connection.parameters()
        streams = range(100)
        connection.socket.sendall(
            b"".join(connection.envelope(wire.QUERY, select, stream) for stream in streams)
        )
        answered = 0
        for _ in streams:
            response = connection.receive()
            if response.opcode == wire.ERROR:
                response.error(wire.OVERLOADED)
            else:
                assert response.rows()[1] == [[value]] * ROWS
                answered += 1
    assert answered > 0
    assert peak_mib(node) - before < MEMORY_MIB
