"""Plant known bugs in a copy of the sources, one at a time, and see the simulator catch each."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / "build/planted"
SIMULATOR = COPY / "build/fast/tests/manto_sim"
SOUND_SIMULATOR = COPY / "sound_sim"
SEEDS_MAX = 3000
SEEDS_AT_ONCE = 4


@dataclass(frozen=True)
class Bug:
    name: str
    scenario: str
    complaint: str
    path: str
    sound: str
    broken: str


def load_bugs() -> list[Bug]:
    listed = tomllib.loads((ROOT / "tests/sim/planted_bugs.toml").read_text())
    return [Bug(name, **fields) for name, fields in listed.items()]


def copy_sources() -> None:
    shutil.rmtree(COPY, ignore_errors=True)
    for folder in ("src", "tests"):
        shutil.copytree(ROOT / folder, COPY / folder)
    for name in ("CMakeLists.txt", "CMakePresets.json"):
        shutil.copy(ROOT / name, COPY)
    subprocess.run(["cmake", "--preset", "fast"], cwd=COPY, stdout=subprocess.DEVNULL, check=True)


def build() -> None:
    built = subprocess.run(
        ["ninja", "-C", COPY / "build/fast", "manto_sim"],
        env=os.environ | {"CCACHE_BASEDIR": str(COPY)},
        capture_output=True,
        text=True,
    )
    if built.returncode != 0:
        sys.exit(built.stdout)


def simulate(program: Path, bug: Bug, first: int, count: int) -> subprocess.CompletedProcess[str]:
    options = f"--first {first} --count {count} --jobs {os.cpu_count()}".split()
    return subprocess.run([str(program), bug.scenario, *options], capture_output=True, text=True)


def hunt(bug: Bug) -> str | None:
    """The complaint of the first seed that fails as expected, and passes without the bug."""
    for first in range(1, SEEDS_MAX, SEEDS_AT_ONCE):
        complaints = simulate(SIMULATOR, bug, first, SEEDS_AT_ONCE).stderr
        for found in re.finditer(rf"^seed (\d+) at \S+ (?:{bug.complaint}).*", complaints, re.M):
            if simulate(SOUND_SIMULATOR, bug, int(found[1]), 1).returncode == 0:
                return found[0]
    return None


def plant_and_hunt(bug: Bug) -> str | None:
    source = COPY / bug.path
    text = source.read_text()
    if text.count(bug.sound) != 1:
        sys.exit(f"{bug.name}: {bug.path} does not hold this exactly once: {bug.sound}")
    source.write_text(text.replace(bug.sound, bug.broken))
    build()
    source.write_text(text)
    return hunt(bug)


def main(names: list[str]) -> int:
    bugs = {bug.name: bug for bug in load_bugs()}
    if not set(names) <= bugs.keys():
        sys.exit(f"the bugs are: {' '.join(bugs)}")
    copy_sources()
    build()
    shutil.copy(SIMULATOR, SOUND_SIMULATOR)
    missed = 0
    for name in names or bugs:
        complaint = plant_and_hunt(bugs[name])
        missed += complaint is None
        print(f"{name}: {f'caught by {complaint}' if complaint else 'NOT CAUGHT'}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
