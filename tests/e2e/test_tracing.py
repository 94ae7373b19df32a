"""Traces of one node, as the driver shows them. test_consistency.py has those of a cluster."""

import pytest
from cassandra.query import UNSET_VALUE, BatchStatement

from queries import assert_in_order, rows, trace_of

pytestmark = pytest.mark.manto_only


@pytest.fixture(scope="module")
def pairs(table):
    return table("k int PRIMARY KEY, v text")


def test_a_trace_describes_its_request_and_expires(cql, host, pairs):
    text = f"INSERT INTO {pairs} (k, v) VALUES (1, 'one')"
    trace = trace_of(cql, text)
    assert (trace.request_type, trace.coordinator) == ("Execute CQL3 query", host)
    assert trace.parameters["query"] == text
    assert trace.parameters["consistency_level"] == "LOCAL_ONE"
    assert_in_order(trace, f"Parsing {text}", "Preparing", "to the commit log", "log synced")
    elapsed = [event.source_elapsed for event in trace.events if event.source_elapsed]
    assert elapsed == sorted(elapsed) and elapsed[-1] <= trace.duration
    for name, column in ("sessions", "request"), ("events", "activity"):
        query = f"SELECT ttl({column}) FROM system_traces.{name} WHERE session_id = ?"
        assert 80_000 < min(rows(cql, query, [trace.trace_id]))[0] <= 86_400


def test_a_trace_shows_bound_values_as_literals(cql, table):
    name = table("k int PRIMARY KEY, a text, b text, c text, days list<date>")
    insert = cql.prepare(f"INSERT INTO {name} (k, a, b, c, days) VALUES (0, ?, ?, ?, ?)")
    shown = trace_of(cql, insert.bind([UNSET_VALUE, None, "c" * 5000, ["2020-01-02"]])).parameters
    values = [value for key, value in sorted(shown.items()) if key.startswith("bound_var")]
    assert values == ["unset", "null", "(5000 bytes)", "['2020-01-02']"]


def test_reads_show_their_memtables_and_files_on_every_shard(cql, node, shards, table):
    name = table("k int PRIMARY KEY, v text")
    select = cql.prepare(f"SELECT v FROM {name} WHERE k = ?")
    keys = range(8 * shards)
    for key in keys:
        cql.execute(f"INSERT INTO {name} (k, v) VALUES ({key}, 'old')")
    node.flush(*name.split("."))
    cql.execute(f"UPDATE {name} SET v = 'new' WHERE k = 0")
    trace = trace_of(cql, select.bind([0]))
    assert trace.parameters["bound_var_0_k"] == "0"
    assert_in_order(trace, "1 memtables and 1 SSTable runs", "Read 1 live rows")

    every_shard = {f"shard {shard}" for shard in range(shards)}
    for query in f"SELECT v FROM {name}", f"SELECT v FROM {name} WHERE k IN {tuple(keys)}":
        events = trace_of(cql, query).events
        assert {event.thread_name for event in events if name in event.description} == every_shard


def test_transactions_and_batches(cql, pairs):
    claim = f"INSERT INTO {pairs} (k, v) VALUES (2, 'two') IF NOT EXISTS"
    assert_in_order(
        trace_of(cql, claim), "Paxos prepare", "condition holds", "Paxos accept", "log synced"
    )
    assert_in_order(trace_of(cql, claim), "Paxos prepare", "nothing to write")
    batch = BatchStatement()
    for key in range(100, 120):
        batch.add(f"INSERT INTO {pairs} (k) VALUES ({key})")
    trace = trace_of(cql, batch)
    assert trace.request_type == "Execute batch of CQL3 queries"
    assert_in_order(trace, "Parsing", "log synced")


def test_a_trace_is_bounded_and_stays_text(cql, pairs):
    keys = ", ".join(map(str, range(1000, 2000)))
    for padding in "", "x":
        trace = trace_of(
            cql, f"/* {padding}{'é' * 9000} */ SELECT v FROM {pairs} WHERE k IN ({keys})"
        )
        assert trace.events[0].description.endswith("é")
        assert trace.parameters["query"].endswith("é")
        assert len(trace.events) == 1001
        assert trace.events[-1].description.endswith("more steps were left out")


def test_untraced_requests_leave_nothing_even_beside_traced_ones(cql, pairs):
    count = "SELECT count(*) FROM system_traces.sessions"
    ((before,),) = rows(cql, count)
    futures = [
        cql.execute_async(f"INSERT INTO {pairs} (k) VALUES ({key})", trace=key % 4 == 0)
        for key in range(200, 240)
    ]
    for future in futures:
        future.result()
    for future in futures[::4]:
        steps = [event.description for event in future.get_query_trace().events]
        assert sum("Parsing" in step for step in steps) == 1
        assert sum("log synced" in step for step in steps) == 1
    assert rows(cql, count) == [(before + 10,)]
