"""Count hits on a page from many clients at once. Run several copies: no increment is lost.

usage: page_hits.py ADDRESS PAGE HITS
"""

import sys

from cassandra import ConsistencyLevel
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile
from cassandra.concurrent import execute_concurrent_with_args
from cassandra.policies import FallthroughRetryPolicy


def count_hits(address: str, page: str, hits: int) -> None:
    # An increment that timed out may have counted, so sending it again could count it twice.
    profile = ExecutionProfile(
        consistency_level=ConsistencyLevel.QUORUM, retry_policy=FallthroughRetryPolicy()
    )
    session = Cluster([address], execution_profiles={EXEC_PROFILE_DEFAULT: profile}).connect()
    session.execute(
        "CREATE KEYSPACE IF NOT EXISTS site "
        "WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
    )
    session.execute("CREATE TABLE IF NOT EXISTS site.hits (page text PRIMARY KEY, total counter)")
    hit = session.prepare("UPDATE site.hits SET total = total + 1 WHERE page = ?")
    outcomes = execute_concurrent_with_args(
        session, hit, [[page]] * hits, concurrency=16, raise_on_first_error=False
    )
    counted = sum(outcome.success for outcome in outcomes)
    row = session.execute("SELECT total FROM site.hits WHERE page = %s", [page]).one()
    print(f"{counted} counted, {hits - counted} in doubt; {page} has {row.total if row else 0}")


if __name__ == "__main__":
    if len(sys.argv) != 4 or not sys.argv[3].isdigit():
        sys.exit(__doc__)
    count_hits(sys.argv[1], sys.argv[2], int(sys.argv[3]))
