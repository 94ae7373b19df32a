"""Growing and shrinking a cluster that is in use."""

from cassandra import ConsistencyLevel as Level
from ledger import Ledger

from harness import wait_for
from members import PATIENT

# Slow enough that many requests meet each change.
OPTIONS = ("--stream-throughput=2MiB", "--memtable-space=4MiB", *PATIENT)


def start_nodes(new_node, seed, shards_of_each):
    nodes = [
        new_node("--seeds", seed.address, *OPTIONS, shards=shards, start=False).start(wait=False)
        for shards in shards_of_each
    ]
    for node in nodes:
        node.wait_until_ready()
    return nodes


def test_three_nodes_grow_to_six_and_shrink_to_three(new_node):
    founder = new_node(*OPTIONS)
    old = [founder, *start_nodes(new_node, founder, (1, 3))]
    with Ledger(old, {"datacenter1": 3}) as ledger:
        ledger.fill(rows=1000, size=4000)
        with ledger.traffic(writers=4):
            new = start_nodes(new_node, founder, (3, 2, 1))
            ledger.check(new[0], Level.QUORUM)
            ledger.lean_on(new[0])
            for node in old:
                node.admin("decommission")
                node.stop()
                ledger.go_on(50)
    print(f"{len(ledger.rows)} rows and {ledger.increments} increments and claims, no failure")
    for absent, reader in zip(new, new[1:] + new[:1], strict=True):
        absent.stop()
        ledger.check(reader, Level.QUORUM)
        absent.start()


def test_a_fourth_node_joins_while_one_of_three_is_down(new_node):
    founder = new_node(*OPTIONS)
    second, down = start_nodes(new_node, founder, (1, 3))
    with Ledger([founder, second], {"datacenter1": 3}, only_those=True) as ledger:
        ledger.fill(rows=1000, size=4000)
        down.kill()
        wait_for(lambda: "DN" in founder.admin("status").stdout, "the failure to be noticed")
        with ledger.traffic(writers=4):
            (fourth,) = start_nodes(new_node, founder, (2,))
            ledger.go_on(50)
    print(f"{len(ledger.rows)} rows and {ledger.increments} increments and claims, no failure")
    ledger.check(fourth, Level.QUORUM)
    # At ONE it answers for its own ranges alone, and nothing repairs on the way.
    ledger.check(down.start(), Level.ONE)
