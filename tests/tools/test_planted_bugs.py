"""Each planted bug still has its place in the sources."""

import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUGS = tomllib.loads((ROOT / "tests/sim/planted_bugs.toml").read_text())


@pytest.mark.parametrize("name", BUGS)
def test_the_text_to_break_occurs_once(name):
    bug = BUGS[name]
    assert (ROOT / bug["path"]).read_text().count(bug["sound"]) == 1
