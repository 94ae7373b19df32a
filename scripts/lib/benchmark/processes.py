"""What the kernel records of a running server: its CPU time, memory and disk traffic."""

import os
import re
import resource
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmark.machine import PATIENCE_SECONDS, Failure

IDLE_CPU_SHARE = 0.15
FAVOURED_NICENESS = -18


def number_after(label: str, text: str) -> int:
    return int(re.findall(rf"^{label}\s+(\d+)", text, re.MULTILINE)[0])


def cpu_seconds_in(stat: str) -> float:
    """User and system time, from the text of a process's or thread's `stat` file."""
    fields = stat.rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@dataclass
class Process:
    pid: int

    def cpu_seconds(self) -> float:
        return cpu_seconds_in(Path(f"/proc/{self.pid}/stat").read_text())

    def compiler_cpu_seconds(self) -> dict[int, float]:
        """By thread id, for the JVM's just-in-time compilers."""
        seconds = {}
        for thread in Path(f"/proc/{self.pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):  # Threads come and go.
                if " CompilerThre" in (stat := (thread / "stat").read_text()):
                    seconds[int(thread.name)] = cpu_seconds_in(stat)
        return seconds

    def favour_compilers(self, is_favoured: bool) -> None:
        """Among hundreds of busy threads on one core, a JVM's compilers would starve."""
        usual = os.getpriority(os.PRIO_PROCESS, self.pid)
        for thread in self.compiler_cpu_seconds():
            try:
                os.setpriority(os.PRIO_PROCESS, thread, FAVOURED_NICENESS if is_favoured else usual)
            except PermissionError:
                raise Failure("warming Cassandra up needs root or CAP_SYS_NICE") from None

    def resident_bytes(self) -> int:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE")

    def take_peak_resident_mib(self) -> float:
        """The most since the last call."""
        peak_kib = number_after("VmHWM:", Path(f"/proc/{self.pid}/status").read_text())
        Path(f"/proc/{self.pid}/clear_refs").write_text("5")
        return peak_kib / 1024

    def disk_read_bytes(self) -> int:
        return number_after("read_bytes:", Path(f"/proc/{self.pid}/io").read_text())

    def disk_written_bytes(self) -> int:
        return number_after("write_bytes:", Path(f"/proc/{self.pid}/io").read_text())


def total_cpu_seconds(servers: Sequence[Process]) -> float:
    return sum(server.cpu_seconds() for server in servers)


def settle(servers: Sequence[Process], idle_seconds: float) -> None:
    """Wait until compaction, and whatever else the last load left to do, is over."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        before = total_cpu_seconds(servers)
        time.sleep(idle_seconds)
        if total_cpu_seconds(servers) - before < IDLE_CPU_SHARE * idle_seconds:
            return
    raise Failure("the servers never became idle")


class Meter:
    """CPU time from now on: of some servers, and of the clients that this script runs to an end."""

    def __init__(self, servers: Sequence[Process]) -> None:
        self.servers = servers
        self.before = self.totals()

    def totals(self) -> dict[str, float]:
        clients = resource.getrusage(resource.RUSAGE_CHILDREN)
        compilers = (sum(server.compiler_cpu_seconds().values()) for server in self.servers)
        return {
            "server_cpu_seconds": total_cpu_seconds(self.servers),
            "compiler_cpu_seconds": sum(compilers),
            "client_cpu_seconds": clients.ru_utime + clients.ru_stime,
        }

    def read(self) -> dict[str, float]:
        """The servers' time includes their compilers'."""
        return {key: round(now - self.before[key], 3) for key, now in self.totals().items()}
