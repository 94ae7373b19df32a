"""A data directory of each format version opens, whole. scripts/make-format-fixture makes one."""

import json
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.manto_only

FIXTURES = sorted(path.parent for path in Path(__file__).parent.glob("formats/*/answers.json"))


def test_there_is_a_fixture_of_the_present_version(node):
    version = (node.data / "layout").read_text().split(",")[0].removeprefix("manto data format ")
    assert version in [fixture.name for fixture in FIXTURES]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.name)
def test_a_stored_directory_reads_back(new_node, fixture):
    node = new_node(start=False, shards=2)
    shutil.unpack_archive(fixture / "data.tar.xz", node.data.parent)
    answers = json.loads((fixture / "answers.json").read_text())
    session = node.start().connect(schema_metadata_enabled=False)

    def check():
        assert {query: [row[0] for row in session.execute(query)] for query in answers} == answers

    check()
    node.admin("verify")
    node.compact()
    check()
    update = "UPDATE ks.cells SET v = 'again' WHERE k = 0 AND c = 0 AND d = 1 IF v = 'by Paxos'"
    assert session.execute(update).was_applied
    session.execute("UPDATE ks.counters SET n = n + 1 WHERE k = 0")
    assert session.execute("SELECT n FROM ks.counters WHERE k = 0").one().n == 4
