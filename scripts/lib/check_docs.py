"""Check that the links of the docs lead somewhere, and that the sources which they name exist."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE_FOLDERS = ("src", "tests", "scripts", "examples", "packaging")
SOURCE_SUFFIXES = (".c", ".h", ".py", ".sh", ".toml")
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
LINK = re.compile(r"\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)")
CODE = re.compile(r"`([^`]+)`")
PATH = re.compile(r"[\w.-]+(/[\w.-]+)*/?")
PLACEHOLDER = re.compile(r"\b[A-Z]+\b")
FUNCTION_IN_FILE = re.compile(r"`([\w/]+\.[ch])`: `(\w+)`")


def prose(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = HEADING.findall(prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def link_faults(page: Path) -> Iterator[str]:
    for name, anchor in LINK.findall(prose(page)):
        target = page.parent / name if name else page
        if not target.exists():
            yield f"a link leads to {name}, which does not exist"
        elif anchor and anchor not in anchors(target):
            yield f"a link leads to #{anchor}, which is no heading of {target.name}"


class Sources:
    """Docs may leave out the folders that a path begins with."""

    def __init__(self, root: Path) -> None:
        folders = [root / name for name in SOURCE_FOLDERS]
        self.paths = [*folders, *(path for folder in folders for path in folder.rglob("*"))]
        self.first_parts = {*SOURCE_FOLDERS, *(layer.name for layer in (root / "src").iterdir())}

    def is_meant_by(self, word: str) -> bool:
        if not PATH.fullmatch(word) or PLACEHOLDER.search(word):
            return False
        first, slash, _ = word.partition("/")
        return word.endswith(SOURCE_SUFFIXES) or (bool(slash) and first in self.first_parts)

    def named(self, word: str) -> list[Path]:
        return [path for path in self.paths if str(path).endswith("/" + word.rstrip("/"))]


def source_faults(page: Path, sources: Sources) -> Iterator[str]:
    text = prose(page)
    for code in CODE.findall(text):
        word = code.split(" ")[0]
        if sources.is_meant_by(word) and not sources.named(word):
            yield f"{word} does not exist"
    for name, function in FUNCTION_IN_FILE.findall(text):
        definition = re.compile(rf"^{function}\(", re.MULTILINE)
        if not any(definition.search(path.read_text()) for path in sources.named(name)):
            yield f"{name} does not define {function}"


def faults(root: Path) -> Iterator[str]:
    sources = Sources(root)
    for page in (root / "README.md", *root.glob("docs/*.md"), *root.glob("examples/**/*.md")):
        for fault in (*link_faults(page), *source_faults(page, sources)):
            yield f"{page.relative_to(root)}: {fault}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]).resolve())) or 0)
