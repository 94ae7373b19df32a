"""Manto's answers, from new nodes that are flushed, compacted, stopped and killed on the way."""

import random
import tempfile
import time
from contextlib import ExitStack, closing

from harness import Node, wait_for

from .player import Player, create_schema
from .protocol import Connection

STRETCHES = 10
# Without hints, a node that was away stays behind until reads mend it.
OPTIONS = ["--hinted-handoff-enabled", "false", "--auto-repair", "false"]
for kind in ("read", "range", "write", "counter-write"):
    OPTIONS += [f"--{kind}-request-timeout", "60s"]


def _all_see(nodes, count):
    def sees(node):
        time.sleep(0.2)
        return sum(line.startswith("UN") for line in node.admin("status").stdout.splitlines())

    for node in nodes:
        wait_for(lambda node=node: sees(node) == count, f"{node.address} to see {count} nodes up")


def _start(stack, rng, count):
    nodes = []
    for _ in range(count):
        directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="manto-differential-"))
        seeds = ["--seeds", nodes[0].address] if nodes else []
        tokens = ["--num-tokens", rng.choice((1, 2, 4))]
        nodes.append(Node(directory, *OPTIONS, *seeds, *tokens, shards=rng.choice((1, 2))))
        stack.callback(nodes[-1].close)
        nodes[-1].start()
    if count > 1:
        _all_see(nodes, count)
    return nodes


def _revive(nodes):
    for node in nodes:
        if node.process is None:
            node.start()
            _all_see(nodes, len(nodes))


def _disturb(rng, nodes, keyspace):
    """Of several nodes, one may be left down until the next call."""
    _revive(nodes)
    for node in nodes:
        if rng.random() < 0.6:
            node.flush(keyspace)
        if rng.random() < 0.2:
            node.compact(keyspace)
    if rng.random() < 0.35:
        node = rng.choice(nodes)
        rng.choice((node.stop, node.kill))()
        if len(nodes) == 1:
            node.start()
        else:
            _all_see([other for other in nodes if other is not node], len(nodes) - 1)


def actual_answers(workload, expected, node_count):
    rng = random.Random(workload.seed)
    player = Player(workload.histories, expected)
    length = max(len(history.statements) for history in workload.histories)
    with ExitStack() as stack:
        nodes = _start(stack, rng, node_count)
        with closing(Connection(nodes[0].address)) as connection:
            create_schema(connection, workload, workload.histories, node_count)
        for until in [*sorted(rng.randrange(length) for _ in range(STRETCHES - 1)), length]:
            # TRUNCATE needs every node.
            for history, answers in zip(workload.histories, player.answers, strict=True):
                if any(
                    each.verb == "TRUNCATE" for each in history.statements[len(answers) : until]
                ):
                    _revive(nodes)
            coordinator = rng.choice([node for node in nodes if node.process])
            try:
                with closing(Connection(coordinator.address)) as connection:
                    player.play(connection, until)
            except OSError as error:
                for lane, index, *_ in player.under_way:
                    error.add_note(f"under way: {workload.histories[lane].statements[index]}")
                raise
            if until < length:
                _disturb(rng, nodes, workload.keyspace)
    return player.answers
