"""Vector search: declaring, refusals, and answers against distances worked out here."""

import json
import math
import random
import struct
import time

import pytest
from cassandra import ConsistencyLevel as Level
from cassandra import InvalidRequest
from cassandra.concurrent import execute_concurrent_with_args

from harness import manto, wait_for
from members import UNREPAIRED, Member, create_keyspace, restore, running_cluster
from queries import assert_in_order, assert_invalid, rows, run, storage_stages, trace_of

pytestmark = pytest.mark.manto_only


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


SIMILARITIES = {
    "cosine": lambda a, b: (1 + dot(a, b) / math.hypot(*a) / math.hypot(*b)) / 2,
    "dot_product": lambda a, b: (1 + dot(a, b)) / 2,
    "euclidean": lambda a, b: 1 / (1 + math.dist(a, b) ** 2),
}


def declaration(table, column="v", **options):
    return f"CREATE INDEX ON {table} ({column}) USING 'sai' WITH OPTIONS = {options}"


def draw(rng, dimension):
    return [rng.randrange(-4096, 4096) / 1024 for _ in range(dimension)]


@pytest.mark.parametrize("name", SIMILARITIES)
def test_rows_come_nearest_first_through_filters_pages_and_changes(cql, table, node, name):
    t = table("p int, c int, tag int, free int, v vector<float, 4>, PRIMARY KEY (p, c)")
    cql.execute(declaration(t, "tag"))
    rng, model = random.Random(name), {}
    insert = cql.prepare(f"INSERT INTO {t} (p, c, tag, free, v) VALUES (?, ?, ?, ?, ?)")
    for part in range(3):
        keys = rng.sample([(p, c) for p in range(6) for c in range(30)], 70)
        written = {key: (rng.randrange(4), rng.randrange(2), draw(rng, 4)) for key in keys}
        execute_concurrent_with_args(cql, insert, [key + row for key, row in written.items()])
        model |= written
        if part < 2:
            node.flush(*t.split("."))
        if part == 0:
            cql.execute(declaration(t, similarity_function=name))
    run(cql, f"DELETE FROM {t} WHERE p = 5", f"DELETE v FROM {t} WHERE p = 4 AND c IN (1, 2, 3)")
    model = {(p, c): row for (p, c), row in model.items() if p < 4 or p == 4 and not 0 < c < 4}

    filters = {
        "": lambda p, c, tag, free: True,
        "WHERE tag = 1": lambda p, c, tag, free: tag == 1,
        "WHERE p = 2 AND c > 9": lambda p, c, tag, free: p == 2 and c > 9,
        "WHERE p IN (0, 3) AND (tag < 1 OR tag > 2)": lambda p, c, tag, free: p % 3 == tag % 3 == 0,
        "WHERE free = 1": lambda p, c, tag, free: free == 1,
    }
    for _ in storage_stages(node, t):
        for where, holds in filters.items():
            query = draw(rng, 4)
            scores = {
                key: SIMILARITIES[name](v, query)
                for key, (tag, free, v) in model.items()
                if holds(*key, tag, free)
            }
            nearest = sorted(scores, key=scores.get, reverse=True)
            select = f"SELECT p, c, similarity_{name}(v, {query}) FROM {t} {where} ORDER BY v"
            found = rows(cql, f"{select} ANN OF ? LIMIT ? ALLOW FILTERING", [query, 7], 3)
            assert found == [(*key, pytest.approx(scores[key], abs=1e-5)) for key in nearest[:7]]
            found = rows(cql, f"{select} ANN OF {query} ALLOW FILTERING", page_size=40)
            assert [row[:2] for row in found] == nearest


def test_static_and_key_columns_and_expiry(cql, table, node):
    t = table(
        "g int, p vector<float, 2>, c vector<float, 2>, s vector<float, 2> static, "
        "v vector<float, 2>, PRIMARY KEY ((g, p), c)"
    )
    run(cql, *(declaration(t, column, similarity_function="EUCLIDEAN") for column in "pcsv"))
    for n in range(3):
        for m in range(2):
            values = f"{n}, [{n}, 0], [{m}, {n}], [{-n}, 0], [{n}, {m}]"
            cql.execute(f"INSERT INTO {t} (g, p, c, s, v) VALUES ({values})")
    cql.execute(f"UPDATE {t} USING TTL 1 SET v = [9, 9] WHERE g = 0 AND p = [0, 0] AND c = [0, 0]")
    expiry = time.time() + 1

    def found(column, query):
        select = f"SELECT g, c FROM {t} ORDER BY {column} ANN OF {query} LIMIT 3"
        return [(g, c[0]) for g, c in rows(cql, select, page_size=1)]

    for _ in storage_stages(node, t):
        assert found("p", [5, 0]) == [(2, 0), (2, 1), (1, 0)]
        assert found("s", [5, 0]) == [(0, 0), (0, 1), (1, 0)]
        assert found("c", [0.75, 5]) == [(2, 1), (2, 0), (1, 1)]
    time.sleep(max(0, expiry - time.time()))
    assert found("v", [9, 6]) == [(2, 1), (2, 0), (1, 1)]


def test_a_vector_that_cannot_be_compared_is_refused_and_nothing_is_written(cql, table):
    t = table("k int PRIMARY KEY, v vector<float, 3>, w vector<float, 3>")
    run(cql, f"INSERT INTO {t} (k, v, w) VALUES (0, [0, 0, 0], [1, NaN, 1])", declaration(t))
    cql.execute(declaration(t, "w", similarity_function="dot_product"))
    for vector, cause in {
        "[1, 2]": "expected 3 elements",
        "[1, NaN, 3]": "non-finite value at vector[1]=NaN",
        "[1, 2, -Infinity]": "non-finite value at vector[2]=-Infinity",
        "[0, -0.0, 0]": "Zero vectors cannot be indexed or queried with cosine similarity",
    }.items():
        insert = f"INSERT INTO {t} (k, v) VALUES (1, {vector})"
        for statement in (
            insert,
            f"{insert} IF NOT EXISTS",
            f"UPDATE {t} SET v = {vector} WHERE k IN (1, 2)",
            f"BEGIN BATCH INSERT INTO {t} (k, v) VALUES (2, [1, 1, 1]); {insert} APPLY BATCH",
            f"BEGIN BATCH {insert} IF NOT EXISTS APPLY BATCH",
            f"UPDATE {t} SET v = {vector} WHERE k = 0 IF EXISTS",
            f"SELECT k FROM {t} ORDER BY v ANN OF {vector} LIMIT 1",
        ):
            assert_invalid(cql, statement, cause)
    for vector, cause in {
        "[0, 0, 1e-60]": "Zero vectors",
        '[1, "NaN", 3]': "vector[1]=NaN",
        "[1, 2]": "expected 3 but given 2",
    }.items():
        assert_invalid(cql, f"""INSERT INTO {t} JSON '{{"k": 1, "v": {vector}}}'""", cause)
    assert_invalid(cql, f"UPDATE {t} SET v = from_json('[0, 0, 0]') WHERE k = 1", "Zero vectors")
    for text in (f"UPDATE {t} SET v = ? WHERE k = 1", f"SELECT k FROM {t} ORDER BY v ANN OF ?"):
        assert_invalid(cql, text, "vector[0]=NaN", [[math.nan, 1, 1]])
        for size in (0, 8, 16):
            bound = cql.prepare(text).bind([[1, 1, 1]])
            bound.values = [b"\x3f" * size]
            with pytest.raises(InvalidRequest, match="vector"):
                cql.execute(bound)
    assert rows(cql, f"SELECT k FROM {t}") == [(0,)]

    cql.execute(f"INSERT INTO {t} (k, v, w) VALUES (1, [0, 0, 1e-40], [0, 0, 0])")
    for column in "vw":
        assert rows(cql, f"SELECT k FROM {t} ORDER BY {column} ANN OF [1, 1, 1]") == [(1,)]


def test_declarations_and_queries_that_make_no_sense(cql, table):
    t = table(
        "k int PRIMARY KEY, n int, v vector<float, 2>, one vector<float, 1>, "
        "whole vector<int, 2>, huge vector<float, 16385>"
    )
    nearest = f"SELECT k FROM {t} ORDER BY v ANN OF [1, 2]"
    for statement, cause in {
        declaration(t, "whole"): "only allowed on vector columns with float elements",
        declaration(t, "one"): "not supported for single-dimension vectors",
        declaration(t, "huge"): "at most 16384 dimensions",
        declaration(t, "n", optimize_for="recall"): "int cannot have vector options",
        declaration(t, similarity_function="far"): "COSINE, DOT_PRODUCT, EUCLIDEAN",
        declaration(t, maximum_node_connections="0"): "from 1 to 512",
        declaration(t, construction_beam_width="9x"): "from 1 to 3200",
        declaration(t, case_sensitive="false"): "cannot be analyzed",
        nearest: "requires the column to be indexed",
        f"SELECT k FROM {t} ORDER BY n ANN OF [1, 2]": "only supported on float vector indexes",
    }.items():
        assert_invalid(cql, statement, cause)
    options = {"construction_beam_width": "1", "maximum_node_connections": "512"}
    cql.execute(declaration(t, **options, optimize_for="RECALL", source_model="ada002"))
    assert "'source_model': 'ada002'" in rows(cql, f"DESCRIBE TABLE {t}")[-1][-1]
    assert_invalid(cql, declaration(t, similarity_function="euclidean"), "index")
    assert_invalid(cql, f"{nearest} DESC", "Descending ANN ordering is not supported")
    assert_invalid(cql, f"{nearest}, n", "takes one column")
    assert_invalid(cql, f"SELECT k FROM {t} ORDER BY v ANN OF ?", "null ORDER BY value", [None])
    assert_invalid(cql, f"SELECT k FROM {t} WHERE v = [1, 2]", "ALLOW FILTERING")


def write_benchmark_files(directory, count):
    """Only six elements are not zero, so that the nearest are quickly worked out."""
    rng = random.Random(count)
    points = [draw(rng, 6) for _ in range(count + 20)]
    points = [[element / math.hypot(*point) for element in point] for point in points]
    records = [struct.pack("<i6f1512x", 384, *point) for point in points]
    (directory / "base.fvecs").write_bytes(b"".join(records[:count]))
    (directory / "queries.fvecs").write_bytes(b"".join(records[count:]))
    for number, query in enumerate(points[count:]):
        distances = [math.dist(query, point) for point in points]
        for name, step in (("nearest", 1), ("nearest-tagged", 100), ("nearest-left", 2)):
            among = range(number if step == 100 else 0, count, step)
            with (directory / f"{name}.ivecs").open("ab") as truths:
                truths.write(
                    struct.pack("<11i", 10, *sorted(among, key=distances.__getitem__)[:10])
                )


def test_a_graph_is_built_once_and_again_if_verify_finds_it_damaged(new_node, tmp_path):
    count = 5600
    write_benchmark_files(tmp_path, count)
    node = new_node(shards=1)
    member = Member(node)
    member.start()

    def bench(workload, requests=20):
        arguments = ["--json", "--rows", count, "--vectors", tmp_path, "--requests", requests]
        arguments += ["--connections", 1, "--depth", 32 if "vectors" in workload else 4]
        return json.loads(manto("bench", "--host", node.address, *arguments, workload).stdout)

    bench("load-vectors")
    assert bench("nearest", 520)["recall"] >= 0.99
    wait_for(lambda: member.metric("vectors_linked") == count, "searches to bring on a flush")
    search = f"SELECT id FROM bench.vectors ORDER BY embedding ANN OF {[1] + [0] * 383} LIMIT 1"

    def is_walked():
        events = trace_of(member.session, search).events
        return any("walking graphs in 1 of 1 sections" in event.description for event in events)

    wait_for(is_walked, "the graph")
    node.stop()
    member.start()
    assert is_walked()
    assert min(bench(name)["recall"] for name in ("nearest", "nearest-tagged")) >= 0.95
    assert member.metric("vectors_linked") == 0

    node.admin("verify")
    files = sorted(node.data.rglob("*.idx"))
    for path in files:
        with path.open("r+b") as file:
            file.seek(20_000)
            file.write(b"damage")
    report = node.admin("verify", check=False)
    assert report.returncode == 1 and len(files) == 2
    assert all(f"{path} is damaged" in report.stdout for path in files)
    wait_for(lambda: member.metric("vectors_linked") == count, "the rebuild")
    wait_for(is_walked, "the new graph")
    node.admin("verify")
    bench("delete-vectors")
    assert bench("nearest-left")["recall"] >= 0.95


def test_a_cluster_merges_its_nodes_and_its_replicas(tmp_path_factory):
    options = [[*UNREPAIRED, "--hinted-handoff-enabled=false"]] * 2
    with running_cluster(tmp_path_factory, options, (2, 1)) as members:
        first, second = members
        for keyspace, factor in (("spread", 1), ("ks", 2)):
            create_keyspace(first, keyspace, factor)
            t = f"{keyspace}.t"
            run(
                first.session,
                f"CREATE TABLE {t} (k int PRIMARY KEY, v vector<float, 2>) "
                "WITH read_repair = 'NONE'",
                declaration(t, similarity_function="euclidean"),
            )
            for key in range(30):
                first.run(Level.ALL, f"INSERT INTO {t} (k, v) VALUES ({key}, [{key}, 1])")
        nearest = "SELECT k FROM {}.t ORDER BY v ANN OF [0, 0] LIMIT {}"
        assert second.run(Level.ONE, nearest.format("spread", 25), 7) == [(k,) for k in range(25)]
        assert_in_order(trace_of(second.session, nearest.format("spread", 3)), "Compared", "Scored")

        second.node.stop()
        first.run(Level.ONE, "DELETE FROM ks.t WHERE k = 0")
        first.run(Level.ONE, "UPDATE ks.t SET v = [50, 0] WHERE k = 1")
        first.run(Level.ONE, "UPDATE ks.t SET v = [0, 0] WHERE k = 29")
        restore(members)
        assert second.run(Level.ONE, nearest.format("ks", 3), 2) == [(0,), (1,), (2,)]
        assert second.run(Level.ALL, nearest.format("ks", 3), 2) == [(29,), (2,), (3,)]
        second.node.admin("repair", "ks")
        assert second.run(Level.ONE, nearest.format("ks", 3), 2) == [(29,), (2,), (3,)]
