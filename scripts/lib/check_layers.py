"""Check that each folder of the source tree includes only from itself and the layers below."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. Folders that share a level do not see each other.
LEVELS = [
    {"base"},
    {"runtime"},
    {"types"},
    {"schema"},
    {"row"},
    {"storage"},
    {"consensus"},
    {"cluster"},
    {"replica"},
    {"coordinator"},
    {"cql"},
    {"query"},
    {"native", "http"},
    {"cli"},
]
LEVEL_OF = {layer: level for level, layers in enumerate(LEVELS) for layer in layers}
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"(?P<quoted>[^"]+)"|<(?P<angled>[^>]+)>)')


def include_fault(layer: str, header: str) -> str | None:
    parts = header.split("/")
    if parts[0] not in LEVEL_OF or ".." in parts:
        return f'"{header}" is not a path from the root of the sources'
    if parts[0] != layer and LEVEL_OF[parts[0]] >= LEVEL_OF[layer]:
        return f'{layer}/ may not include "{header}", which is not below it'
    return None


def faults(sources: Path) -> Iterator[str]:
    for path in sorted(sources.rglob("*.[chS]")):
        layer = path.relative_to(sources).parts[0]
        if layer not in LEVEL_OF:
            yield f"{path}: {layer} is not a layer"
            continue
        for number, line in enumerate(path.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            if match is None:
                continue
            header = match["quoted"] or match["angled"]
            is_ours = match["quoted"] or (sources / header).exists()
            if is_ours and (fault := include_fault(layer, header)):
                yield f"{path}:{number}: {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or 0)
