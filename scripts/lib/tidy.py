"""Run clang-tidy on every C file in parallel, passing over those that passed as they are now.

usage: tidy.py CACHE_DIRECTORY [FILE...], from the root of the checkout.
"""

import functools
import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-14"
INCLUDE_ROOTS = [Path("src"), Path("tests")]
FLAGS = ["-std=gnu17", "-D_GNU_SOURCE", '-DMANTO_VERSION="0"', *(f"-I{r}" for r in INCLUDE_ROOTS)]
INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)


@functools.cache
def included_by(path: Path) -> list[Path]:
    names = INCLUDE.findall(path.read_text())
    candidates = (root / name for name in names for root in [path.parent, *INCLUDE_ROOTS])
    return [candidate for candidate in candidates if candidate.exists()]


def fingerprint(source: Path, settings: bytes) -> str:
    """A digest of the settings, the file and every header of ours that it reaches."""
    reached = [source]
    for path in reached:
        reached.extend(header for header in included_by(path) if header not in reached)
    digest = hashlib.sha256(settings)
    for path in reached:
        digest.update(bytes(path) + b"\0" + path.read_bytes() + b"\0")
    return digest.hexdigest()


def passes(source: Path, cache: Path, settings: bytes) -> bool:
    stamp = cache / fingerprint(source, settings)
    if stamp.exists():
        return True
    command = [TIDY, "--quiet", str(source), "--", *FLAGS]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def main(cache: Path, sources: list[Path]) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"])
    settings = version + Path(".clang-tidy").read_bytes() + " ".join(FLAGS).encode()
    sources = sources or sorted(path for root in INCLUDE_ROOTS for path in root.rglob("*.c"))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: passes(source, cache, settings), sources))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]]))
