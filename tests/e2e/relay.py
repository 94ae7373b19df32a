"""A TCP relay before one node's CQL port, which can spoil what passes through it."""

import socket
import threading
from contextlib import suppress

from harness import CQL_PORT, reserve_address

EXECUTE, BATCH = 0x0A, 0x0D


def read_message(stream):
    """One envelope of protocol v4; empty at the end."""
    header = stream.read(9)
    return header and header + stream.read(int.from_bytes(header[5:]))


class Relay:
    """`on_request(number)` sees each EXECUTE and BATCH, and may return True to cut the connection
    before its answer. `swaps` are pairs of equal length, replaced in both directions.
    """

    def __init__(self, target, on_request=lambda number: False, swaps=()):
        self.address, self._claim = reserve_address()
        self.target = target
        self.on_request = on_request
        self.swaps = swaps
        self.executed = 0
        self._lock = threading.Lock()
        self._listener = socket.create_server((self.address, CQL_PORT))
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._claim.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection((self.target, CQL_PORT))
                for ends in ((client, server, True), (server, client, False)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _cuts(self, message):
        if message[4] not in (EXECUTE, BATCH):
            return False
        with self._lock:
            self.executed += 1
            return self.on_request(self.executed)

    def _pass_on(self, source, sink, has_requests):
        with suppress(OSError), source.makefile("rb") as stream:
            while message := read_message(stream):
                for old, new in self.swaps:
                    message = message.replace(old, new)
                cuts = has_requests and self._cuts(message)
                if cuts:
                    source.shutdown(socket.SHUT_RDWR)
                sink.sendall(message)
                if cuts:
                    return  # The server's side stays open, so the request takes effect.
            sink.shutdown(socket.SHUT_RDWR)
