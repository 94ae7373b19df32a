"""Running Manto or Cassandra on an empty directory, to measure it."""

import os
import subprocess
import time
import urllib.request
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path

from benchmark.machine import (
    BUILD,
    MANTO,
    PATIENCE_SECONDS,
    ROOT,
    Failure,
    pinned,
    scratch_directory,
)
from benchmark.processes import Process, number_after, settle
from benchmark.wire import answers_a_query

HTTP_PORT = 8181


@dataclass
class Server(Process):
    name: str
    address: str
    directory: Path
    log: Path
    seconds_to_first_answer: float

    def admin(self, *arguments: str) -> str:
        """A verb of nodetool's."""
        tool = MANTO if self.name == "manto" else str(ROOT / "scripts/nodetool")
        return subprocess.check_output([tool, "-h", self.address, *arguments], text=True)

    def cql(self, statements: Iterable[str], consistency: str = "ONE") -> str:
        """Gives a line of JSON for each row."""
        script = "".join(f"{statement};\n" for statement in statements)
        command = [MANTO, "cql", "-h", self.address, "--json", "--consistency", consistency]
        done = subprocess.run(command, input=script, text=True, capture_output=True)
        if done.returncode != 0:
            raise Failure(done.stderr[-1000:])
        return done.stdout

    def metric(self, name: str) -> int:
        """One of Manto's counters."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.address}:{HTTP_PORT}/metrics") as response:
            return number_after(f"manto_{name}(?:_total)?", response.read().decode())

    def directory_bytes(self) -> int:
        return int(subprocess.check_output(["du", "-sB1", self.directory]).split()[0])

    def sstable_files(self) -> dict[str, os.stat_result]:
        """Indexes and filters included. Of Cassandra's, only those of the keyspace `bench`."""
        pattern = "data/shard-*/*.sst" if self.name == "manto" else "data/data/bench/*/*-*"
        files = {}
        for path in self.directory.glob(pattern):
            with suppress(FileNotFoundError):
                files[str(path)] = path.stat()
        return files

    def flush(self) -> None:
        self.admin("flush")

    def settle(self) -> None:
        # A compaction that waits for the disk looks idle.
        while self.name == "manto" and self.metric("compaction_backlog_runs") > 0:
            time.sleep(0.2)
        settle([self], 1)

    def finish_writing(self) -> None:
        self.flush()
        self.settle()


def create_keyspace(name: str, replicas: int = 1) -> str:
    replication = {"class": "SimpleStrategy", "replication_factor": replicas}
    return f"CREATE KEYSPACE IF NOT EXISTS {name} WITH replication = {replication}"


def address_after(first: str, steps: int) -> str:
    return str(ip_address(first) + steps)


def sized(memory: str, shards: int = 1) -> list[str]:
    """Options for Manto."""
    return ["--shards", str(shards), "--memory", memory]


@contextmanager
def running(
    name: str,
    address: str,
    prefix: Sequence[str] = (),
    options: Sequence[str] = (),
    seeds: Sequence[str] = (),
    directory: Path | None = None,
) -> Iterator[Server]:
    """Run "manto" or "cassandra" under the command `prefix`, with its data under build/.

    `options` are for Manto. The first of `seeds` founds the cluster. A `directory` outlives it.
    """
    if answers_a_query(address):
        raise Failure(f"{address} already has a CQL server; choose another with --address")
    if name == "manto":
        command = [MANTO, "serve", "--data", "data", "--listen", address, *options]
        command += ["--seeds", seeds[0]] if seeds and address != seeds[0] else []
    else:
        command = [str(ROOT / "scripts/cassandra"), "data", address]
        command += [",".join(seeds)] if seeds else []
    with nullcontext(directory) if directory else scratch_directory() as place:
        log = BUILD / f"benchmark-{name}-{address}.log"
        with log.open("w") as output:
            start = time.monotonic()
            process = subprocess.Popen([*prefix, *command], cwd=place, stdout=output, stderr=output)
        try:
            while not answers_a_query(address):
                waited = time.monotonic() - start
                if process.poll() is not None or waited > PATIENCE_SECONDS:
                    raise Failure(f"{name} did not start; see {log}")
                time.sleep(max(0.0005, waited / 100))
            server = Server(process.pid, name, address, place, log, time.monotonic() - start)
            server.favour_compilers(True)
            yield server
        finally:
            process.kill()
            process.wait()


def on_one_core(
    name: str,
    options: Namespace,
    memory: str | None = None,
    environment: Sequence[str] = (),
    directory: Path | None = None,
) -> AbstractContextManager[Server]:
    """`memory` is for Manto, in place of --memory, and `environment` for scripts/cassandra."""
    prefix = ["env", *environment, *pinned(options.server_core)]
    return running(name, options.address, prefix, sized(memory or options.memory), (), directory)


def within_the_limit(
    name: str, options: Namespace, directory: Path | None = None
) -> AbstractContextManager[Server]:
    """On one core, with --limit-mib as Manto's --memory or Cassandra's heap."""
    size = f"{options.limit_mib}M"
    return on_one_core(name, options, size, [f"HEAP={size}"], directory)
