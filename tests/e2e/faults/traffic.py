"""Clients that keep going while a test breaks things."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from cassandra import CoordinationFailure, OperationTimedOut, Timeout, Unavailable
from cassandra.cluster import NoHostAvailable
from cassandra.connection import ConnectionException
from cassandra.protocol import OverloadedErrorMessage, RequestExecutionException

from harness import wait_for


class CasWriteUnknown(RequestExecutionException):
    """The driver has no class for this code, and registers any that is defined."""

    error_code = 0x1700


# After these a write may or may not have been applied. Any other error fails the test.
IN_DOUBT = (
    CasWriteUnknown,
    ConnectionException,
    CoordinationFailure,
    NoHostAvailable,
    OperationTimedOut,
    OverloadedErrorMessage,
    Timeout,
)
FAILED = (*IN_DOUBT, Unavailable)


class Traffic:
    def __init__(self, count):
        self.successes = [0] * count
        self.futures = []

    def wait_for_progress(self, steps, clients=None):
        """Until each of `clients`, or each of all, has succeeded `steps` more times."""
        goals = {i: self.successes[i] + steps for i in clients or range(len(self.successes))}

        def reached():
            for future in self.futures:
                assert not future.done(), future.result()
            return all(self.successes[i] >= goal for i, goal in goals.items())

        wait_for(reached, "the clients to make progress")


@contextmanager
def traffic(steps):
    """Call each of `steps` over and over on a thread of its own. It returns whether it worked."""
    stop, state = threading.Event(), Traffic(len(steps))

    def repeat(i):
        while not stop.is_set():
            if steps[i]():
                state.successes[i] += 1
            else:
                stop.wait(0.05)

    with ThreadPoolExecutor(len(steps)) as pool:
        state.futures = [pool.submit(repeat, i) for i in range(len(steps))]
        try:
            yield state
        finally:
            stop.set()
    for future in state.futures:
        future.result()
