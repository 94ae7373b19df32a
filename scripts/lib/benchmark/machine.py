"""Where things are on this machine, and how to install what is missing."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
MANTO = os.path.abspath(os.environ.get("MANTO_BINARY") or BUILD / "release/manto")
PATIENCE_SECONDS = 900


class Failure(Exception):
    """A measurement that cannot be finished. Those that do not depend on it go on."""


FAILURES = (Failure, subprocess.CalledProcessError, OSError)


def shell(script: str) -> str:
    """Run `script` with the functions of common.sh, and give its output."""
    command = ["bash", "-c", f'source "$0"; {script}', str(ROOT / "scripts/lib/common.sh")]
    return subprocess.check_output(command, text=True).strip()


def install(*packages: str) -> None:
    shell(f"install_packages {' '.join(packages)}")


def pinned(*cores: int) -> list[str]:
    """What to put before a command."""
    return ["taskset", "--cpu-list", ",".join(map(str, cores))]


@contextmanager
def scratch_directory() -> Iterator[Path]:
    BUILD.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="benchmark-", dir=BUILD) as place:
        yield Path(place)
