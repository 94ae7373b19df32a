"""Elect one leader among any number of candidates, by a lease that expires unless it is renewed.

usage: leader_lease.py ADDRESS NAME
"""

import sys
import time

from cassandra import ConsistencyLevel, DriverException
from cassandra.cluster import Cluster, NoHostAvailable
from cassandra.protocol import ErrorMessage

LEASE_SECONDS = 4
HEARTBEAT_SECONDS = 0.5
# A TTL counts whole seconds, and the nodes' clocks may differ by up to a second more.
SAFE_SECONDS = LEASE_SECONDS - 2


def campaign(address: str, name: str) -> None:
    session = Cluster([address]).connect()
    session.execute(
        "CREATE KEYSPACE IF NOT EXISTS election "
        "WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
    )
    session.execute(
        "CREATE TABLE IF NOT EXISTS election.leases (role text PRIMARY KEY, holder text)"
    )
    # One statement takes a free lease or renews our own. An expired holder reads as null.
    claim = session.prepare(
        f"UPDATE election.leases USING TTL {LEASE_SECONDS} SET holder = :name "
        "WHERE role = 'leader' IF holder IN (null, :name)"
    )
    claim.consistency_level = ConsistencyLevel.QUORUM

    leads_until, shown = 0.0, None
    while True:
        sent = time.monotonic()
        try:
            outcome = session.execute(claim, {"name": name}, timeout=SAFE_SECONDS / 2)
            leads_until = sent + SAFE_SECONDS if outcome.was_applied else 0.0
        except (DriverException, ErrorMessage, NoHostAvailable) as error:
            # The claim may or may not have applied. Only the last sure one counts.
            print(f"no answer: {error}", file=sys.stderr)
        # A leader checks this before each piece of its work.
        role = "leads" if time.monotonic() < leads_until else "follows"
        if role != shown:
            print(name, role, flush=True)
            shown = role
        time.sleep(HEARTBEAT_SECONDS)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    campaign(*sys.argv[1:])
