"""Porcupine judges transactions that run through kills, pauses and cut links."""

import json
import random
import subprocess
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from itertools import count

import pytest
from cassandra import ConsistencyLevel as Level
from cassandra import Unavailable
from cassandra.policies import ConstantReconnectionPolicy
from cassandra.query import SimpleStatement

from harness import ROOT, connect
from members import create_keyspace, only_through, paused, restore, running_cluster, settle
from network import cut
from traffic import IN_DOUBT, traffic

CLIENTS_PER_NODE = 3
# The checker's work grows fast with a history's unanswered writes, so the clients move on.
OPERATIONS_PER_KEY = 150
HASTY = ["--write-request-timeout=500ms", "--cas-contention-timeout=1s"]


def judge(history):
    command = [ROOT / "build/linearizable"]
    return subprocess.check_output(command, input=json.dumps(history), text=True).strip()


class Registers:
    """Every write has a value of its own."""

    def __init__(self):
        self.histories = defaultdict(list)
        self.numbers = count(1)
        self.latest = defaultdict(int)
        self.errors = Counter()

    def step(self, session, chance):
        number = next(self.numbers)
        key = number // OPERATIONS_PER_KEY
        operation = {"Writes": chance.random() < 0.7, "Expected": self.latest[key], "New": number}
        if not operation["Writes"]:
            text, level = f"SELECT v FROM ks.t WHERE k = {key}", Level.SERIAL
        else:
            expected = operation["Expected"] or "null"
            text = f"UPDATE ks.t SET v = {number} WHERE k = {key} IF v = {expected}"
            level = chance.choice([Level.ANY, Level.ONE, Level.QUORUM])
        operation["Call"] = time.monotonic_ns()
        try:
            row = session.execute(SimpleStatement(text, consistency_level=level)).one()
        except Unavailable:
            # The manual promises that nothing was applied, so the history leaves it out.
            self.errors["Unavailable"] += 1
            return False
        except IN_DOUBT as error:
            self.errors[type(error).__name__] += 1
            if operation["Writes"]:
                self.histories[key].append(operation | {"Unknown": True})
            return False
        operation["Return"] = time.monotonic_ns()
        operation["Applied"] = operation["Writes"] and row[0]
        if operation["Applied"]:
            self.latest[key] = number
        else:
            has_value = row is not None and len(row) > operation["Writes"]
            self.latest[key] = operation["Seen"] = (row[-1] or 0) if has_value else 0
        self.histories[key].append(operation)
        return True


def without_idle_unknowns(history):
    """Nobody saw or built on their values, so they may as well never have applied.

    That is always allowed, so leaving them out cannot make an illegal history legal.
    """
    needed = {op.get("Seen") for op in history} | {op["Expected"] for op in history}
    return [op for op in history if "Unknown" not in op or op["New"] in needed]


@contextmanager
def killed(*members):
    for member in members:
        member.node.kill()
    yield
    for member in members:
        member.start()


def faults(members, chance):
    """Each fault, and the nodes that must go on serving during it."""
    for _ in range(2):
        for victim in chance.sample(members, len(members)):
            yield killed(victim), [m for m in members if m is not victim]
        for fault in "isolated", "deaf", "bridged", "paused", "majority killed", "all killed":
            a, b, c = chance.sample(members, 3)
            yield {
                "isolated": (cut([a], [b, c]), [b, c]),
                "deaf": (cut([b, c], [a], both_ways=False), [b, c]),
                "bridged": (cut([a], [b]), [a, b, c]),
                "paused": (paused(a), [b, c]),
                "majority killed": (killed(a, b), []),
                "all killed": (killed(a, b, c), []),
            }[fault]


@pytest.fixture(scope="module")
def registers(tmp_path_factory):
    seed = random.randrange(1 << 32)
    print(f"order of faults: seed {seed}")
    chance, registers = random.Random(seed), Registers()
    with running_cluster(tmp_path_factory, [HASTY] * 3, (2, 1, 3)) as members, ExitStack() as stack:
        create_keyspace(members[0], "ks", 3)
        members[0].session.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v int)")
        steps, homes = [], []
        for member in members:
            again = ConstantReconnectionPolicy(0.1, max_attempts=None)
            session = connect(
                member.address, reconnection_policy=again, **only_through(member.address)
            )
            stack.callback(session.cluster.shutdown)
            steps += [lambda s=session: registers.step(s, chance)] * CLIENTS_PER_NODE
            homes += [member] * CLIENTS_PER_NODE
        with traffic(steps) as clients:
            for fault, serving in faults(members, random.Random(seed)):
                clients.wait_for_progress(30)
                with fault:
                    if serving:
                        clients.wait_for_progress(
                            30, [i for i, m in enumerate(homes) if m in serving]
                        )
                restore(members)
            clients.wait_for_progress(30)
        settle(members)
    return registers


def test_the_history_is_linearizable(registers):
    operations = [op for history in registers.histories.values() for op in history]
    applied = sum(op.get("Applied", False) for op in operations)
    unknown = sum("Unknown" in op for op in operations)
    print(f"{len(operations)} operations, {applied} applied, {unknown} in doubt")
    print(dict(registers.errors))
    assert applied > 500 and unknown > 10
    for key, history in registers.histories.items():
        assert judge(without_idle_unknowns(history)) == "Ok", f"key {key}: {json.dumps(history)}"


def test_doctored_histories_are_rejected(registers):
    def is_rich(history):
        return sum(op.get("Applied", False) for op in history) >= 3

    history = without_idle_unknowns(next(filter(is_rich, registers.histories.values())))
    first, second, *_ = sorted((op for op in history if op.get("Applied")), key=lambda o: o["Call"])
    end = max(op.get("Return", 0) for op in history)
    stale_read = {"Call": end + 1, "Return": end + 2, "Seen": first["New"]}
    second_winner = second | {"New": 1 << 30}
    denied_write = first | {"Applied": False, "Seen": first["Expected"]}
    assert judge(history) == "Ok"
    assert judge([*history, stale_read]) == "Illegal"
    assert judge([*history, second_winner]) == "Illegal"
    assert judge([denied_write if op is first else op for op in history]) == "Illegal"
