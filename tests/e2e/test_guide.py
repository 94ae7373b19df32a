"""The pages for application developers give what they show.

A `cql` or `python` block is run, and an `sh` block if its output follows. The output is the
`text` block right after it; an `error` block has a part of the message instead.
"""

import os
import re
import subprocess
from contextlib import redirect_stdout
from io import StringIO

import pytest

from harness import BINARY, PATIENCE_SECONDS, ROOT, manto

EXAMPLES = sorted((ROOT / "examples").glob("*.cql"))
STEP = re.compile(r"```(cql|python|sh)\n([^`]*)```(?:\n```(text|error)\n([^`]*)```)?")


def run_cql(statements, host, is_refused):
    result = manto("cql", "-h", host, stdin=statements, check=not is_refused)
    assert result.returncode == is_refused
    return result.stderr if is_refused else result.stdout


def run_python(program):
    with redirect_stdout(StringIO()) as output:
        exec(program, {})
    return output.getvalue()


def run_shell(commands, host, directory):
    return subprocess.check_output(
        ["sh", "-ec", f'manto() {{ "$BINARY" -h {host} "$@"; }}\n{commands}'],
        cwd=directory,
        env=os.environ | {"BINARY": str(BINARY), "no_proxy": "*"},
        text=True,
        timeout=PATIENCE_SECONDS,
    )


def follow(page, host, directory):
    text = re.sub(r"localhost|127\.0\.0\.1", host, (ROOT / f"docs/{page}.md").read_text())
    steps = [step for step in STEP.findall(text) if step[0] != "sh" or step[2]]
    assert len(steps) >= text.count("```text") + text.count("```error") > 0
    for language, code, kind, shown in steps:
        if language == "cql":
            output = run_cql(code, host, kind == "error")
        else:
            output = run_python(code) if language == "python" else run_shell(code, host, directory)
        if kind == "error":
            assert " ".join(shown.split()) in output
        else:
            assert output.rstrip() == shown.rstrip(), code


def test_the_guide_runs_on_the_examples(cql, node, tmp_path):
    try:
        for script in EXAMPLES:
            manto("cql", "-h", node.address, "-f", script)
        follow("data-modeling", node.address, tmp_path)
    finally:
        for script in EXAMPLES:
            cql.execute(f"DROP KEYSPACE IF EXISTS {script.stem}")


@pytest.mark.parametrize(
    ("page", "its_keyspace"),
    [
        ("cql", None),
        ("indexes", "forum"),
        ("vectors", "gallery"),
        ("views", "accounts"),
        ("data-api", "library"),
        ("data-api-tables", "arcade"),
        ("import", "shop"),
    ],
)
def test_a_page_runs_from_nothing(cql, node, tmp_path, page, its_keyspace):
    follow(page, node.address, tmp_path)
    if its_keyspace:
        cql.execute(f"DROP KEYSPACE {its_keyspace}")
