"""The programs in examples/cluster, on the cluster that their page starts."""

import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from cassandra import ConsistencyLevel as Level

from harness import PATIENCE_SECONDS, ROOT, wait_for
from members import PATIENT, restore, running_cluster, settle

pytestmark = pytest.mark.manto_only


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    options = [["--dc", dc, *PATIENT] for dc in ["us-east"] * 3 + ["us-west"] * 2]
    with running_cluster(tmp_path_factory, options) as members:
        yield members


def command(example, member, *arguments):
    return [sys.executable, ROOT / f"examples/cluster/{example}.py", member.address, *arguments]


def output(*arguments):
    return subprocess.check_output(command(*arguments), text=True, timeout=PATIENCE_SECONDS)


@contextmanager
def candidate(member, name):
    arguments = command("leader_lease", member, name)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        watchdog = threading.Timer(PATIENCE_SECONDS, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def test_the_lease_is_renewed_and_passes_on_when_its_holder_dies(members):
    def lease():
        select = "SELECT holder, writetime(holder) FROM election.leases WHERE role = 'leader'"
        return members[2].run(Level.SERIAL, select)

    with candidate(members[0], "alpha") as alpha:
        assert "alpha leads\n" in alpha.stdout
        with candidate(members[1], "beta") as beta:
            assert beta.stdout.readline() == "beta follows\n"
            ((_, taken),) = lease()
            assert wait_for(lambda: [h for h, at in lease() if at > taken], "a renewal") == [
                "alpha"
            ]
            alpha.kill()
            assert beta.stdout.readline() == "beta leads\n"
            assert lease()[0][0] == "beta"


def test_page_hits_from_several_programs_add_up(members):
    with ThreadPoolExecutor() as pool:
        lines = list(pool.map(lambda m: output("page_hits", m, "/home", "300"), members[1:4]))
    totals = [int(re.fullmatch(r"300 counted, 0 in doubt; /home has (\d+)\n", s)[1]) for s in lines]
    assert max(totals) == 900
    assert members[0].run(Level.QUORUM, "SELECT total FROM site.hits") == [(900,)]


def test_events_reach_a_data_centre_that_was_down(members):
    east, west = members[0], members[3]
    expected = "us-west: opened\n"
    assert output("events", west, "shop", "opened") == expected
    wait_for(lambda: east.run(Level.ALL, "SELECT id FROM journal.events"), "the first event")
    for member in members[3:]:
        member.node.kill()
    settle(members)
    expected += "us-east: sold out\n"
    assert output("events", east, "shop", "sold out") == expected
    restore(members)
    wait_for(lambda: output("events", west, "shop") == expected, "the west to catch up")
