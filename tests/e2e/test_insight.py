"""The verbs and system_views tables that show what a node holds and does."""

import json
import subprocess

from cassandra import ConsistencyLevel
from cassandra.query import BatchStatement
from logins import http_request

from harness import BINARY, unique_name, wait_for
from members import UNREPAIRED, create_keyspace, running_cluster, settle
from queries import rows, run


def ask(node, *arguments):
    return json.loads(node.admin(*arguments, "--json").stdout)


def test_querystats_groups_statements_that_differ_only_in_values(new_node):
    node = new_node()
    cql = node.connect(schema_metadata_enabled=False)
    factor = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
    run(cql, f"CREATE KEYSPACE ks WITH replication = {factor}")
    run(cql, *(f"CREATE TABLE ks.{name} (k int PRIMARY KEY, v text)" for name in "tu"))
    insert = cql.prepare("INSERT INTO ks.t (k, v) VALUES (?, 'secret')")
    cql.execute(insert, [1])
    cql.execute(BatchStatement().add(insert, [2]).add("DELETE FROM ks.u WHERE k = 3"))
    run(cql, "INSERT INTO ks.t (k, v)\n  VALUES (-4, 'it''s');", "SELECT * FROM ks.t -- secret")
    run(cql, "SELECT v FROM ks.t WHERE k IN (1)", "SELECT v FROM ks.t WHERE k IN (1, 2, 3)")
    run(cql, "SELECT " + ", ".join(['k AS "éé"'] * 200) + " FROM ks.u")
    for command in ({"createCollection": {"name": "c"}}, {"insertOne": {"document": {"a": 1}}}):
        path = "/v1/ks/c" if "insertOne" in command else "/v1/ks"
        assert "errors" not in http_request(node.address, "POST", path, {}, command).text

    def seen(*tables):
        queries = ask(node, "querystats", *tables)["queries"]
        return [(q["table"], q["kind"], q["statement"], q["count"]) for q in queries]

    assert seen("ks", "t", "c") == [
        ("t", "write", "INSERT INTO ks.t (k, v) VALUES (?, ?)", 3),
        ("t", "read", "SELECT v FROM ks.t WHERE k IN (?)", 2),
        ("t", "scan", "SELECT * FROM ks.t", 1),
        ("c", "write", "insertOne", 1),
    ]
    deletion, long = seen("ks.u")
    assert deletion == ("u", "write", "DELETE FROM ks.u WHERE k = ?", 1)
    assert long[2].endswith("...") and 990 < len(long[2].encode()) <= 1003
    assert "WHERE k IN (?)" in node.admin("querystats").stdout

    run(cql, "DROP TABLE ks.u")
    cql.execute(insert, [5])
    assert [(table, count) for table, _, _, count in seen()] == [
        ("t", 4),
        ("t", 2),
        ("t", 1),
        ("c", 1),
    ]
    for read in [cql.execute_async(f"SELECT k AS k{i} FROM ks.t WHERE k = 1") for i in range(700)]:
        read.result()
    assert len(seen()) <= 500 * node.shards and len(seen()) < 700


def test_largepartitions_reads_memtables_and_files_as_one(node, cql, table):
    name = table("k text, c int, v blob, PRIMARY KEY (k, c)")
    insert = cql.prepare(f"INSERT INTO {name} (k, c, v) VALUES (?, ?, ?)")
    # The first takes several of the scan's steps.
    for key, count, size in [("huge", 30, 100_000), ("queue", 9, 10), ("wide", 12, 1000)]:
        for c in range(count):
            cql.execute(insert, [key, c, bytes(size)])
    node.flush(name)
    cql.execute(insert, ["huge", 0, bytes(100_000)])
    cql.execute(insert, ["huge", 30, bytes(100_000)])
    run(cql, *(f"DELETE FROM {name} WHERE k = 'queue' AND c = {c}" for c in range(5)))
    run(cql, f"DELETE FROM {name} WHERE k = 'queue' AND c > 7", f"DELETE FROM {name} WHERE k = 'x'")

    answer = ask(node, "largepartitions", name, "-k", 2)
    assert answer["complete"]
    assert [(p["key"], p["rows"]) for p in answer["largest"]] == [("huge", 31), ("wide", 12)]
    assert 3_100_000 < answer["largest"][0]["bytes"] < 3_103_000
    assert [(p["key"], p["tombstones"]) for p in answer["most_deleted"]] == [("queue", 6), ("x", 1)]
    assert "huge" in node.admin("largepartitions", name).stdout
    assert "stopped before" in node.admin("largepartitions", name, "--seconds", 0).stdout


def test_jobs_lists_a_watch_until_its_client_leaves(node):
    def jobs():
        return json.loads(http_request(node.address, "GET", "/jobs", {}).text)["jobs"]

    with subprocess.Popen([BINARY, "-h", node.address, "toppartitions", "3600000"]) as watch:
        try:
            (job,) = wait_for(jobs, "the verb to be listed")
        finally:
            watch.kill()
    assert (job["verb"], job["unit"]) == ("toppartitions", "ms")
    wait_for(lambda: jobs() == [], "the watch to end")


def test_views_of_latency_the_cache_and_snapshots(node, cql, table):
    name, tag = table("k int PRIMARY KEY"), unique_name("tag")
    keyspace, own = name.split(".")
    run(cql, *(f"INSERT INTO {name} (k) VALUES ({k})" for k in range(3)), f"SELECT * FROM {name}")
    node.admin("snapshot", "-t", tag, "--ttl", "1h", name)
    cache = "SELECT hit_count, request_count, size_bytes, capacity_bytes FROM system_views.caches"
    ((hits, requests, _, _),) = rows(cql, cache)
    run(cql, *[f"SELECT * FROM {name} WHERE k = 1"] * 5)
    ((more_hits, more_requests, size, capacity),) = rows(cql, cache)
    assert more_hits >= hits + 4 and more_requests >= requests + 5 and 0 < size < capacity

    for kind, count in {"write": 3, "read": 5, "scan": 1}.items():
        view = f"system_views.coordinator_{kind}_latency"
        where = f"keyspace_name = '{keyspace}' AND table_name = '{own}'"
        ((counted, median, most),) = rows(
            cql, f"SELECT count, p50th_ms, max_ms FROM {view} WHERE {where}"
        )
        assert counted == count and median <= most

    snapshot = f"SELECT * FROM system_views.snapshots WHERE name = '{tag}'"
    row = cql.execute(snapshot).one()
    assert (row.keyspace_name, row.table_name, row.true_size, row.ephemeral) == (
        keyspace,
        own,
        0,
        False,
    )
    assert row.size_on_disk > 0 and (row.expires_at - row.created_at).total_seconds() == 3600
    node.compact(name)
    assert cql.execute(snapshot).one().true_size == row.size_on_disk
    node.admin("clearsnapshot", "-t", tag)
    assert not rows(cql, snapshot)


def test_pending_hints_come_and_go(tmp_path_factory):
    with running_cluster(tmp_path_factory, [UNREPAIRED] * 2) as (member, absent):
        create_keyspace(member, "ks", 2)
        member.session.execute("CREATE TABLE ks.t (k int PRIMARY KEY)")

        def pending():
            query = "SELECT address, dc, status, total_size FROM system_views.pending_hints"
            return member.run(ConsistencyLevel.ONE, query)

        absent.node.stop()
        settle([member, absent])
        member.run(ConsistencyLevel.ONE, "INSERT INTO ks.t (k) VALUES (1)")
        found = wait_for(pending, "a hint")
        assert found == [(absent.address, "datacenter1", "DOWN", member.metric("hint_bytes"))]
        assert member.metric("nodes_down") == 1
        absent.start()
        wait_for(lambda: not pending(), "the hint to be delivered")
