"""Loading servers with `manto bench`."""

import json
import subprocess
from argparse import Namespace
from collections.abc import Sequence

from benchmark.machine import MANTO, PATIENCE_SECONDS, Failure, pinned
from benchmark.processes import Meter, settle
from benchmark.runs import Run, logged
from benchmark.servers import Server

ONE_AT_A_TIME = ("--connections", 1, "--depth", 1)
VALUE_BYTES = 200
IDLE_SECONDS = 0.5


class Generator:
    """Each run takes `arguments`, and then its own, which override them."""

    def __init__(self, servers: Sequence[Server], cores: Sequence[int], *arguments: object) -> None:
        self.servers = servers
        self.cores = cores
        self.arguments = ["--timeout", PATIENCE_SECONDS, *arguments]

    def attempt(self, workload: str, *arguments: object, until_idle: bool = False) -> Run:
        """Empty if it could not begin. `until_idle` charges it the work that it leaves behind."""
        hosts = ",".join(server.address for server in self.servers)
        command = [*pinned(*self.cores), MANTO, "bench", "--json", "--host", hosts]
        command += map(str, (*self.arguments, *arguments, workload))
        meter = Meter(self.servers)
        output = subprocess.run(command, stdout=subprocess.PIPE).stdout
        if not output:
            return {}
        if until_idle:
            settle(self.servers, IDLE_SECONDS)
        return logged(json.loads(output) | meter.read())

    def run(self, workload: str, *arguments: object, until_idle: bool = False) -> Run:
        """It must begin, but may have errors."""
        run = self.attempt(workload, *arguments, until_idle=until_idle)
        if not run:
            raise Failure(f"manto bench {workload} could not begin")
        return run

    def complete(self, workload: str, *arguments: object, until_idle: bool = False) -> Run:
        """Every request must succeed."""
        run = self.run(workload, *arguments, until_idle=until_idle)
        if run["errors"]:
            raise Failure(f"manto bench {workload} had errors")
        return run


def usual_arguments(options: Namespace) -> list[object]:
    names = ("rows", "connections", "depth", "protocol", "duration")
    return [word for name in names for word in (f"--{name}", getattr(options, name))]


def generator_for(server: Server, options: Namespace, *arguments: object) -> Generator:
    """On a core of its own."""
    return Generator([server], [options.load_core], *usual_arguments(options), *arguments)
