"""Snapshots, backups and restores on one node. faults/test_backup_cluster.py has clusters."""

import fcntl
import json
import os
import shutil
import stat

import pytest
from logins import (
    HASH,
    PASSWORD,
    SIMPLE,
    SUPERUSER,
    SUPERUSER_PASSWORD,
    WITH_SUPERUSER,
    Realm,
    data_token,
    http_request,
)

from harness import Node, manto, unique_name, wait_for

pytestmark = pytest.mark.manto_only

READS = [
    "SELECT k, c, s, v, writetime(v), tags, home, added FROM {}.rows",
    "SELECT k, c FROM {}.rows WHERE v = 'b'",
    "SELECT v, k, c, writetime(home) FROM {}.by_value",
    "SELECT * FROM {}.counts",
]


def start(tmp_path_factory, shards):
    node = Node(tmp_path_factory.mktemp("node"), shards=shards)
    try:
        node.start()
        node.session = node.connect(schema_metadata_enabled=False)
        yield node
    finally:
        node.close()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    yield from start(tmp_path_factory, 2)


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    yield from start(tmp_path_factory, 3)


def run(node, keyspace, script):
    for statement in script.replace("KS", keyspace).split(";"):
        node.session.execute(statement)


def rows(node, statement):
    return sorted(map(repr, map(tuple, node.session.execute(statement))))


def contents(node, keyspace):
    return [rows(node, read.format(keyspace)) for read in READS]


def snapshots(node, keyspace, *options):
    listed = json.loads(node.admin("listsnapshots", "--json", *options).stdout)["snapshots"]
    return [snapshot for snapshot in listed if snapshot["keyspace"] == keyspace]


def refusal(node, *arguments):
    result = node.admin(*arguments, check=False)
    assert result.returncode != 0, result.stdout
    return result.stderr


@pytest.fixture
def simple(source):
    keyspace = unique_name("ks")
    run(
        source,
        keyspace,
        f"""CREATE KEYSPACE KS WITH replication = {SIMPLE};
        CREATE TABLE KS.t (k int PRIMARY KEY, a int, b text);
        INSERT INTO KS.t (k, a, b) VALUES (1, 1, 'one');
        INSERT INTO KS.t (k, a, b) VALUES (2, 2, 'two')""",
    )
    return keyspace


@pytest.fixture
def rich(source):
    """Every kind of cell and tombstone, some in files and some in memory."""
    keyspace = unique_name("ks")
    run(
        source,
        keyspace,
        """CREATE KEYSPACE KS WITH replication =
            {'class': 'NetworkTopologyStrategy', 'datacenter1': 1};
        CREATE TYPE KS.place (street text, number int);
        CREATE TABLE KS.rows (k int, c int, gone int, s int STATIC, v text, tags map<text, int>,
            home frozen<place>, PRIMARY KEY (k, c)) WITH CLUSTERING ORDER BY (c DESC)
            AND comment = 'kept';
        CREATE TABLE KS.counts (k int PRIMARY KEY, n counter);
        INSERT INTO KS.rows (k, c, gone) VALUES (0, 0, 7);
        ALTER TABLE KS.rows DROP gone;
        ALTER TABLE KS.rows ADD added blob;
        CREATE INDEX ON KS.rows (v);
        CREATE MATERIALIZED VIEW KS.by_value AS SELECT v, k, c, home FROM KS.rows WHERE
            v IS NOT NULL AND k IS NOT NULL AND c IS NOT NULL PRIMARY KEY (v, k, c)""",
    )
    insert = source.session.prepare(
        f"INSERT INTO {keyspace}.rows (k, c, s, v, tags, home, added) "
        "VALUES (?, ?, 5, ?, {'x': 1, 'y': 2}, {street: 'High', number: 3}, ?) USING TIMESTAMP 100"
    )
    for k in range(1, 6):
        for c in range(6):
            source.session.execute(insert, (k, c, "abc"[c % 3], os.urandom(100_000 * (k == 5))))
    source.flush(keyspace)
    run(
        source,
        keyspace,
        """DELETE FROM KS.rows USING TIMESTAMP 200 WHERE k = 1;
        DELETE FROM KS.rows USING TIMESTAMP 200 WHERE k = 2 AND c > 1 AND c < 5;
        DELETE FROM KS.rows USING TIMESTAMP 200 WHERE k = 3 AND c = 1;
        DELETE tags['x'], v FROM KS.rows USING TIMESTAMP 200 WHERE k = 4 AND c = 1;
        DELETE FROM KS.rows USING TIMESTAMP 50 WHERE k = 5 AND c >= 0;
        INSERT INTO KS.rows (k, c, v) VALUES (6, 0, 'b') USING TTL 9000;
        UPDATE KS.counts SET n = n + 40 WHERE k = 1;
        UPDATE KS.counts SET n = n + 2 WHERE k = 1""",
    )
    return keyspace


def test_a_backup_restores_everything_into_another_node(source, target, rich, tmp_path):
    source.admin("backup", tmp_path / "shelf")
    assert stat.S_IMODE((tmp_path / "shelf").stat().st_mode) == 0o700
    assert snapshots(source, rich, "-e") == []
    target.admin("restore", "--only", rich, tmp_path / "shelf")
    assert contents(target, rich) == contents(source, rich)
    assert all(contents(target, rich))
    describe = f"DESCRIBE KEYSPACE {rich}"
    assert rows(target, describe) == rows(source, describe)
    assert (
        8000
        < target.session.execute(f"SELECT ttl(v) FROM {rich}.rows WHERE k = 6").one()[0]
        <= 9000
    )

    # The tombstones still shadow a late write, and the counter goes on from where it was.
    late = "; ".join(
        f"UPDATE KS.rows USING TIMESTAMP 150 SET v = 'b' WHERE k = {k} AND c = {c}"
        for k, c in [(1, 0), (2, 3), (3, 1), (4, 1)]
    )
    before = contents(target, rich)
    run(target, rich, late)
    assert contents(target, rich) == before
    run(target, rich, "UPDATE KS.counts SET n = n + 1 WHERE k = 1")
    assert "exists; add its rows with --merge" in refusal(
        target, "restore", "--only", rich, tmp_path / "shelf"
    )
    target.admin("restore", "--only", rich, "--merge", tmp_path / "shelf")
    assert rows(target, f"SELECT n FROM {rich}.counts") == ["(43,)"]


@pytest.mark.threads
def test_a_dropped_keyspace_comes_back(source, rich):
    before = contents(source, rich)
    run(source, rich, "DROP KEYSPACE KS")
    (tag,) = {snapshot["tag"] for snapshot in snapshots(source, rich)}
    assert tag.startswith("dropped-")
    source.admin("restore", "--snapshot", tag)
    assert contents(source, rich) == before


def test_truncated_counters_add_to_the_counts_since(source, rich):
    run(source, rich, "TRUNCATE KS.counts; UPDATE KS.counts SET n = n + 1 WHERE k = 1")
    (snapshot,) = snapshots(source, rich)
    for _ in range(2):
        source.admin("restore", "--snapshot", snapshot["tag"], "--merge")
        assert rows(source, f"SELECT n FROM {rich}.counts") == ["(43,)"]


def test_a_table_that_was_made_again_takes_its_rows_by_name(source, simple):
    run(source, simple, "DROP TABLE KS.t; CREATE TABLE KS.t (k int PRIMARY KEY, z int, b text)")
    restore = ["restore", "--merge", "--snapshot", snapshots(source, simple)[0]["tag"]]
    assert "lacks the column a" in refusal(source, *restore)
    run(source, simple, "ALTER TABLE KS.t ADD a int; UPDATE KS.t SET b = 'new' WHERE k = 2")
    source.admin(*restore)
    assert rows(source, f"SELECT k, a, b, z FROM {simple}.t") == [
        "(1, 1, 'one', None)",
        "(2, 2, 'new', None)",
    ]


def test_a_snapshot_restores_beside_its_table(source, simple):
    source.admin("snapshot", "-t", simple, "-cf", "t", simple)
    before = rows(source, f"SELECT * FROM {simple}.t")
    run(source, simple, "DELETE FROM KS.t WHERE k IN (1, 2)")
    source.compact(simple)
    source.admin("restore", "--snapshot", simple, "--as", "earlier")
    assert rows(source, f"SELECT * FROM {simple}.earlier") == before
    assert rows(source, f"SELECT * FROM {simple}.t") == []


def test_a_merge_brings_back_no_deleted_row_unasked(source, simple, tmp_path):
    source.admin("backup", "--only", simple, tmp_path)
    run(source, simple, "DELETE FROM KS.t WHERE k = 1")
    source.admin("restore", "--merge", tmp_path)
    assert rows(source, f"SELECT k FROM {simple}.t") == ["(2,)"]
    run(source, simple, "ALTER TABLE KS.t WITH gc_grace_seconds = 0")
    assert "deleted since may come back" in refusal(source, "restore", "--merge", tmp_path)
    source.admin("restore", "--merge", "--revive", tmp_path)
    for idle in (["--revive"], ["--partial"], ["--verify", "--merge"], ["--list", "--only", "a"]):
        assert manto("restore", *idle, tmp_path, check=False).returncode == 2


def test_a_damaged_snapshot_is_no_whole_backup_and_replaces_none(source, simple, tmp_path):
    run(source, simple, "CREATE TABLE KS.other (k int PRIMARY KEY)")
    source.admin("snapshot", "-t", simple, simple)
    backup = ["backup", "--snapshot", simple, "--keep", 1, tmp_path]
    source.admin(*backup)
    flip(next((source.data / "snapshots" / simple).glob("*/description")), 20)
    assert "the snapshot of a table is damaged" in refusal(source, *backup)
    assert "It may lack rows" in source.admin(*backup, "--partial").stdout
    assert sorted(path.name for path in tmp_path.glob("backup-*")) == ["backup-1", "backup-2"]
    source.admin("clearsnapshot", "-t", simple)


def test_two_backups_do_not_share_a_directory_at_once(source, simple, tmp_path):
    with (tmp_path / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "is under way" in refusal(source, "backup", "--only", simple, tmp_path)
    assert os.listdir(tmp_path) == ["lock"]


def test_the_snapshot_verbs(source, simple):
    source.admin("snapshot", "-sf", "-t", "unflushed", simple)
    source.admin("snapshot", "--cluster", "-kt", f"{simple}.t", "--ttl", "1h", "-t", "timed")
    timed, unflushed = snapshots(source, simple)
    assert (unflushed["bytes"], unflushed["expires_at"]) == (0, None)
    assert timed["bytes"] > timed["true_bytes"] == 0
    assert timed["expires_at"] > timed["created_at"]
    assert snapshots(source, simple, "-nt") == [unflushed]
    source.admin("garbagecollect", simple)
    assert snapshots(source, simple)[0]["true_bytes"] == timed["bytes"]
    assert simple in source.admin("listsnapshots").stdout

    assert "already exists" in refusal(source, "snapshot", "-t", "timed", simple)
    assert "a tag has" in refusal(source, "snapshot", "-t", "../up", simple)
    assert "a tag has" in refusal(source, "clearsnapshot", "-t", "..")
    assert "for automatic" in refusal(source, "snapshot", "-t", "dropped-1", simple)
    assert "no table" in refusal(source, "snapshot", "-cf", "absent", simple)
    assert "--ttl takes" in refusal(source, "snapshot", "--ttl", "soon")
    assert "either -t TAG or --all" in refusal(source, "clearsnapshot")
    assert "no node that is up has" in refusal(source, "restore", "--snapshot", "absent")

    source.admin("clearsnapshot", "--all", "--older-than", "1h")
    source.admin("clearsnapshot", "--all", "--older-than-timestamp", "2001-01-01T00:00:00Z")
    source.admin("clearsnapshot", "--all", "another_keyspace")
    source.admin("clearsnapshot", "-t", "timed")
    assert snapshots(source, simple) == [unflushed]
    source.admin("clearsnapshot", "--all", simple)
    assert not (source.data / "snapshots/unflushed").exists()
    run(source, simple, "ALTER TABLE KS.t WITH allow_auto_snapshot = false; DROP TABLE KS.t")
    assert snapshots(source, simple) == []


def test_the_settings_of_automatic_snapshots(new_node):
    node = new_node(start=False, shards=1)
    for option, is_taken in [
        ("--auto-snapshot=false", False),
        ("--auto-snapshot-min-free-space=1000TiB", False),
        ("--auto-snapshot-ttl=1s", True),
    ]:
        node.options = [option]
        node.session = node.start().connect(schema_metadata_enabled=False)
        script = (
            f"CREATE KEYSPACE KS WITH replication = {SIMPLE}; CREATE TABLE KS.t (k int PRIMARY KEY)"
        )
        run(node, "ks", f"{script}; DROP KEYSPACE KS")
        assert ("kept ks.t as the snapshot" in node.log()) == is_taken
        wait_for(lambda: not snapshots(node, "ks"), "the snapshot to expire")
        node.stop()


def test_backups_share_files_and_the_old_ones_go(source, target, simple, tmp_path):
    def files():
        return {path.name: path.stat().st_ino for path in (tmp_path / "files").iterdir()}

    backup = ["backup", "--only", simple, tmp_path]
    source.admin(*backup)
    first = files()
    assert "of which 0 bytes were copied" in source.admin(*backup).stdout
    run(source, simple, "INSERT INTO KS.t (k) VALUES (3)")
    source.admin(*backup)
    assert first.items() < files().items()
    assert manto("restore", "--list", tmp_path).stdout.count("Backup ") == 3
    target.admin("restore", "--backup", 1, tmp_path)
    assert len(rows(target, f"SELECT k FROM {simple}.t")) == 2

    source.admin("garbagecollect", simple)
    source.admin(*backup, "--keep", 1)
    assert not first.keys() & files().keys()
    assert [path.name for path in tmp_path.glob("backup-*")] == ["backup-4"]
    target.admin("restore", "--merge", tmp_path)
    assert len(rows(target, f"SELECT k FROM {simple}.t")) == 3


def test_roles_masks_and_collections_come_back_behind_logins(new_node, tmp_path):
    def find_nearest(node):
        find = {"findOne": {"sort": {"$vector": [1, 0]}}}
        reply = http_request(node.address, "POST", "/v1/ks/things", data_token("ann"), find)
        return json.loads(reply.text)["data"]["document"]["_id"]

    old = new_node("--auth", shards=1, environment=WITH_SUPERUSER)
    new = new_node("--auth", shards=1, environment={"MANTO_SUPERUSER_PASSWORD": "another"})
    with Realm(old.address) as realm:
        realm.root.run(
            f"CREATE KEYSPACE ks WITH replication = {SIMPLE}",
            "CREATE TABLE ks.t (k int PRIMARY KEY, v text MASKED WITH DEFAULT)",
            "INSERT INTO ks.t (k, v) VALUES (1, 'secret')",
            "CREATE ROLE readers",
            "GRANT SELECT ON KEYSPACE ks TO readers",
            f"CREATE ROLE ann WITH LOGIN = true AND HASHED PASSWORD = '{HASH}'",
            "GRANT readers TO ann",
        )
    documents = [{"_id": "far", "$vector": [0, 1]}, {"_id": "near", "$vector": [1, 0.1]}]
    for path, command in [
        ("ks", {"createCollection": {"name": "things", "options": {"vector": {"dimension": 2}}}}),
        ("ks/things", {"insertMany": {"documents": documents}}),
    ]:
        http_request(
            old.address, "POST", f"/v1/{path}", data_token(SUPERUSER, SUPERUSER_PASSWORD), command
        )
    assert "superuser" in refusal(old, "backup", tmp_path, "-u", "ann", "-pw", PASSWORD)
    old.admin("backup", tmp_path, "-u", SUPERUSER, "-pw", SUPERUSER_PASSWORD)
    assert "login" in refusal(new, "restore", tmp_path)
    report = new.admin("restore", tmp_path, "-u", SUPERUSER, "-pw", "another").stdout
    assert f"role {SUPERUSER} exists" in report
    with Realm(new.address, "another") as realm:
        ann = realm.connect().log_in("ann")
        assert ann.run("SELECT v FROM ks.t") == [("****",)]
        ann.denied("DELETE FROM ks.t WHERE k = 1")
        assert realm.root.run("SELECT v FROM ks.t") == [("secret",)]
    assert find_nearest(new) == "near"


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)


def test_a_damaged_backup_changes_nothing(source, target, simple, tmp_path):
    shelf, copy = tmp_path / "shelf", tmp_path / "copy"
    source.admin("backup", "--only", simple, shelf)
    sstable = next((shelf / "files").iterdir()).relative_to(shelf)
    for name in (sstable, "backup-1"):
        for damage in (
            lambda path: flip(path, 20),
            lambda path: flip(path, path.stat().st_size // 2),
            lambda path: os.truncate(path, 100),
            lambda path: path.unlink(),
        ):
            shutil.copytree(shelf, copy, dirs_exist_ok=True)
            damage(copy / name)
            complaint = refusal(target, "restore", copy)
            assert str(name) in complaint or "no finished backup" in complaint
    assert simple not in str(rows(target, "SELECT keyspace_name FROM system_schema.keyspaces"))

    flip(shelf / sstable, 20)
    assert manto("restore", "--verify", shelf, check=False).returncode == 1
    assert "copying a file again" in source.admin("backup", "--only", simple, shelf).stderr
    manto("restore", "--verify", "--backup", 1, shelf)


def test_damage_on_a_node_fails_the_backup(source, simple, tmp_path):
    source.admin("snapshot", "-t", simple, simple)
    sstable = next((source.data / "snapshots" / simple).glob("*/*.sst"))
    flip(sstable, 20)
    assert "damaged block" in refusal(source, "backup", "--only", simple, tmp_path)
    flip(sstable, 20)
    assert not list(tmp_path.glob("backup-*"))
    assert [snapshot["tag"] for snapshot in snapshots(source, simple, "-e")] == [simple]
