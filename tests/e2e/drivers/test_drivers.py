"""Apache's Java, Go and Node drivers, which scripts/test-drivers builds a program for.

Each program is given one node's address. It prints what it finds, a line for each of these:
  node ADDRESS DATACENTER RACK TOKENS   for each node that it discovered
  replicas KEY ADDRESS...               where its own token map puts a key, if it tells
  paged ROWS SUM PAGES                  after writing 1,000 rows and reading them 64 to a page
  waiting                               once it has prepared a SELECT *; the test alters the table
  added VALUE                           once it has heard of the new column, and read it
"""

import os
import subprocess
import threading
from pathlib import Path

import pytest
from cassandra import ConsistencyLevel as Level

from harness import HTTP_PORT, PATIENCE_SECONDS, ROOT
from members import PATIENT, create_keyspace, running_cluster

BUILT = ROOT / "build/drivers"
COMMANDS = {
    "java": ["java", "-cp", f"{BUILT}:{BUILT}/jars/*", "Check"],
    "go": [BUILT / "check"],
    "node": ["node", Path(__file__).parent / "node/check.js"],
}


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    options = [["--dc=east", f"--rack=r{i // 2}", *PATIENT] for i in range(3)]
    with running_cluster(tmp_path_factory, options, (2, 1, 3)) as members:
        yield members


@pytest.mark.parametrize("driver", COMMANDS)
@pytest.mark.parametrize("factors", [2, {"east": 2}], ids=["simple", "topology"])
def test_a_driver_finds_the_ring_pages_and_follows_a_schema_change(members, driver, factors):
    first, _, last = members
    last.session.execute("DROP KEYSPACE IF EXISTS shop")
    create_keyspace(last, "shop", factors)
    last.session.execute("CREATE TABLE shop.items (k int PRIMARY KEY, v int)")
    lines = []
    with subprocess.Popen(
        [*COMMANDS[driver], first.address],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"NODE_PATH": str(BUILT / "node_modules")},
    ) as process:
        watchdog = threading.Timer(PATIENCE_SECONDS, process.kill)
        watchdog.start()
        for line in process.stdout:
            lines.append(line.split())
            if line == "waiting\n":
                last.session.execute("ALTER TABLE shop.items ADD colour text")
                last.run(Level.ALL, "UPDATE shop.items SET colour = 'teal' WHERE k = 7")
        watchdog.cancel()
    assert process.returncode == 0

    def told(kind):
        return sorted(line[1:] for line in lines if line[0] == kind)

    assert told("node") == sorted(
        [member.address, "east", f"r{i // 2}", "16"] for i, member in enumerate(members)
    )
    assert len(told("replicas")) == (0 if driver == "go" else 100)
    for key, *addresses in told("replicas"):
        assert set(addresses) == last.replicas("shop.items", key)
    ((rows, total, pages),) = told("paged")
    assert (int(rows), int(total)) == (1000, sum(3 * key for key in range(1000)))
    assert int(pages) >= 16
    assert told("added") == [["teal"]]


def test_the_typescript_client_of_the_data_api(members):
    script = Path(__file__).parent / "node/data_api.js"
    result = subprocess.run(
        ["node", script, f"http://{members[0].address}:{HTTP_PORT}"],
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        env=os.environ | {"NODE_PATH": str(BUILT / "node_modules")},
    )
    assert (result.returncode, result.stdout.split()) == (0, ["collections", "tables"]), (
        result.stderr
    )
