"""Record an account's event in the nearest data centre, and list its events from both.

usage: events.py ADDRESS ACCOUNT [EVENT]
"""

import sys

from cassandra import ConsistencyLevel
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile


def record_and_list(address: str, account: str, event: str | None = None) -> None:
    # The driver takes the first node's data centre as its own. LOCAL_QUORUM never waits for the
    # other one, which gets each write at once, or as a hint when it is back.
    profile = ExecutionProfile(consistency_level=ConsistencyLevel.LOCAL_QUORUM)
    cluster = Cluster([address], execution_profiles={EXEC_PROFILE_DEFAULT: profile})
    session = cluster.connect()
    # A schema change needs a majority of both data centres together, so ask only if it is new.
    keyspace = cluster.metadata.keyspaces.get("journal")
    if keyspace is None or "events" not in keyspace.tables:
        session.execute(
            "CREATE KEYSPACE IF NOT EXISTS journal WITH replication = "
            "{'class': 'NetworkTopologyStrategy', 'us-east': 3, 'us-west': 2}"
        )
        session.execute(
            "CREATE TABLE IF NOT EXISTS journal.events "
            "(account text, id timeuuid, origin text, what text, PRIMARY KEY (account, id))"
        )
    if event is not None:
        here = session.execute("SELECT data_center FROM system.local").one().data_center
        session.execute(
            "INSERT INTO journal.events (account, id, origin, what) VALUES (%s, now(), %s, %s)",
            [account, here, event],
        )
    select = "SELECT origin, what FROM journal.events WHERE account = %s"
    for row in session.execute(select, [account]):
        print(f"{row.origin}: {row.what}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    record_and_list(*sys.argv[1:])
