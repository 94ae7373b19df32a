"""Creating many tables on three Manto nodes, each applied on all before the next is sent."""

import time
from argparse import Namespace

from benchmark.cluster import NODES, running_cluster
from benchmark.markdown import print_table
from benchmark.servers import create_keyspace

TABLES = 1000


def report(options: Namespace) -> None:
    tables = [f"CREATE TABLE many.t{i} (k int PRIMARY KEY, v text)" for i in range(TABLES)]
    with running_cluster("manto", options) as cluster:
        start = time.monotonic()
        cluster.nodes[0].cql([create_keyspace("many", NODES), *tables])
        figures = [f"{time.monotonic() - start:.1f}", f"{cluster.cpu_seconds():.1f}"]
    print_table([f"On {NODES} nodes", "Seconds", "CPU seconds"], [[f"{TABLES:,} tables", *figures]])
