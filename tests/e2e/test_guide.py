"""Every statement in the data modeling guide gives what the guide shows after it."""

import re

from harness import ROOT, manto

EXAMPLES = sorted((ROOT / "examples").glob("*.cql"))
STEP = re.compile(r"```cql\n([^`]*)```\n```(text|error)\n([^`]*)```")


def test_the_guide_runs_on_the_examples(host, cql, node):
    guide = (ROOT / "docs/data-modeling.md").read_text()
    steps = STEP.findall(guide)
    assert len(steps) == guide.count("```cql") > 0
    try:
        for script in EXAMPLES:
            manto("cql", "-h", host, "-f", script)
        for statements, kind, shown in steps:
            result = manto("cql", "-h", host, stdin=statements, check=kind == "text")
            if kind == "text":
                assert result.stdout.rstrip() == shown.rstrip(), statements
            else:
                assert result.returncode == 1 and shown.strip() in result.stderr, result.stderr
    finally:
        for script in EXAMPLES:
            cql.execute(f"DROP KEYSPACE IF EXISTS {script.stem}")
