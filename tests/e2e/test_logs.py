"""The log's two formats, and the lines for slow requests."""

import json
import re

import pytest
from cassandra import ConsistencyLevel, Timeout
from cassandra.query import BatchStatement, BatchType
from logins import (
    HASH,
    SIMPLE,
    SUPERUSER,
    SUPERUSER_PASSWORD,
    WITH_SUPERUSER,
    Realm,
    basic,
    http_request,
)

from harness import manto, wait_for
from members import create_keyspace, paused, running_cluster

# It would begin a line of its own, end a field, and colour a terminal.
NAME = 'x\n2030 ERROR " user="root\x1b[31m\u009b é\\'
ESCAPED = 'x\\x0a2030 ERROR " user="root\\x1b[31m\\xc2\\x9b é\\'
COLUMN = '"' + NAME.replace('"', '""') + '"'


def json_lines(node):
    """Standard output shares the file, as it does in a container's log."""
    return [json.loads(line) for line in node.log_path.read_text().split("\n")[:-1]]


def test_slow_requests_are_logged_without_their_values(tmp_path_factory):
    options = ["--slow-query-log-timeout=50ms", "--log-format=json", "--write-request-timeout=60ms"]
    with running_cluster(tmp_path_factory, [options, []]) as (member, other):
        create_keyspace(member, "ks", 2)
        session = member.session
        session.execute(f"CREATE TABLE ks.t (k text PRIMARY KEY, {COLUMN} set<int>, b blob)")
        prepared = session.prepare("UPDATE ks.t SET b = 0x5ec2e7 WHERE k = ?")
        batch = BatchStatement(BatchType.UNLOGGED, consistency_level=ConsistencyLevel.ALL)
        prepared.consistency_level = ConsistencyLevel.ALL
        text = f"UPDATE ks.t /* secret */ SET {COLUMN} = {{7654321, -2}}\n"
        text += " WHERE k IN ('secret', $$a$$);"
        with paused(other):
            for send in (
                lambda: member.run(ConsistencyLevel.ALL, text),
                lambda: session.execute(prepared, ["secret"]),
                lambda: session.execute(batch.add(prepared, ["secret"]).add(prepared, ["secret"])),
            ):
                with pytest.raises(Timeout):
                    send()
        lines = [line for line in json_lines(member.node) if line.get("table") == "ks.t"]
        assert [(line["statement"], line.get("batch_size")) for line in lines] == [
            ('UPDATE ks.t SET "' + ESCAPED.replace('"', '""') + '" = {?} WHERE k IN (?)', None),
            ("UPDATE ks.t SET b = ? WHERE k = ?", None),
            ("UPDATE ks.t SET b = ? WHERE k = ?", 2),
        ]
        expected = {"level": "WARN", "message": "slow request", "shard": 0, "kind": "write"}
        expected |= {"consistency": "ALL", "error_code": "0x1100"}
        for line in lines:
            assert expected.items() <= line.items() and line["milliseconds"] >= 50
            assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z", line["time"])
            assert line["client"].startswith("127.")
        (greeting,) = [line for line in json_lines(member.node) if "cql" in line]
        assert (greeting["message"], greeting["cql"]) == (
            "Manto is ready",
            f"{member.address}:9042",
        )
        assert not re.search("secret|5ec2e7|7654321", member.node.log())
        assert member.metric("request_timeouts") == 3

        with paused(other):
            for write in [session.execute_async(prepared, ["k"]) for _ in range(40)]:
                with pytest.raises(Timeout):
                    write.result()

        def accounted_for():
            with paused(other), pytest.raises(Timeout):
                session.execute(prepared, ["k"])
            slow = [line for line in json_lines(member.node) if line["message"] == "slow request"]
            unlogged = sum(line.get("unlogged_before", 0) for line in slow)
            return unlogged >= 20 and len(slow) + unlogged == member.metric("slow_requests")

        wait_for(accounted_for, "a line that counts those that were left out")


def test_a_plain_line_has_no_password_and_cannot_be_forged(new_node):
    node = new_node("--auth", "--slow-query-log-timeout=1ms", environment=WITH_SUPERUSER)
    with Realm(node.address) as realm:
        # Hashing a password takes far longer than the timeout.
        realm.root.run(
            f"CREATE ROLE {COLUMN} WITH SUPERUSER = true AND LOGIN = true AND PASSWORD = 'secret'",
            f"CREATE ROLE hashed WITH HASHED PASSWORD = '{HASH}'",
            f"CREATE KEYSPACE ks WITH replication = {SIMPLE}",
        )
        realm.connect().log_in(NAME, "secret").run("ALTER ROLE hashed WITH PASSWORD = $$secret$$")
    root = basic(SUPERUSER, SUPERUSER_PASSWORD)
    script = {"cql": "CREATE ROLE typed WITH PASSWORD = 'secret'"}
    assert http_request(node.address, "POST", "/console/query", root, script).status == 200
    log = node.log()
    assert (
        "secret" not in log and HASH not in log and not re.search("[\x1b\u009b]|^2030", log, re.M)
    )
    user = json.dumps(ESCAPED, ensure_ascii=False)
    assert f' user={user} statement="ALTER ROLE hashed WITH PASSWORD = ?"\n' in log
    assert re.search(r" WARN  (\[shard \d\] )?slow request milliseconds=\d+ .*ROLE typed", log)


def test_a_failed_start_is_json_too(tmp_path):
    (tmp_path / "file").touch()
    data = bytes(tmp_path / "file") + b'/"\xff'
    arguments = ["--data", data.decode(errors="surrogateescape"), "--shards=1", "--log-format=json"]
    result = manto("serve", *arguments, check=False)
    (line,) = map(json.loads, result.stderr.splitlines())
    assert (result.returncode, line["level"]) == (1, "ERROR")
    assert "/file" in line["message"]
