"""The layer check accepts what the design allows and names what it forbids."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "scripts/lib/check_layers.py"


def check(sources, name, text):
    for path, content in (("query/plan.h", ""), (name, text)):
        (sources / path).parent.mkdir(parents=True, exist_ok=True)
        (sources / path).write_text(content)
    return subprocess.run([sys.executable, CHECK, sources], capture_output=True, text=True)


def test_own_and_lower_layers_pass(tmp_path):
    text = '#include <stdio.h>\n#include "base/arena.h"\n#include "storage/cache/cache.h"\n'
    result = check(tmp_path, "storage/log/log.c", text)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("storage/a.c", '\n#include "query/plan.h"', 'a.c:2: storage/ may not include "query/'),
        ("storage/a.h", "#include <query/plan.h>", 'a.h:1: storage/ may not include "query/'),
        ("http/a.c", '#include "native/frame.h"', "http/ may not include"),
        ("row/a.c", '#include "row/../query/plan.h"', "is not a path from the root"),
        ("row/a.c", '#include "a.h"', "is not a path from the root"),
        ("extras/a.c", "", "extras is not a layer"),
    ],
)
def test_faults_are_named(tmp_path, name, text, complaint):
    result = check(tmp_path, name, text)
    assert result.returncode == 1
    assert complaint in result.stderr
