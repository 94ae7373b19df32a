"""Manto's cached point read and Redis's GET, by turns on one core, with the same shape of load."""

import csv
import random
import re
import subprocess
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchmark.generator import VALUE_BYTES, generator_for
from benchmark.machine import Failure, install, pinned, scratch_directory
from benchmark.markdown import median_and_range, median_share, number, print_table
from benchmark.processes import Meter, Process
from benchmark.runs import Run, client_share, cpu_microseconds, logged, median, server_share
from benchmark.servers import on_one_core
from benchmark.summary import Outcome

START_SECONDS_MAX = 10


@dataclass
class Redis(Process):
    address: str

    def call(self, *arguments: str, piped: bytes = b"") -> str:
        command = ["redis-cli", "-h", self.address, *arguments]
        return subprocess.run(command, input=piped, capture_output=True).stdout.decode()

    def info(self, name: str) -> int | None:
        found = re.search(rf"^{name}:(\d+)", self.call("INFO"), re.MULTILINE)
        return int(found[1]) if found else None

    def load(self, rows: int) -> None:
        """With the keys that redis-benchmark asks for."""
        form = b"*3\r\n$3\r\nSET\r\n$16\r\nkey:%012d\r\n$%d\r\n%b\r\n"
        sets = (form % (key, VALUE_BYTES, random.randbytes(VALUE_BYTES)) for key in range(rows))
        self.call("--pipe", piped=b"".join(sets))
        if self.call("DBSIZE").strip() != str(rows):
            raise Failure("Redis did not take every key")

    def get(self, options: Namespace, requests: int) -> Run:
        command = [
            *pinned(options.load_core), "redis-benchmark", "-h", self.address, "--csv", "-t", "get",
            "-r", options.rows, "-c", options.connections, "-P", options.depth, "-n", requests,
        ]  # fmt: skip
        meter = Meter([self])
        output = subprocess.check_output(list(map(str, command)), text=True)
        run = meter.read()
        (figures,) = csv.DictReader(output.splitlines())
        rate = float(figures["rps"])
        if self.info("keyspace_misses") != 0:
            raise Failure("Redis lacked a key")
        run |= {"requests": requests, "seconds": requests / rate, "requests_per_second": rate}
        return logged(run | {"p99_ms": float(figures["p99_latency_ms"])})


@contextmanager
def running_redis(options: Namespace) -> Iterator[Redis]:
    """It keeps nothing on disk."""
    # Debian's redis-server package holds this link and a service, which it would start.
    install("redis-tools")
    with scratch_directory() as place:
        (program := place / "redis-server").symlink_to("/usr/bin/redis-check-rdb")
        settings = ["--bind", options.address, "--save", ""]
        command = [*pinned(options.server_core), str(program), *settings]
        with subprocess.Popen(command, cwd=place, stdout=subprocess.DEVNULL) as process:
            try:
                redis = Redis(process.pid, options.address)
                deadline = time.monotonic() + START_SECONDS_MAX
                while redis.info("process_id") != process.pid:
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise Failure(f"Redis did not start on {options.address}")
                    time.sleep(0.1)
                yield redis
            finally:
                process.kill()


def describe(runs: list[Run]) -> list[str]:
    return [
        *median_and_range(runs, "requests_per_second"),
        *(number(median(runs, figure)) for figure in ("p99_ms", cpu_microseconds)),
        *(median_share(runs, figure) for figure in (server_share, client_share)),
    ]


def compare(options: Namespace) -> list[Outcome]:
    ours, theirs = [], []
    with running_redis(options) as redis, on_one_core("manto", options) as server:
        redis.load(options.rows)
        generator = generator_for(server, options)
        generator.complete("load")
        server.finish_writing()
        generator.complete("verify")
        requests = int(redis.get(options, options.rows)["requests_per_second"] * options.duration)
        for _ in range(options.repeats):
            ours.append(generator.complete("read"))
            theirs.append(redis.get(options, requests))
    print(
        f"{options.rows:,} values of {VALUE_BYTES} bytes, {options.connections} connections "
        f"{options.depth} deep. Medians of {options.repeats} runs of about {options.duration:g} s."
        " A server that is not busy was held back by its client.\n"
    )
    columns = ["Per second", "Range", "p99 ms", "Server CPU, µs each", "Server CPU", "Client CPU"]
    print_table(["Server", *columns], [["Manto", *describe(ours)], ["Redis", *describe(theirs)]])
    manto, peer = (median(runs, "requests_per_second") for runs in (ours, theirs))
    return [Outcome("Cached point read, requests a second", "Redis", manto, peer, "1×")]
