"""Link known bugs into the simulator, one at a time, and see it catch each."""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIST = "tests/sim/planted_bugs.toml"
SIMULATOR = "tests/manto_sim"
SEEDS_AT_ONCE = 2 * (os.cpu_count() or 1)


@dataclass(frozen=True)
class Edit:
    path: str
    sound: str
    broken: str

    def fits(self) -> bool:
        source = ROOT / self.path
        return source.is_file() and source.read_text().count(self.sound) == 1


@dataclass(frozen=True)
class Bug:
    name: str
    scenario: str
    complaint: str
    edits: list[Edit]


def load_bugs() -> dict[str, Bug]:
    bugs = {}
    for name, fields in tomllib.loads((ROOT / LIST).read_text()).items():
        scenario, complaint = fields.pop("scenario"), fields.pop("complaint")
        others = fields.pop("also", [])
        bugs[name] = Bug(name, scenario, complaint, [Edit(**edit) for edit in [fields, *others]])
    return bugs


class Workshop:
    """Makes faulty simulators from the objects of a finished build, which stay as they are."""

    def __init__(self, build: Path) -> None:
        self.build = build
        self.scratch = build / "planted"
        edges = json.loads(self.ask_ninja("compdb"))
        self.commands: dict[str, str] = {edge["output"]: edge["command"] for edge in edges}
        self.inputs = {
            record.partition(":")[0]: {os.path.normpath(build / path) for path in record.split()}
            for record in self.ask_ninja("deps").split("\n\n")
            if record.startswith("CMakeFiles/manto_core.dir/")
        }

    def ask_ninja(self, tool: str) -> str:
        return subprocess.check_output(["ninja", "-t", tool], cwd=self.build, text=True)

    def compile(self, target: str) -> str:
        """One of the library's objects, with the scratch folder's sources in place of the sound."""
        words = shlex.split(self.commands[target])
        source = Path(words[words.index("-c") + 1])
        if source.is_relative_to(ROOT) and (self.scratch / source.relative_to(ROOT)).exists():
            source = self.scratch / source.relative_to(ROOT)
        output = str(self.scratch / target.replace("/", "-"))
        options = ["-iquote", str(self.scratch / "src"), "-o", output, "-c", str(source)]
        subprocess.run(words[: words.index("-MD")] + options, cwd=self.build, check=True)
        return output

    def plant(self, bug: Bug) -> Path:
        shutil.rmtree(self.scratch, ignore_errors=True)
        for edit in bug.edits:
            copy = self.scratch / edit.path
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text((ROOT / edit.path).read_text().replace(edit.sound, edit.broken))
        edited = {str(ROOT / edit.path) for edit in bug.edits}
        targets = [target for target, inputs in self.inputs.items() if inputs & edited]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(self.compile, targets))
        # The linker takes from the library only what these objects leave undefined.
        program = self.scratch / "manto_sim"
        outputs = shlex.join([*objects, "-s", "-o", str(program)])
        link = self.commands[SIMULATOR].replace(f"-o {SIMULATOR}", outputs)
        subprocess.run(link, shell=True, cwd=self.build, check=True)
        return program


def simulate(program: Path, bug: Bug, first: int, count: int) -> subprocess.CompletedProcess[str]:
    options = f"--first {first} --count {count} --jobs {os.cpu_count()}".split()
    return subprocess.run([str(program), bug.scenario, *options], capture_output=True, text=True)


def hunt(bug: Bug, faulty: Path, sound: Path, seeds: int) -> str | None:
    """The complaint of the first seed that fails as expected, and passes without the bug."""
    for first in range(1, seeds + 1, SEEDS_AT_ONCE):
        complaints = simulate(faulty, bug, first, SEEDS_AT_ONCE).stderr
        for found in re.finditer(rf"^seed (\d+) at \S+ (?:{bug.complaint}).*", complaints, re.M):
            if simulate(sound, bug, int(found[1]), 1).returncode == 0:
                return found[0]
    return None


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/plant-bugs", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default all")
    parser.add_argument("--seeds", type=int, default=3000, help="the most to try on a bug")
    parser.add_argument("--build", type=Path, default=ROOT / "build/fast", help="with manto_sim")
    parser.add_argument("--check", action="store_true", help="only see that each fits its file")
    arguments = parser.parse_args()
    known = load_bugs()
    if not set(arguments.names) <= known.keys():
        parser.error(f"the bugs are: {' '.join(known)}")
    bugs = [known[name] for name in arguments.names or known]
    misfits = [
        f"{LIST}: {bug.name}: {edit.path} must hold this exactly once: {edit.sound}"
        for bug in bugs
        for edit in bug.edits
        if not edit.fits()
    ]
    if misfits:
        sys.exit("\n".join(misfits))
    if arguments.check:
        return 0

    workshop = Workshop(arguments.build.resolve())
    missed = 0
    for bug in bugs:
        complaint = hunt(bug, workshop.plant(bug), workshop.build / SIMULATOR, arguments.seeds)
        missed += complaint is None
        print(f"{bug.name}: {f'caught by {complaint}' if complaint else 'NOT CAUGHT'}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
