"""Ten times more requests than a server can take, clients that never read, 10,000 connections."""

import os
import resource
import signal
import socket
import threading
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from benchmark.generator import generator_for
from benchmark.machine import Failure
from benchmark.markdown import print_table
from benchmark.runs import Run, note
from benchmark.servers import Server, within_the_limit
from benchmark.wire import CQL_PORT, OPCODE_READY, STARTUP, has_opcode, query

EXCESS = 10
DEADLINE_SECONDS = 2  # The Java driver's default timeout.
SILENCE_SECONDS_MAX = 60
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
            if not has_opcode(client.recv(4096), OPCODE_READY):
                raise Failure(f"the server did not take {count:,} connections")
        for client in clients:
            with suppress(BlockingIOError, ConnectionError):
                client.send(requests, socket.MSG_DONTWAIT)
        yield


class Trial:
    def __init__(self, server: Server, options: Namespace) -> None:
        self.server = server
        self.options = options
        self.rows: list[list[str]] = []

    def run(self, workload: str, *arguments: object, warm_up: float = 1) -> Run:
        timing = ["--duration", self.options.overload_duration, "--warm-up", warm_up]
        generator = generator_for(self.server, self.options, "--timeout", SILENCE_SECONDS_MAX)
        return generator.attempt(workload, *timing, *arguments)

    def record(self, label: str, run: Run, peak: Run) -> None:
        cells = ["Failed"] + [""] * 6
        if run and peak.get("requests"):
            rate = run["requests_per_second"]
            cells = [f"{rate:,.0f}", f"{rate / peak['requests_per_second']:.0%}"]
            cells += [f"{run['p99_ms']:,.0f}"]
            cells += [f"{run[k] / run['seconds']:,.0f}" for k in ("overloaded", "late", "unsent")]
            cells += [f"{run['errors']:,}"]
        memory = f"{self.server.take_peak_resident_mib():,.0f}"
        self.rows.append([label, self.server.name.capitalize(), *cells, memory])
        note(self.rows[-1])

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
        queries = b"".join(query(DEAF_QUERY, stream) for stream in range(DEAF_REQUESTS))
        with silent_clients(self.server, DEAF_CLIENTS, queries):
            run = self.run("read", *USUAL, warm_up=0)
            self.record(f"As {DEAF_CLIENTS:,} clients stop reading", run, peak)
            self.record("While they stay", self.run("read", *USUAL), peak)
        with silent_clients(self.server, CONNECTIONS):
            self.record(f"Beside {CONNECTIONS:,} idle connections", self.run("read", *USUAL), peak)
        busy = self.run("read", "--connections", CONNECTIONS, "--depth", 32, warm_up=5)
        self.record(f"On {CONNECTIONS:,} connections, 32 deep", busy, peak)
        self.record("Afterwards", self.run("read", *USUAL), peak)


def compare(options: Namespace) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    rows = []
    for name in options.servers:
        with within_the_limit(name, options) as server:
            generator = generator_for(server, options)
            generator.complete("load")
            if name == "cassandra":
                generator.attempt("mixed", "--duration", options.warm_up)
            server.finish_writing()
            generator.attempt("verify")
            trial = Trial(server, options)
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


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the overload part").add_argument
    kinds = ["read", "crowd", "write"]
    add("--overloads", nargs="+", choices=kinds, default=kinds, help="in this order")
    add("--overload-duration", type=float, default=8, help="seconds of each run")
