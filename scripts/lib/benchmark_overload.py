"""Ten times more requests than a server can take, clients that never read, 10,000 connections."""

import argparse
import os
import resource
import signal
import socket
import struct
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from benchmark_memory import Run, finish_writing, generate, limited_server, peak_columns, succeeded

from markdown import print_table
from servers import CQL_PORT, STARTUP, Server, request

EXCESS = 10
DEADLINE_SECONDS = 2  # The Java driver's default timeout.
THROTTLE_PERIOD_SECONDS = 0.04
THROTTLE_SHARE = 0.05
DEAF_CLIENTS = 1000
DEAF_REQUESTS = 1000
DEAF_QUERY = b"SELECT * FROM bench.kv LIMIT 100"
CONNECTIONS = 10_000
USUAL = ["--connections", 8, "--depth", 32]
WIDE = ["--connections", 64, "--depth", 32]
FLOOD = ["--connections", 64, "--depth", 16384, "--deadline", DEADLINE_SECONDS]


@contextmanager
def throttled(server: Server) -> Iterator[None]:
    """Let the server run for only a part of the time, so that one core can overload it."""
    done = threading.Event()

    def stop_and_go() -> None:
        while not done.wait(THROTTLE_PERIOD_SECONDS * THROTTLE_SHARE):
            os.kill(server.pid, signal.SIGSTOP)
            time.sleep(THROTTLE_PERIOD_SECONDS * (1 - THROTTLE_SHARE))
            os.kill(server.pid, signal.SIGCONT)

    thread = threading.Thread(target=stop_and_go)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def silent_clients(server: Server, count: int, requests: bytes = b"") -> Iterator[None]:
    """Connections that send as much of `requests` as fits, and read none of the answers."""
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.socket()) for _ in range(count)]
        for client in clients:
            # Or the kernel would take gigabytes of answers off the server's hands.
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect((server.address, CQL_PORT))
            client.sendall(STARTUP)
            if client.recv(4096)[4:5] != b"\2":
                raise SystemExit(f"the server did not take {count:,} connections")
        for client in clients:
            with suppress(BlockingIOError, ConnectionError):
                client.send(requests, socket.MSG_DONTWAIT)
        yield


class Trial:
    def __init__(self, name: str, server: Server, options: argparse.Namespace) -> None:
        self.name = name
        self.server = server
        self.options = options
        self.rows: list[list[str]] = []

    def run(self, workload: str, *arguments: object, warm_up: float = 1) -> Run:
        timing = ["--duration", self.options.overload_duration, "--warm-up", warm_up]
        size = ["--rows", self.options.rows]
        return generate(self.server, self.options, workload, *size, *timing, *arguments)

    def record(self, label: str, run: Run, peak: Run) -> None:
        cells = ["Failed"] + [""] * 6
        if run and peak.get("requests"):
            rate = run["requests_per_second"]
            cells = [f"{rate:,.0f}", f"{rate / peak['requests_per_second']:.0%}"]
            cells += [f"{run['p99_ms']:,.0f}"]
            cells += [f"{run[k] / run['seconds']:,.0f}" for k in ("overloaded", "late", "unsent")]
            cells += [f"{run['errors']:,}"]
        memory = peak_columns(self.server, self.options)[0]
        self.rows.append([label, self.name.capitalize(), *cells, memory])
        print(self.rows[-1], file=sys.stderr)

    def flood(self, workload: str) -> None:
        with throttled(self.server):
            runs = [self.run(workload, *shape) for shape in (USUAL, WIDE)]
            peak = max(runs, key=lambda run: run.get("requests_per_second", 0))
            self.record(f"Throttled {workload}s: peak", peak, peak)
            rate = max(int(EXCESS * peak.get("requests_per_second", 0)), 1)
            flooded = self.run(workload, *FLOOD, "--rate", rate, warm_up=8)
            self.record(f"{EXCESS}× that offered", flooded, peak)
            shape = USUAL if peak is runs[0] else WIDE
            self.record("Afterwards", self.run(workload, *shape), peak)

    def crowd(self) -> None:
        peak = self.run("read", *USUAL)
        self.record("Reads: peak", peak, peak)
        body = struct.pack(">i", len(DEAF_QUERY)) + DEAF_QUERY + b"\0\1\0"
        queries = b"".join(request(7, body, stream) for stream in range(DEAF_REQUESTS))
        with silent_clients(self.server, DEAF_CLIENTS, queries):
            run = self.run("read", *USUAL, warm_up=0)
            self.record(f"As {DEAF_CLIENTS:,} clients stop reading", run, peak)
            self.record("While they stay", self.run("read", *USUAL), peak)
        with silent_clients(self.server, CONNECTIONS):
            self.record(f"Beside {CONNECTIONS:,} idle connections", self.run("read", *USUAL), peak)
        busy = self.run("read", "--connections", CONNECTIONS, "--depth", 32, warm_up=5)
        self.record(f"On {CONNECTIONS:,} connections, 32 deep", busy, peak)
        self.record("Afterwards", self.run("read", *USUAL), peak)


def measure_overload(options: argparse.Namespace) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    rows = []
    for name in options.servers:
        with limited_server(name, options) as server:
            if not succeeded(generate(server, options, "load", "--rows", options.rows)):
                raise SystemExit(f"{name} could not be loaded")
            if name == "cassandra":
                warm_up = ["--rows", options.rows, "--duration", options.warm_up]
                generate(server, options, "mixed", *warm_up)
            finish_writing(name, server)
            generate(server, options, "verify", "--rows", options.rows)
            trial = Trial(name, server, options)
            for kind in options.overloads:
                if kind == "crowd":
                    trial.crowd()
                else:
                    trial.flood(kind)
            rows += trial.rows
    print(
        f"{options.rows:,} rows, a limit of {options.limit_mib:,} MiB, runs of "
        f"{options.overload_duration:g} s. A throttled server runs for about {THROTTLE_SHARE:.0%} "
        f"of the time. An answer is useful within {DEADLINE_SECONDS} s of when its request was "
        "due. Rates are for each second.\n"
    )
    columns = ["Useful", "Of peak", "p99 ms", "Overloaded", "Late", "Unsent", "Errors in all"]
    print_table(["Load", "Server", *columns, "Peak resident MiB"], rows)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the overload part").add_argument
    kinds = ["read", "crowd", "write"]
    add("--overloads", nargs="+", choices=kinds, default=kinds, help="in this order")
    add("--overload-duration", type=float, default=8, help="seconds of each run")
