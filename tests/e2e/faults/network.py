"""Cutting links between loopback addresses, in the namespace that scripts/test-cluster makes."""

import os
import subprocess
from contextlib import contextmanager


def is_private():
    here = os.readlink("/proc/self/ns/net")
    return os.environ.get("MANTO_OUTER_NETWORK", here) != here


def nft(script):
    assert is_private(), "run this through scripts/test-cluster"
    subprocess.run(["nft", "-f", "-"], input=script, text=True, check=True)


@contextmanager
def cut(senders, receivers, both_ways=True):
    """Drop the packets between two groups of members. Clients still reach them all."""
    left, right = (", ".join(m.address for m in group) for group in (senders, receivers))
    directions = [(left, right), (right, left)] if both_ways else [(left, right)]
    rules = "".join(f"ip saddr {{ {a} }} ip daddr {{ {b} }} drop\n" for a, b in directions)
    nft(f"table ip cut {{ chain input {{ type filter hook input priority 0\n{rules} }}\n}}\n")
    try:
        yield
    finally:
        nft("delete table ip cut\n")
