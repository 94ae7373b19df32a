"""/metrics, the Grafana dashboard that reads it, and the probes."""

import json
import re
import socket
import subprocess

import pytest
from cassandra import ConsistencyLevel, Unavailable
from cassandra.cluster import NoHostAvailable
from cassandra.query import BatchStatement, SimpleStatement
from data_client import Endpoint
from logins import SIMPLE, http_request

from harness import HTTP_PORT, PATIENCE_SECONDS, ROOT, manto, unique_name, wait_for
from queries import run

SAMPLE = re.compile(r"^(\w+)(?:\{(.*)\})? (\S+)$", re.M)


def scrape(node):
    return http_request(node.address, "GET", "/metrics", {}).text


def samples(page):
    found = SAMPLE.findall(page)
    return [(name, dict(re.findall(r'(\w+)="(.*?)"', ls)), float(v)) for name, ls, v in found]


def values(page, metric, **labels):
    wanted = f"manto_{metric}"
    return [v for name, own, v in samples(page) if name == wanted and labels.items() <= own.items()]


def promtool(*arguments, stdin=None):
    result = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def used_table(cql, table, node):
    name = table("k int PRIMARY KEY, v int")
    insert = cql.prepare(f"INSERT INTO {name} (k, v) VALUES (?, ?)")
    for key in range(20):
        cql.execute(insert, [key, key])
    cql.execute(BatchStatement().add(insert, [1, 2]).add(insert, [2, 3]))
    node.flush(name)
    run(cql, *[f"SELECT v FROM {name} WHERE k = 1"] * 7, *[f"SELECT v FROM {name}"] * 3)
    return name


def test_promtool_finds_nothing_wrong(node, used_table):
    page = scrape(node)
    assert used_table.split(".")[1] in page
    promtool("check", "metrics", stdin=page)


def test_every_counter_has_its_help():
    code = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
    counters = set(re.findall(r'counters_add\([^,]+,\s*"(\w+)"', code))
    counters |= set(re.findall(r'\[MEMORY_\w+\] = "(memory_\w+)"', code))
    helps = re.findall(r'\{"(\w+)",', (ROOT / "src/http/metrics/help.c").read_text())
    assert sorted(counters) == sorted(helps)


def test_a_table_has_its_own_series(node, used_table):
    page = scrape(node)
    own = dict(zip(("keyspace", "table"), used_table.split("."), strict=True))
    for kind, count in {"write": 21, "read": 7, "scan": 3}.items():
        assert values(page, "table_request_duration_seconds_count", kind=kind, **own) == [count]
        buckets = values(page, "table_request_duration_seconds_bucket", kind=kind, **own)
        assert buckets == sorted(buckets) and buckets[-1] == count
    assert values(page, "table_local_write_duration_seconds_count", **own) == [22]
    assert values(page, "table_local_read_duration_seconds_count", **own) == [7]
    stats = json.loads(node.admin("tablestats", used_table, "--json").stdout)["tables"][0]
    assert values(page, "table_file_bytes", **own) == [stats["file_bytes"]] != [0]


def test_a_request_is_in_the_bucket_of_its_duration(node, cql, table):
    name = table("k int PRIMARY KEY")
    cql.execute(f"INSERT INTO {name} (k) VALUES (1)")
    page, own = scrape(node), name.split(".")[1]
    (seconds,) = values(page, "table_request_duration_seconds_sum", table=own)
    buckets = [
        (float(labels["le"]), count)
        for metric, labels, count in samples(page)
        if metric == "manto_table_request_duration_seconds_bucket" and labels["table"] == own
    ]
    assert len(buckets) == 13 and all(count == (seconds < bound) for bound, count in buckets)


def test_counts_are_exact_under_load_and_outlive_a_table(node, cql):
    def reads(**labels):
        metric = "table_" * bool(labels) + "request_duration_seconds_count"
        return values(scrape(node), metric, kind="read", **labels)

    (before,) = reads()
    run(cql, f"CREATE KEYSPACE counted WITH replication = {SIMPLE}")
    run(cql, "CREATE TABLE counted.t (k int PRIMARY KEY)")
    select = cql.prepare("SELECT * FROM counted.t WHERE k = ?")
    # More in a second than are all timed finely.
    for read in [cql.execute_async(select, [key]) for key in range(1500)]:
        read.result()
    assert reads(keyspace="counted") == [1500]
    run(cql, "DROP KEYSPACE counted", "SELECT * FROM system.local")
    assert (reads(keyspace="counted"), reads()) == ([], [before + 1500])


def test_failures_are_counted(node, cql, used_table):
    (before,) = values(scrape(node), "request_unavailables_total")
    delete = f"DELETE FROM {used_table} WHERE k = 100"
    with pytest.raises((Unavailable, NoHostAvailable)):
        cql.execute(SimpleStatement(delete, consistency_level=ConsistencyLevel.THREE))
    assert values(scrape(node), "request_unavailables_total") > [before]


def test_a_failure_beside_partial_results_is_counted(node):
    name = unique_name("short")
    replication = {"class": "SimpleStrategy", "replication_factor": 3}
    with Endpoint(node.address) as database:
        database.run("createKeyspace", name=name, options={"replication": replication})
        (database / name).run("createCollection", name="c")
        (before,) = values(scrape(node), "request_unavailables_total")
        replies = [
            (database / name / "c").send("insertOne", document={}),
            (database / name / "c").send("insertMany", documents=[{"$bad": 1}, {}, {}]),
        ]
        after = values(scrape(node), "request_unavailables_total")
        database.run("dropKeyspace", name=name)
    assert [r["errors"][-1]["errorCode"] for r in replies] == ["UNAVAILABLE_DATABASE"] * 2
    assert after == [before + 2]


def test_each_of_many_tables_has_its_own_figures(node, cql):
    run(cql, f"CREATE KEYSPACE many WITH replication = {SIMPLE}")
    reads = {f"t{number}": 1 + number % 3 for number in range(35)}
    for name, count in reads.items():
        run(cql, f"CREATE TABLE many.{name} (k int PRIMARY KEY) WITH allow_auto_snapshot = false")
        run(cql, *(f"SELECT * FROM many.{name} WHERE k = {key}" for key in range(count)))
    found = [sample for sample in samples(scrape(node)) if sample[1].get("keyspace") == "many"]
    run(cql, "DROP KEYSPACE many")
    for family in ("request", "local_read"):
        metric = f"manto_table_{family}_duration_seconds_count"
        counts = [(labels["table"], count) for name, labels, count in found if name == metric]
        assert sorted(counts) == sorted(reads.items())


def test_the_dashboard_asks_only_for_what_exists(node, used_table, tmp_path):
    dashboard = json.loads((ROOT / "examples/grafana-dashboard.json").read_text())
    queries = [t["expr"] for panel in dashboard["panels"] for t in panel.get("targets", [])]
    variables = [v["query"] for v in dashboard["templating"]["list"] if v["type"] == "query"]
    labels_of = {name: {*labels, "instance"} for name, labels, _ in samples(scrape(node))}
    assert len(queries) > 30
    for query in queries:
        selected = re.findall(r"(\w+)\{(.*?)\}", query)
        assert [name for name, _ in selected] == re.findall(r"manto_\w+", query) != []
        groups = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query)))
        for name, matchers in selected:
            assert {*groups, *re.findall(r"(\w+)=", matchers)} <= labels_of[name], query
    for variable in variables:
        name, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable).groups()
        assert label in labels_of[name]
    rules = [{"record": "r", "expr": query.replace("$__rate_interval", "1m")} for query in queries]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "g", "rules": rules}]}))
    promtool("check", "rules", "--lint=none", tmp_path / "rules.yml")


@pytest.mark.parametrize(("method", "body"), [("GET", b'{"mode":"normal"}\n'), ("HEAD", b"")])
def test_a_load_balancer_may_probe_without_a_host(node, method, body):
    with socket.create_connection((node.address, HTTP_PORT), PATIENCE_SECONDS) as link:
        link.sendall(f"{method} /ready HTTP/1.0\r\n\r\n".encode())
        with link.makefile("rb") as answer:
            head, _, rest = answer.read().partition(b"\r\n\r\n")
    assert (head.split()[1], rest) == (b"200", body)


def test_probes_and_metrics_through_the_life_of_a_node(new_node):
    def probes():
        return [http_request(node.address, "GET", p, {}).status for p in ("/health", "/ready")]

    absent = new_node(start=False)
    node = new_node("--seeds", absent.address, "--cluster-name", 'a "b"\\ c', start=False)
    node.start(wait=False)
    wait_for(lambda: "joining" in manto("-h", node.address, "info", check=False).stdout, "a port")
    assert (probes(), values(scrape(node), "ready")) == ([200, 503], [0])
    assert r'cluster_name="a \"b\"\\ c"' in scrape(node)
    promtool("check", "metrics", stdin=scrape(node))
    node.admin("init")
    node.wait_until_ready()
    assert probes() == [200, 200]
    assert [values(scrape(node), name) for name in ("ready", "nodes_up")] == [[1], [1]]
    node.admin("drain")
    assert (probes(), values(scrape(node), "ready")) == ([503, 503], [0])
