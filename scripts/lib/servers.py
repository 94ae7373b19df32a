"""Running Manto or Cassandra on an empty directory, to measure it."""

import os
import re
import socket
import struct
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MANTO = str(ROOT / "build/release/manto")
CQL_PORT = 9042
HTTP_PORT = 8181
PATIENCE_SECONDS = 900


def pinned(*cores: int) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores))]


def cpu_seconds_in(stat: str) -> float:
    """User and system time, from the text of a process's or thread's `stat` file."""
    fields = stat.rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def request(opcode: int, body: bytes, stream: int = 0) -> bytes:
    return struct.pack(">BBhBi", 4, 0, stream, opcode, len(body)) + body


STARTUP = request(1, b"\0\1\0\x0bCQL_VERSION\0\x053.0.0")


def number_after(label: str, text: str) -> int:
    return int(re.findall(rf"^{label}\s+(\d+)", text, re.MULTILINE)[0])


def answers_a_query(address: str) -> bool:
    text = b"SELECT key FROM system.local"
    query = struct.pack(">i", len(text)) + text + b"\0\1\0"
    with socket.socket() as connection:
        if connection.connect_ex((address, CQL_PORT)) != 0:
            return False
        for message in (STARTUP, request(7, query)):
            connection.sendall(message)
            reply = connection.recv(4096)
    return b"local" in reply and reply[4] == 8


@dataclass
class Server:
    address: str
    pid: int
    directory: Path
    admin_tool: str
    seconds_to_first_answer: float

    def cpu_seconds(self) -> float:
        return cpu_seconds_in(Path(f"/proc/{self.pid}/stat").read_text())

    def compiler_cpu_seconds(self) -> dict[str, float]:
        """By thread id, for the JVM's just-in-time compilers."""
        seconds = {}
        for thread in Path(f"/proc/{self.pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):  # Threads come and go.
                if " CompilerThre" in (stat := (thread / "stat").read_text()):
                    seconds[thread.name] = cpu_seconds_in(stat)
        return seconds

    def favour_compilers(self) -> None:
        """Among hundreds of busy threads on one core, a JVM's compilers would starve."""
        for thread in self.compiler_cpu_seconds():
            try:
                os.setpriority(os.PRIO_PROCESS, int(thread), -18)
            except PermissionError:
                raise SystemExit("warming Cassandra up needs root or CAP_SYS_NICE") from None

    def resident_bytes(self) -> int:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE")

    def take_peak_resident_bytes(self) -> int:
        """The most since the last call, as the kernel records it."""
        peak = number_after("VmHWM:", Path(f"/proc/{self.pid}/status").read_text())
        Path(f"/proc/{self.pid}/clear_refs").write_text("5")
        return peak * 1024

    def disk_read_bytes(self) -> int:
        return number_after("read_bytes:", Path(f"/proc/{self.pid}/io").read_text())

    def directory_bytes(self) -> int:
        return int(subprocess.check_output(["du", "-sB1", self.directory]).split()[0])

    def metric(self, name: str) -> int:
        """One of Manto's counters."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.address}:{HTTP_PORT}/metrics") as response:
            return number_after(f"manto_{name}(?:_total)?", response.read().decode())

    def flush(self) -> None:
        command = [self.admin_tool, "-h", self.address, "flush"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def settle(self) -> None:
        """Wait until compaction, and whatever else the last load left to do, is over."""
        for _ in range(PATIENCE_SECONDS):
            before = self.cpu_seconds()
            time.sleep(1)
            if self.cpu_seconds() - before < 0.1:
                return
        raise SystemExit("the server never became idle")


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
        raise SystemExit(f"{address} already has a CQL server; choose another with --address")
    with (
        nullcontext(str(directory))
        if directory
        else tempfile.TemporaryDirectory(prefix="benchmark-", dir=ROOT / "build")
    ) as place:
        if name == "manto":
            admin_tool = MANTO
            command = [MANTO, "serve", "--data", "data", "--listen", address, *options]
            command += ["--seeds", seeds[0]] if address in seeds[1:] else []
        else:
            admin_tool = str(ROOT / "scripts/nodetool")
            command = [str(ROOT / "scripts/cassandra"), "data", address]
            command += [",".join(seeds)] if seeds else []
        log_path = ROOT / f"build/benchmark-{name}-{address}.log"
        with log_path.open("w") as log:
            start = time.monotonic()
            process = subprocess.Popen([*prefix, *command], cwd=place, stdout=log, stderr=log)
        try:
            while not answers_a_query(address):
                waited = time.monotonic() - start
                if process.poll() is not None or waited > PATIENCE_SECONDS:
                    raise SystemExit(f"{name} did not start; see {log_path}")
                time.sleep(max(0.0005, waited / 100))
            waited = time.monotonic() - start
            server = Server(address, process.pid, Path(place), admin_tool, waited)
            server.favour_compilers()
            yield server
        finally:
            process.kill()
            process.wait()
