"""`manto bench`: that its workloads run, and that its checks can fail."""

import json
import subprocess

import pytest

from harness import BINARY, PATIENCE_SECONDS, manto, unique_name, wait_for

SMALL = ["--rows", "600", "--series", "4", "--connections", "3", "--depth", "8"]


@pytest.fixture
def bench_keyspace(cql):
    name = unique_name("bench")
    yield name
    cql.execute(f"DROP KEYSPACE IF EXISTS {name}")


@pytest.fixture
def bench(host, bench_keyspace):
    def run(*arguments, check=True):
        place = ["--host", host, "--keyspace", bench_keyspace]
        result = manto("bench", "--json", *place, *SMALL, *arguments, check=check)
        assert (result.returncode == 0) == check
        reports = [json.loads(line) for line in result.stdout.splitlines()]
        return {report["workload"]: report for report in reports}, result.stderr

    return run


@pytest.mark.threads
def test_every_workload(bench):
    passes = ["load", "verify", "scan", "count", "load-series"]
    passes += ["load-wide", "wide-up", "wide-down"]
    others = ["read", "write", "mixed", "latest", "append", "lwt"]
    reports, _ = bench("--requests", "200", *passes, *others)
    assert [reports[name]["rows"] for name in passes] == [600] * len(passes)
    assert [reports[name]["requests"] for name in others] == [200] * len(others)
    assert reports["latest"]["rows"] == 200 * 100


@pytest.mark.threads
def test_contenders_win_each_count_once(bench, cql, bench_keyspace):
    reports, _ = bench("lwt-contended", "--requests", "60", "--depth", "1")
    (row,) = cql.execute(f"SELECT n FROM {bench_keyspace}.registers")
    assert 0 < row.n == reports["lwt-contended"]["rows"]


@pytest.mark.parametrize(
    ("protocol", "compression"), [(3, "none"), (4, "lz4"), (4, "snappy"), (5, "none"), (5, "lz4")]
)
def test_every_format(bench, protocol, compression):
    options = ["--protocol", protocol, "--compression", compression, "--value-bytes", "150000"]
    reports, _ = bench("load", "verify", "--rows", "12", *options)
    assert reports["verify"]["rows"] == 12


def test_a_fixed_rate_sends_no_request_early(bench):
    reports, _ = bench("write", "--rate", "400", "--requests", "101")
    assert reports["write"]["requests"] == 101
    assert reports["write"]["seconds"] >= 0.25


def test_a_timed_run_leaves_the_warm_up_out(bench):
    reports, _ = bench("write", "--warm-up", "0.1", "--duration", "0.2")
    assert reports["write"]["seconds"] == 0.2
    assert reports["write"]["requests"] < reports["write"]["completed_prefix"]


def test_lost_and_misplaced_values_are_noticed(bench, cql, bench_keyspace):
    bench("load", "load-series")
    cql.execute(f"DELETE FROM {bench_keyspace}.kv WHERE k = 17")
    assert "key 17: the row is missing" in bench("verify", check=False)[1]
    assert "the scan missed key 17" in bench("scan", check=False)[1]
    assert "the count is wrong" in bench("count", check=False)[1]

    (other,) = cql.execute(f"SELECT v FROM {bench_keyspace}.kv WHERE k = 18")
    cql.execute(f"INSERT INTO {bench_keyspace}.kv (k, v) VALUES (17, %s)", [other.v])
    reports, complaint = bench("verify", check=False)
    assert (reports["verify"]["wrong"], reports["verify"]["completed_prefix"]) == (1, 17)
    assert "key 17: the value is not one that was written" in complaint

    cql.execute(f"DELETE FROM {bench_keyspace}.series WHERE id IN (0, 1, 2, 3) AND at = 120")
    assert "passed over" in bench("latest", "--requests", "1", check=False)[1]


def test_a_gap_in_the_wide_partition_is_noticed(bench, cql, bench_keyspace):
    bench("load-wide")
    cql.execute(f"DELETE FROM {bench_keyspace}.wide WHERE k = 0 AND c = 0")
    assert "key 0: the row is missing" in bench("wide-up", check=False)[1]
    assert "ended early" in bench("wide-down", check=False)[1]


def test_with_a_deadline_the_late_and_the_unsent_are_counted_apart(bench):
    reports, _ = bench("write", "--rate", "10000000", "--requests", "2000", "--deadline", "1e-9")
    report = reports["write"]
    assert (report["requests"], report["late"] + report["unsent"]) == (0, 2000)
    assert report["late"] > 0 and report["unsent"] > 0


def test_stale_reads_are_noticed(bench, cql, bench_keyspace):
    bench("load", "--rows", "1")
    (row,) = cql.execute(f"SELECT v, writetime(v) AS at FROM {bench_keyspace}.kv")
    pin = f"UPDATE {bench_keyspace}.kv USING TIMESTAMP {row.at + 10**10} SET v = %s WHERE k = 0"
    cql.execute(pin, [row.v])
    _, complaint = bench("mixed", "--rows", "1", "--requests", "300", check=False)
    assert "older than an acknowledged write" in complaint


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "name a workload"),
        (["reed"], "no workload is named reed"),
        (["read", "--depth", "0"], "--depth 0: expected a whole number from 1 to 32767"),
        (["read", "--duration", "soon"], "--duration soon: expected seconds"),
        (["read", "--deadline", "2"], "--deadline needs --rate"),
        (["read", "--rows"], "--rows needs a value"),
        (["read", "--colour"], "--colour is not an option"),
    ],
)
def test_mistakes_are_explained(arguments, complaint):
    result = manto("bench", *arguments, check=False)
    assert result.returncode == 2
    assert complaint in result.stderr


def test_acknowledged_writes_survive_kill_9_under_load(new_node):
    node = new_node(memory="256M")
    for round_number, flush in enumerate([False, True, False]):
        place = ["--host", node.address, "--keyspace", f"round{round_number}"]
        manto("bench", *place, "--rows", "1", "load")
        session = node.connect(schema_metadata_enabled=False)
        command = [BINARY, "bench", "--json", *place, "--rows", "1000000", "load"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as load:
            probe = f"SELECT k FROM round{round_number}.kv WHERE k = 3000"
            wait_for(lambda: session.execute(probe).one(), "the load")  # noqa: B023
            if flush:
                node.flush()
            node.kill()
            output, _ = load.communicate(timeout=PATIENCE_SECONDS)
        report = json.loads(output)
        assert report["errors"] > 0, "the load ended before the kill"
        node.start()
        manto("bench", *place, "--rows", report["completed_prefix"], "verify")
