"""`manto import --from-cql`. With --host, the source is that server: Cassandra, for one."""

import json
import os

import pytest
from certificates import Authority

import every_type
from harness import Node, manto, unique_name
from relay import Relay

FLAWED = 3


@pytest.fixture(autouse=True)
def _scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def target_node(tmp_path_factory):
    node = Node(tmp_path_factory.mktemp("target"), "--partitioner=RandomPartitioner", "--dc=new")
    try:
        yield node.start()
    finally:
        node.close()


@pytest.fixture(scope="module")
def target(target_node):
    return target_node.connect(schema_metadata_enabled=False)


@pytest.fixture
def copy(host, target_node):
    def run(*arguments, status=0, source=host, to=target_node.address):
        options = ["-h", to, "--from-cql", source, "--threads", 2]
        result = manto("import", *options, *arguments, check=False)
        assert result.returncode == status, result.stderr
        return result.stderr

    return run


def select(session, columns, name):
    return sorted(map(tuple, session.execute(f"SELECT {columns} FROM {name}")), key=repr)


def test_a_keyspace_arrives_with_its_schema_and_every_type(copy, cql, target):
    name = unique_name("ks")
    replication = {"class": "NetworkTopologyStrategy", "datacenter1": 1}
    cql.execute(f"CREATE KEYSPACE {name} WITH replication = {replication}")
    every_type.create(cql, f"{name}.every")
    every_type.fill(cql, f"{name}.every")
    for statement in (
        'CREATE TABLE {0}."Posts" (k int, c int, v int, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER '
        "BY (c DESC) AND comment = 'this AND that; too' AND gc_grace_seconds = 5",
        "CREATE INDEX ON {0}.\"Posts\" (v) USING 'sai'",
        'CREATE MATERIALIZED VIEW {0}.by_c AS SELECT * FROM {0}."Posts" '
        "WHERE k IS NOT NULL AND c IS NOT NULL PRIMARY KEY (c, k)",
        'INSERT INTO {0}."Posts" (k, c, v) VALUES (1, 2, 3)',
        "CREATE TABLE {0}.hits (k int, c int, s counter STATIC, n counter, PRIMARY KEY (k, c))",
        "UPDATE {0}.hits SET n = n + 5, s = s - 1 WHERE k = 1 AND c = 1",
        "UPDATE {0}.hits SET n = n + 0 WHERE k = 1 AND c = 2",
    ):
        cql.execute(statement.format(name))

    assert "'new': '1'" in copy(name)
    assert "Verified 14 rows" in copy(name, "--verify")
    assert every_type.read(target, f"{name}.every") == every_type.read(cql, f"{name}.every")
    assert select(target, "*", f"{name}.hits") == [(1, 1, -1, 5), (1, 2, -1, 0)]
    assert select(target, "*", f'{name}."Posts" WHERE v = 3') == [(1, 2, 3)]
    described = (
        [row.create_statement for row in session.execute(f"DESCRIBE KEYSPACE {name}")][1:]
        for session in (cql, target)
    )
    assert next(described) == next(described)
    assert os.listdir() == []
    cql.execute(f"DROP KEYSPACE {name}")


@pytest.fixture
def stamped(cql, table, keyspace):
    cql.execute(f"CREATE TYPE IF NOT EXISTS {keyspace}.pair (a int, b int, c int)")
    name = table(
        "k int, c int, s int STATIC, v int, w int, l list<int>, m map<int, int>, u pair, "
        "PRIMARY KEY (k, c)",
        "WITH default_time_to_live = 7777",
    )
    for using, change in (
        ("TIMESTAMP 10 AND TTL 0", "v = 1, l = l + [1, 2], m = m + {2: 2}, u.c = 3"),
        ("TIMESTAMP 30 AND TTL 5000", "w = 2, l = l + [3], m = m + {1: 1, 3: 3}, s = 4"),
        ("TIMESTAMP 20 AND TTL 9000", "l = l + [2], u.a = 1"),
    ):
        cql.execute(f"UPDATE {name} USING {using} SET {change} WHERE k = 1 AND c = 1")
    cql.execute(f"INSERT INTO {name} (k, c) VALUES (2, 2)")
    return name


def test_each_cell_keeps_its_write_time_and_ttl(copy, target, target_node, stamped):
    def stamps(function):
        """Through JSON, as the driver cannot read a list that holds a null."""
        columns = ", ".join(f"{function}({column})" for column in "svwlmu")
        [(text,)] = select(target, f"JSON {columns}", f"{stamped} WHERE k = 1")
        return list(json.loads(text).values())

    def in_thousands(ttl):
        return list(map(in_thousands, ttl)) if isinstance(ttl, list) else ttl and round(ttl / 1000)

    # Every few requests, one takes effect and its answer is lost.
    with Relay(target_node.address, lambda number: number % 3 == 1) as relay:
        copy(stamped, to=relay.address)
    assert relay.executed > 7
    for _ in range(2):
        assert select(target, "k, s, v, w, l, m, u", stamped) == [
            (1, 4, 1, 2, [1, 2, 3, 2], {1: 1, 2: 2, 3: 3}, (1, None, 3)),
            (2, *[None] * 6),
        ]
        assert stamps("writetime") == [30, 10, 30, [10, 10, 30, 20], [30, 10, 30], [20, None, 10]]
        left = in_thousands(stamps("ttl"))
        assert left == [5, None, 5, [None, None, 5, 9], [5, None, 5], [9, None, None]]
        copy(stamped, "--verify")


def test_verifying_finds_each_kind_of_difference(copy, cql, target, table):
    name = table("k int PRIMARY KEY, v int, l list<int>")
    for k in range(6):
        cql.execute(f"INSERT INTO {name} (k, v, l) VALUES ({k}, 0, [1, 2]) USING TIMESTAMP 10")
    copy(name)
    cql.execute(f"UPDATE {name} USING TIMESTAMP 20 SET l = [3] WHERE k = 5")
    copy(name, "--verify")
    for statement in (
        f"DELETE FROM {name} WHERE k = 1",
        f"UPDATE {name} USING TIMESTAMP 10 SET v = 1 WHERE k = 2",
        f"UPDATE {name} USING TIMESTAMP 11 SET v = 0 WHERE k = 3",
        f"UPDATE {name} USING TIMESTAMP 10 AND TTL 1000 SET v = 0 WHERE k = 4",
        f"INSERT INTO {name} (k) VALUES (9)",
    ):
        target.execute(statement)
    said = copy(name, "--verify-only", status=FLAWED)
    for k, what in enumerate(["is missing", "value", "write time", "TTL"], 1):
        assert f"the row with k = {k} {what if k == 1 else f'has another {what} in v'}" in said
    assert "4 of the source's 6 rows missing or changed, and 1 only in the copy" in said


def test_lists_that_an_application_writes_in_both_clusters(copy, cql, target, table):
    name = table("k int PRIMARY KEY, l list<int>")
    copy(name)
    update = f"UPDATE {name} USING TIMESTAMP {{}} SET l = {{}} WHERE k = {{}}".format
    for k in range(4):
        cql.execute(update(10, "[1, 2]", k))
        cql.execute(update(20, "l + [3]", k))
    # Each cluster has its own clock, and a write may come after the copy has read its row.
    for k, change, in_source in [
        (0, "l + [4]", 30),
        (1, "l + [4]", 31),
        (2, "l + [4]", None),
        (3, "[4]", None),
    ]:
        target.execute(update(31, change, k))
        if in_source:
            cql.execute(update(in_source, change, k))
    for _ in range(2):
        copy(name)
        whole = ([1, 2, 3, 4], [10, 10, 20, 31])
        assert select(target, "l, writetime(l)", name) == [whole, whole, whole, ([4], [31])]


def test_a_source_with_other_options_and_no_stamps_for_collections(copy, host, target, stamped):
    swaps = [(b"crc_check_chance", b"paxos_grace_time"), (b"writetime(m)", b"writetime(z)")]
    with Relay(host, swaps=swaps) as relay:
        said = copy(stamped, "--verify", source=relay.address, status=FLAWED)
    assert "left out the option paxos_grace_time" in said
    assert "does not tell the write times and TTLs of m" in said and "Verified 2 rows" in said
    assert select(target, "writetime(m)", f"{stamped} WHERE k = 1") == [([30, 30, 30],)]
    assert "default_time_to_live = 7777" in target.execute(f"DESCRIBE {stamped}").one()[3]


def test_a_copy_that_stops_is_resumed(copy, host, target, table):
    first, second = table("k int PRIMARY KEY"), table("k int PRIMARY KEY")
    for name in (first, second):
        manto("import", "-h", host, name, "-", stdin="k\n" + "\n".join(map(str, range(300))))
    with Relay(host) as relay:
        copy(first, source=relay.address)
        whole = relay.executed
        relay.on_request = lambda number: number > 2.5 * whole
        assert "Add --resume" in copy(
            first, second, "--retry-for=0s", source=relay.address, status=1
        )
        assert 0 < len(select(target, "k", second)) < 300
        relay.on_request, relay.executed = lambda number: False, 0
        said = copy(first, second, "--resume", source=relay.address)
        assert relay.executed < whole and first not in said
    assert len(select(target, "k", second)) == 300


def test_what_cannot_be_copied_is_refused(copy, host, target, table):
    name = table("k int PRIMARY KEY, v int")
    assert "the same cluster" in copy(name, to=host, status=1)
    assert "has no keyspace nowhere" in copy("nowhere", status=1)
    assert "its rows are left out" in copy(name, "--no-schema", status=FLAWED)
    copy(name)
    target.execute(f"ALTER TABLE {name} DROP v")
    assert "is there already, without the source's v int" in copy(name, status=1)


def test_a_row_that_its_index_refuses_is_copied_as_the_message_says(
    copy, cql, target, table, keyspace
):
    name = table("k int PRIMARY KEY, v vector<float, 2>")
    cql.execute(f"INSERT INTO {name} (k, v) VALUES (1, [0, 0])")
    cql.execute(f"CREATE INDEX by_angle ON {name} (v) USING 'sai'")
    assert "drop it in this cluster until the copy is done" in copy(name, status=1)
    target.execute(f"DROP INDEX {keyspace}.by_angle")
    copy(name, "--no-schema", "--resume", "--verify")
    assert select(target, "k, v", name) == [(1, [0, 0])]


def test_each_cluster_has_its_own_login_and_tls(new_node, tmp_path):
    def secured(password):
        """Gives its address, and its options with `prefix` after their dashes."""
        authority = Authority(tmp_path)
        environment = {"MANTO_SUPERUSER_PASSWORD": password}
        node = new_node("--auth", start=False, shards=1, environment=environment)
        node.options += map(str, authority.issue(node.address).options("client-tls"))
        options = {"tls-ca": authority.certificate, "username": "cassandra", "password": password}
        return node.start().address, lambda prefix: [f"--{prefix}{k}={options[k]}" for k in options]

    (source, for_source), (target, for_target) = secured("old secret"), secured("new secret")
    replication = {"class": "SimpleStrategy", "replication_factor": 1}
    schema = (
        f"CREATE KEYSPACE a WITH replication = {replication}; CREATE TABLE a.t (k int PRIMARY KEY)"
    )
    manto("cql", "-h", source, *for_source(""), "-e", schema)
    manto("import", "-h", source, *for_source(""), "a.t", "-", stdin="k\n7\n")
    command = ["import", "-h", target, *for_target(""), "--from-cql", source]
    assert "login" in manto(*command, for_source("from-")[0], check=False).stderr
    manto(*command, *for_source("from-"))
    assert manto("export", "-h", target, *for_target(""), "a.t").stdout == '"k"\n7\n'

    masking = """ALTER TABLE a.t ADD v text MASKED WITH DEFAULT; UPDATE a.t SET v = 'x' WHERE k = 7;
        CREATE ROLE ann WITH LOGIN = true AND PASSWORD = 'old secret'; GRANT SELECT ON a.t TO ann"""
    manto("cql", "-h", source, *for_source(""), "-e", masking)
    manto("cql", "-h", target, *for_target(""), "-e", "ALTER TABLE a.t ADD v text")
    command += [word.replace("=cassandra", "=ann") for word in for_source("from-")]
    assert "masks in place of its values" in manto(*command, check=False).stderr
    filtering = "CREATE ROLE staff; GRANT staff TO ann; GRANT SELECT_MASKED ON KEYSPACE a TO staff"
    manto("cql", "-h", source, *for_source(""), "-e", filtering)
    assert "masks in place of its values" in manto(*command, check=False).stderr
    manto("cql", "-h", source, *for_source(""), "-e", "GRANT UNMASK ON a.t TO ann")
    manto(*command)
    assert manto("export", "-h", target, *for_target(""), "a.t").stdout == '"k","v"\n7,x\n'
