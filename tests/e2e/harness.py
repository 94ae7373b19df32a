"""Starting Manto nodes and connecting to them."""

import os
import random
import re
import signal
import socket
import subprocess
import time
import uuid
from pathlib import Path

from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile

ROOT = Path(__file__).parents[2]
BINARY = Path(os.environ.get("MANTO_BINARY", ROOT / "build/asan/manto")).absolute()
CQL_PORT = 9042
HTTP_PORT = 8181
# Nothing is timed: this only ends a wait for what will never come.
PATIENCE_SECONDS = 120
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")


def unique_name(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def wait_for(condition, what):
    """Return the first true value of condition()."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def manto(*arguments, check=True, stdin=""):
    """Run the binary to its end. A sanitizer report always fails, an exit code if `check`."""
    command = [BINARY, *map(str, arguments)]
    result = subprocess.run(
        command, input=stdin, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    assert not check or result.returncode == 0, f"{command}:\n{result.stdout}{result.stderr}"
    return result


def connect(*addresses, **options):
    """A driver session; `options` go to Cluster. End it with session.cluster.shutdown()."""
    patient = {
        "execution_profiles": {
            EXEC_PROFILE_DEFAULT: ExecutionProfile(request_timeout=PATIENCE_SECONDS)
        },
        "connect_timeout": PATIENCE_SECONDS,
        "control_connection_timeout": PATIENCE_SECONDS,
        "protocol_version": 5,
    }
    return Cluster(list(addresses), **(patient | options)).connect()


def reserve_address():
    """A loopback address that no other test run has, and the socket that holds the claim."""
    claim = socket.socket(socket.AF_UNIX)
    for number in random.SystemRandom().sample(range(1 << 16), 1000):
        address = f"127.77.{number >> 8}.{number % 254 + 1}"
        try:
            claim.bind(f"\0manto-test-{address}")
        except OSError:
            continue
        return address, claim
    raise AssertionError("no loopback address is free")


class Node:
    """One `manto serve`. `options` and `environment` may change between starts."""

    def __init__(self, directory, *options, shards=2, memory="512M", environment=None):
        self.address, self._claim = reserve_address()
        self.data = Path(directory) / "data"
        self.log_path = Path(directory) / "manto.log"
        self.options = [str(option) for option in options]
        self.environment = environment or {}
        self.shards = shards
        self.memory = memory
        self.process = None
        self._sessions = []

    def serve_arguments(self):
        place = ["--data", str(self.data), "--listen", self.address]
        size = ["--shards", str(self.shards), "--memory", self.memory]
        return ["serve", *place, *size, *self.options]

    def start(self, wait=True):
        assert self.process is None, "the node is running"
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [BINARY, *self.serve_arguments()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={"UBSAN_OPTIONS": "print_stacktrace=1"} | os.environ | self.environment,
            )
        if wait:
            self.wait_until_ready()
        return self

    def wait_until_ready(self):
        wait_for(self._is_listening, f"{self.address} to listen")

    def _is_listening(self):
        self.check()
        with socket.socket() as probe:
            return probe.connect_ex((self.address, CQL_PORT)) == 0

    def log(self):
        return self.log_path.read_text(errors="replace")

    def check(self):
        """Fail if the node has died or a sanitizer has spoken."""
        log = self.log()
        report = SANITIZER_REPORT.search(log)
        assert not report, log[max(0, report.start() - 2000) :][:10000]
        if self.process is not None:
            status = self.process.poll()
            assert status is None, f"the node exited with {status}:\n{log[-6000:]}"

    def _end(self, signal_number, expected_status):
        process, self.process = self.process, None
        process.send_signal(signal_number)
        try:
            status = process.wait(PATIENCE_SECONDS)
        finally:
            process.kill()
            self._disconnect()
        self.check()
        assert status == expected_status, f"the node exited with {status}:\n{self.log()[-6000:]}"

    def stop(self):
        """SIGTERM; the node must exit cleanly. Sessions from connect() end."""
        self._disconnect()
        self._end(signal.SIGTERM, 0)

    def kill(self):
        """SIGKILL. Sessions from connect() end."""
        self._end(signal.SIGKILL, -signal.SIGKILL)

    def restart(self):
        self.stop()
        return self.start()

    def close(self):
        with self._claim:
            if self.process is not None:
                self.stop()

    def connect(self, **options):
        """A driver session that ends when the node stops."""
        self._sessions.append(connect(self.address, **options))
        return self._sessions[-1]

    def _disconnect(self):
        while self._sessions:
            self._sessions.pop().cluster.shutdown()

    def admin(self, *arguments, check=True):
        """Run one of nodetool's verbs."""
        return manto("-h", self.address, *arguments, check=check)

    def flush(self, *keyspace_and_tables):
        self.admin("flush", *keyspace_and_tables)

    def compact(self, *keyspace_and_tables):
        self.admin("compact", *keyspace_and_tables)
