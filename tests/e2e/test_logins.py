"""Logging in at each door, turning logins on, the audit log, and where secrets must not be."""

import os
import select
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from cassandra.auth import PlainTextAuthProvider
from data_client import Endpoint
from logins import (
    BAD_CREDENTIALS,
    HASH,
    PASSWORD,
    SUPERUSER,
    SUPERUSER_PASSWORD,
    WITH_SUPERUSER,
    Realm,
    audit_lines,
    basic,
    data_token,
    decode,
    http_request,
    refusal,
    token,
)

import wire
from harness import HTTP_PORT, PATIENCE_SECONDS, manto, unique_name, wait_for

pytestmark = pytest.mark.manto_only
AS_ROOT = ["-u", SUPERUSER, "-pw", SUPERUSER_PASSWORD]


def status_of(host, headers, path="/admin/info"):
    return http_request(host, "GET", path, headers).status


@pytest.mark.parametrize(("version", "compression"), [(3, False), (4, "lz4"), (5, "lz4")])
def test_a_driver_logs_in_and_needs_no_grant_to_connect(secured, realm, version, compression):
    name = realm.role().name
    session = secured.connect(
        auth_provider=PlainTextAuthProvider(name, PASSWORD),
        protocol_version=version,
        compression=compression,
    )
    assert "roles" in session.cluster.metadata.keyspaces["system_auth"].tables
    assert session.execute("SELECT key FROM system.local", trace=True).get_query_trace().events
    assert (name, "ready") in realm.root.run(
        "SELECT username, connection_stage FROM system_views.clients"
    )
    session.cluster.shutdown()


def test_cqlsh_logs_in(realm, tmp_path):
    name = realm.role().name
    result = subprocess.run(
        [Path(sys.executable).with_name("cqlsh"), realm.host, "-u", name, "-p", PASSWORD],
        input="LIST ROLES;",
        capture_output=True,
        text=True,
        env=os.environ | {"HOME": str(tmp_path)},
        timeout=PATIENCE_SECONDS,
    )
    assert name in result.stdout and "(1 rows)" in result.stdout, result.stderr


def test_nothing_runs_before_a_login(realm):
    client, text = realm.connect(), wire.sized("SELECT key FROM system.local")
    for opcode, body in [
        (wire.QUERY, text + client.parameters()),
        (wire.PREPARE, text),
        (wire.EXECUTE, wire.string("x") + client.parameters()),
        (wire.BATCH, b"\0\0\0" + client.parameters()),
        (wire.REGISTER, wire.short(1) + wire.string("SCHEMA_CHANGE")),
    ]:
        assert "expecting SASL_RESPONSE" in client.call(opcode, body).error(wire.PROTOCOL_ERROR)
    for bad in (b"", b"cassandra", b"\0cassandra\0", b"\0\0x", b"a\0b\0c\0d", b"\0\xff\0x"):
        client.call(wire.AUTH_RESPONSE, wire.sized(bad)).error(BAD_CREDENTIALS)
    client.call(wire.AUTH_RESPONSE, wire.integer(-1)).error(BAD_CREDENTIALS)
    refusal(BAD_CREDENTIALS, client.log_in, SUPERUSER, "cassandra")
    client.log_in(realm.role().name)
    refusal(wire.PROTOCOL_ERROR, client.log_in, SUPERUSER, SUPERUSER_PASSWORD)


def test_every_shard_serves_while_a_password_is_hashed(realm):
    others = [realm.connect().log_in(SUPERUSER, SUPERUSER_PASSWORD) for _ in range(4)]
    name, slow = unique_name("r"), realm.connect()
    realm.root.run(f"CREATE USER {name} WITH HASHED PASSWORD '{HASH.replace('$04$', '$13$')}'")
    slow.send(wire.AUTH_RESPONSE, token(name, "x"))
    assert "a login is under way" in slow.query("USE system").error(wire.PROTOCOL_ERROR)
    for client in others:
        client.run("USE system")
    assert select.select([slow.socket], [], [], 0)[0] == []
    slow.receive().error(BAD_CREDENTIALS)


def test_guessing_is_slowed_and_locks_nobody_else_out(realm):
    name, stranger = realm.role().name, realm.connect(source=realm.host)

    def guess(n):
        return wire.Body(stranger.call(wire.AUTH_RESPONSE, token(name, n)).data).integer()

    codes = [guess(n) for n in range(30)]
    assert codes[:10] == [BAD_CREDENTIALS] * 10 and wire.OVERLOADED in codes
    realm.connect().log_in(name)
    statuses = [status_of(realm.host, basic(name, n)) for n in range(30)]
    assert statuses[:10] == [401] * 10 and 429 in statuses


def test_http_takes_a_token_or_basic_and_verifies_it_once(secured, realm, shards):
    name = realm.role("SELECT ON ALL MBEANS").name
    old_name = {"X-Cassandra-Token": data_token(name)["Token"]}
    for headers in [basic(name), data_token(name), old_name] * 5:
        assert status_of(realm.host, headers) == 200
    lines = audit_lines(secured, "access.log")
    logins = [line for line in lines if (line.get("user"), line["operation"]) == (name, "HTTP")]
    assert 1 <= len(logins) <= shards

    challenge = http_request(realm.host, "GET", "/admin/info", {})
    assert (challenge.status, challenge.headers["WWW-Authenticate"][:6]) == (401, "Basic ")
    for bad in (
        "",
        "AstraCS:x",
        "Cassandra:",
        "Cassandra:!:!",
        "Cassandra:YQ==:",
        "Cassandra:YQ==",
    ):
        assert status_of(realm.host, {"Token": bad}) == 401
    assert status_of(realm.host, {"Authorization": "Basic YQ=="}) == 401
    assert status_of(realm.host, basic(name + "\0x")) == 401
    assert status_of(realm.host, basic(name, PASSWORD + "\0x")) == 401


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ("ALTER ROLE {} WITH HASHED PASSWORD = '" + HASH.replace("abc", "cba") + "'", 401),
        ("ALTER ROLE {} WITH LOGIN = false", 401),
        ("DROP ROLE {}", 401),
        ("REVOKE SELECT ON ALL MBEANS FROM {}", 403),
    ],
)
def test_remembered_credentials_follow_the_role(realm, change, status):
    name = realm.role("SELECT ON ALL MBEANS").name
    assert {status_of(realm.host, basic(name)) for _ in range(4)} == {200}
    realm.root.run(change.format(name))
    assert {status_of(realm.host, basic(name)) for _ in range(4)} == {status}


def test_a_revoke_reaches_an_open_connection_of_the_data_api(realm):
    keyspace = realm.keyspace()
    user = realm.role(f"CREATE ON KEYSPACE {keyspace}")
    with Endpoint(realm.host, f"/v1/{keyspace}") as space:
        space.post(b'{"createCollection": {"name": "c"}}', **data_token(user.name))
        assert "data" in (space / "c").post(b'{"find": {}}', **data_token(user.name))[1]
        realm.root.run(f"REVOKE SELECT ON {keyspace}.c FROM {user.name}")
        _, reply = (space / "c").post(b'{"find": {}}', **data_token(user.name))
        assert reply["errors"][0]["errorCode"] == "UNAUTHORIZED_ACCESS"


def test_with_logins_any_host_name_will_do_but_no_other_origin(realm):
    root = basic(SUPERUSER, SUPERUSER_PASSWORD) | {"Host": "db.example:8181"}
    assert status_of(realm.host, root) == 200
    assert status_of(realm.host, root | {"Origin": "https://db.example:8181"}) == 200
    for origin in ("https://other.example", "null", "http://db.example:8181.other.example"):
        assert status_of(realm.host, root | {"Origin": origin}) == 403


def test_the_tools_log_in(secured, realm, tmp_path, monkeypatch):
    file = tmp_path / "passwords"
    file.write_text(f"# comment\r\ncassandra2 other\r\ncassandra {SUPERUSER_PASSWORD}\r\n")
    host = ["-h", realm.host]
    assert "UN" in manto(*AS_ROOT, *host, "status").stdout
    manto(*host, "status", "--username=cassandra", "-pwf", file)
    assert SUPERUSER in manto("cql", *host, *AS_ROOT, "-e", "LIST USERS").stdout
    manto("bench", *host, *AS_ROOT, "--rows", 10, "--connections", 2, "load")
    for tool in (["status"], ["cql", "-e", "LIST USERS"]):
        assert "--username" in manto(*tool, *host, check=False).stderr
        wrong = manto(*tool, *host, "-u", SUPERUSER, "-pw", "wrong", check=False)
        assert wrong.returncode == 1 and "password are incorrect" in wrong.stderr
        assert "needs a password" in manto(*tool, "-u", SUPERUSER, check=False).stderr
    monkeypatch.setenv("MANTO_USERNAME", SUPERUSER)
    monkeypatch.setenv("MANTO_PASSWORD", SUPERUSER_PASSWORD)
    secured.admin("info")


def test_the_audit_log_has_logins_changes_and_refusals(secured, realm):
    keyspace = realm.keyspace()
    user = realm.role(f"CREATE ON KEYSPACE {keyspace}", "EXECUTE ON ALL MBEANS")
    create = f'CREATE TABLE {keyspace}.t (\n"k""" int PRIMARY KEY)'
    user.run(create, f"SELECT * FROM {keyspace}.t")
    user.denied(f"DROP KEYSPACE {keyspace}")
    refusal(BAD_CREDENTIALS, realm.connect().log_in, user.name, "wrong")
    secured.admin("-u", user.name, "-pw", PASSWORD, "flush", keyspace)
    command = {"createCollection": {"name": "c"}}
    http_request(realm.host, "POST", f"/v1/{keyspace}", data_token(user.name), command)
    user.run(f"SELECT * FROM {keyspace}.c")

    def events(file):
        lines = audit_lines(secured, file)
        assert all(line["time"].startswith("2") for line in lines)
        return [line for line in lines if user.name in (line.get("user"), line.get("name"))]

    changes = events("changes.log")
    assert [(line["type"], line["user"]) for line in changes] == [
        ("CREATE_ROLE", SUPERUSER),
        ("GRANT", SUPERUSER),
        ("GRANT", SUPERUSER),
        ("CREATE_TABLE", user.name),
        ("ADMIN", user.name),
        ("CREATE_TABLE", user.name),
    ]
    assert changes[0]["operation"].endswith("WITH LOGIN = true AND HASHED PASSWORD = '*******'")
    assert [changes[3][key] for key in ("keyspace", "name")] == [keyspace, "t"]
    assert changes[3]["operation"] == create.replace("\n", " ")
    assert changes[4]["operation"] == f"flush keyspace={keyspace}"
    assert changes[3]["source"] == changes[4]["source"] == user.socket.getsockname()[0]
    assert [(line["type"], "error" in line) for line in events("access.log")[:4]] == [
        ("LOGIN_SUCCESS", False),
        ("DROP_KEYSPACE", True),
        ("LOGIN_ERROR", True),
        ("LOGIN_SUCCESS", False),
    ]


def test_padding_neither_hides_a_change_nor_pushes_others_out(secured, realm):
    keyspace, padding = realm.keyspace(), "x" * 70_000
    user, idle = realm.role(f"ALL ON KEYSPACE {keyspace}"), realm.role()
    grant = f"MODIFY ON KEYSPACE {keyspace} TO {idle.name}"
    idle.run(f'DROP INDEX IF EXISTS {keyspace}."{padding}"')
    idle.invalid(f"ALTER ROLE {idle.name} WITH OPTIONS = {{'a': '{padding}'}}")
    idle.run(f"ALTER ROLE {idle.name} /* {padding} */ WITH HASHED PASSWORD = '{HASH}' -- old")
    user.run(
        f"/*{padding}*/ GRANT {grant} --{padding}",
        f"REVOKE {'SELECT, ' * 9000}" + grant.replace("TO", "FROM"),
    )
    http_request(
        realm.host, "POST", "/v1", data_token(user.name), {"dropKeyspace": {"name": keyspace}}
    )

    def operations(file, role):
        lines = audit_lines(secured, file)
        return [line["operation"] for line in lines if line.get("user") == role.name]

    assert [text[:4] for text in operations("access.log", idle)] == ["CQL", "DROP", "ALTE"]
    assert operations("changes.log", idle) == [
        f"ALTER ROLE {idle.name} WITH HASHED PASSWORD = '*******'"
    ]
    granted, revoked, dropped = operations("changes.log", user)
    assert (granted, dropped) == (f"GRANT {grant}", "dropKeyspace")
    assert revoked.endswith(f"{keyspace} FROM {idle.name}") and len(revoked) < 66_000


@pytest.mark.parametrize("path", ["/v1", "/restore/rows"])
def test_a_stranger_cannot_hold_the_memory_for_bodies(realm, shards, path):
    head = f"POST {path} HTTP/1.1\r\nHost: a\r\nContent-Length: {20 << 20}\r\n\r\n".encode()
    root = data_token(SUPERUSER, SUPERUSER_PASSWORD)
    with ExitStack() as stack:
        strangers = [
            stack.enter_context(socket.create_connection((realm.host, HTTP_PORT), PATIENCE_SECONDS))
            for _ in range(shards)
        ]
        for stranger in strangers:
            stranger.sendall(head + b" " * (10 << 20))
        with Endpoint(realm.host) as endpoint:
            assert "status" in endpoint.post(b'{"findKeyspaces": {}}'.ljust(1 << 20), **root)[1]
        for stranger in strangers:
            stranger.sendall(b" " * (10 << 20))
            assert stranger.recv(12) == b"HTTP/1.1 401"


def test_no_secret_is_shown_anywhere(secured, realm):
    secret, name, root, seen = "Xyzzy", unique_name("r"), realm.root, []
    for statement in [
        f"CREATE ROLE {name} WITH PASSWORD = '{secret}' AND LOGIN = true",
        f"ALTER ROLE {name} WITH HASHED PASSWORD = '{secret}'",
        f"ALTER USER {name} WITH HASHED PASSWORD $${secret}$$",
        f"ALTER ROLE {name} WITH PASSWORD = '{secret}' AND LOGN = true",
        f"ALTER ROLE {name} WITH PASSWORD = '{secret}' AND",
        f"ALTER ROLE {name} WITH PASSWORD = 'a'{secret}'",
        f"ALTER ROLE {name} WITH PASSWORD = '{secret}",
        f'ALTER ROLE {name} WITH PASSWORD = "{secret}"',
        f"ALTER ROLE {name} WITH PASSWORD = {secret}",
        f"ALTER ROLE {name} WITH PASSWORD '{secret}'",
        f"ALTER ROLE {name} WITH PASWORD = '{secret}'",
        f"ALTER USER {name} IDENTIFIED BY '{secret}'",
        f"ALTR ROL {name} WITH PASSWORD = '{secret}'",
        f"USE system; create user {name} with password '{secret}'",
        f"CREATE ROLE {name} WITH PASSWORD = '{secret}' AND ACCESS FROM CIDRS {{'a'}}",
        f"CREATE ROLE {name} WITH PASSWORD = '{secret}\0'",
        f"CREATE ROLE {name} WITH PASSWORD = '{secret}".encode() + b"\xff'",
    ]:
        text = wire.sized(statement)
        seen.append(root.call(wire.QUERY, text + root.parameters(), flags=wire.TRACING).data)
        seen.append(root.call(wire.PREPARE, text, flags=wire.TRACING).data)
    ids = root.prepare(f"ALTER ROLE {name} WITH HASHED PASSWORD = '{HASH}'")
    assert decode(root.call(wire.EXECUTE, root.execute_body(ids), flags=wire.TRACING)).trace_id
    seen.append(refusal(BAD_CREDENTIALS, realm.connect().log_in, name, secret))
    refusal(BAD_CREDENTIALS, realm.connect().log_in, secret, name)
    seen.append(http_request(realm.host, "GET", "/admin/info", {"Token": secret}).text)
    seen.append(manto("status", f"--pasword={secret}", check=False).stderr)
    for table in ("traces.sessions", "traces.events", "views.settings", "views.clients"):
        seen.append(root.run(f"SELECT * FROM system_{table}"))
    seen.append(root.run("SELECT * FROM system.prepared_statements"))
    seen += [secured.log(), *(path.read_text() for path in (secured.data / "audit").iterdir())]
    everything = repr(seen)
    assert f"Parsing CREATE ROLE {name} WITH PASSWORD = *******" in everything
    assert "'superuser_password', '<REDACTED>'" in everything
    for hidden in (secret, HASH[7:], SUPERUSER_PASSWORD):
        assert hidden not in everything, everything[everything.find(hidden) - 200 :][:300]
    stored = b"".join(path.read_bytes() for path in (secured.data / "metadata").iterdir())
    assert name.encode() in stored and secret.encode() not in stored


def refused_start(node):
    result = manto(*node.serve_arguments(), check=False)
    assert result.returncode != 0
    return result.stderr


def test_there_is_no_default_password_and_a_lost_one_can_be_reset(new_node, tmp_path):
    node = new_node("--auth", start=False, shards=1)
    assert "MANTO_SUPERUSER_PASSWORD" in refused_start(node)
    node.options = ["--auth", "--superuser-password", "shown"]
    assert "not on the command line" in refused_start(node)
    node.options, node.environment = ["--auth"], WITH_SUPERUSER
    with Realm(node.start().address) as realm:
        name = realm.role("SELECT ON ALL MBEANS").name
        realm.root.run(f"ALTER ROLE cassandra WITH HASHED PASSWORD = '{HASH}' AND LOGIN = false")
    node.kill()

    node.options = []
    node.start()
    assert status_of(node.address, {}) == 401
    assert status_of(node.address, basic(SUPERUSER, SUPERUSER_PASSWORD)) == 401
    node.options, node.environment = ["--reset-superuser"], {"MANTO_SUPERUSER_PASSWORD": "again"}
    with Realm(node.restart().address, "again") as realm:
        assert realm.root.run(f"LIST ALL OF {name}") == [(name, name, "<all mbeans>", "SELECT")]
    assert "RESET_SUPERUSER" in [line["type"] for line in audit_lines(node, "changes.log")]


def test_cassandras_keys_can_ask_for_logins_without_permissions(new_node, tmp_path):
    config = tmp_path / "cassandra.yaml"
    node = new_node("--config", config, start=False, shards=1, environment=WITH_SUPERUSER)
    config.write_text("authorizer: CassandraAuthorizer\n")
    assert "needs logins" in refused_start(node)
    config.write_text("authenticator: com.example.Ldap\n")
    assert "AllowAllAuthenticator or PasswordAuthenticator" in refused_start(node)
    config.write_text(
        "authenticator: org.apache.cassandra.auth.PasswordAuthenticator\n"
        "authorizer: AllowAllAuthorizer\naudit_log_size: 16KiB\n"
    )
    with Realm(node.start().address) as realm:
        keyspace, user = realm.keyspace(), realm.role()
        user.run(f"CREATE TABLE {keyspace}.t (k int PRIMARY KEY)")
        assert "AllowAllAuthorizer" in user.invalid(f"GRANT ALL ON ALL KEYSPACES TO {user.name}")
        user.denied("ALTER ROLE cassandra WITH PASSWORD = 'mine'")
        for letter in "abcdefghij":
            user.run(f"ALTER TABLE {keyspace}.t WITH comment = '{letter * 1000}'")
        sizes = {path.name: path.stat().st_size for path in (node.data / "audit").iterdir()}
        assert 4096 <= sizes["changes.log.1"] < 6000 and sizes.get("changes.log", 0) < 4096
    config.write_text("authenticator: PasswordAuthenticator\n")
    with Realm(node.restart().address) as realm:
        realm.connect().log_in(user.name).denied(f"DROP TABLE {keyspace}.t")


def test_a_node_without_logins_can_be_given_host_names_and_an_audit_log(new_node):
    node = new_node("--http-hosts", "db,db.example", "--audit-log", "true", shards=1)
    hosts = ("db:8181", "DB.example", "db.example.other", "")
    assert [status_of(node.address, {"Host": host}) for host in hosts] == [200, 200, 403, 403]
    node.flush()
    assert [line["operation"] for line in audit_lines(node, "changes.log")] == ["flush"]


def test_without_logins_there_are_no_roles_and_masks_hide_nothing(cql, table):
    with closing(wire.Connection(cql.hosts[0].address, 4).start()) as client:
        for statement in ("CREATE ROLE r", "LIST ROLES", "GRANT ALL ON ALL KEYSPACES TO r"):
            assert "not anonymous" in client.query(statement).error(0x2100)
    name = table("k int MASKED WITH mask_null() PRIMARY KEY")
    cql.execute(f"INSERT INTO {name} (k) VALUES (1)")
    assert cql.execute(f"SELECT k FROM {name} WHERE k = 1").one() == (1,)


def test_one_node_with_auth_protects_the_whole_cluster(new_node):
    first = new_node(shards=1)
    with closing(wire.Connection(first.address, 4).start()) as anonymous:
        seeds = ["--seeds", first.address]
        second = new_node(*seeds, "--auth", "--dc", "far", shards=1, environment=WITH_SUPERUSER)
        assert anonymous.is_closed()
    assert status_of(first.address, {}) == 401

    with Realm(first.address) as near, Realm(second.address) as far:
        user = near.role(
            "SELECT ON ALL MBEANS",
            "SELECT ON system_views.settings",
            options="AND ACCESS TO DATACENTERS {'datacenter1'}",
        )
        message = refusal(BAD_CREDENTIALS, far.connect().log_in, user.name)
        assert message == "You do not have access to this datacenter (far)"
        assert [status_of(n.address, basic(user.name)) for n in (first, second)] == [200, 403]

        # It gets the roles as a snapshot, and not entry by entry.
        third = new_node(*seeds, shards=1)
        with Realm(third.address) as late:
            for listing in ("LIST ROLES", "LIST ALL"):
                assert late.root.run(listing) == near.root.run(listing)
        third.stop()
        user.run("SELECT * FROM system_views.settings")
        far.root.run(f"REVOKE SELECT ON system_views.settings FROM {user.name}")
        user.denied("SELECT * FROM system_views.settings")
        with Realm(third.start().address) as late:
            late.connect().log_in(user.name).denied("SELECT * FROM system_views.settings")
        far.root.run(f"ALTER ROLE {user.name} WITH ACCESS TO DATACENTERS {{'far'}}")
        assert "this datacenter" in user.denied("USE system")


def test_a_node_that_waits_for_its_cluster_takes_only_the_first_password(new_node):
    node = new_node("--auth", start=False, shards=1, environment=WITH_SUPERUSER)
    node.options += ["--seeds", node.address]
    node.start(wait=False)
    wait_for(lambda: "waiting for a seed" in node.log(), "the node to wait")
    assert node.admin("init", check=False).returncode == 1
    assert node.admin("init", "-u", SUPERUSER, "-pw", "wrong", check=False).returncode == 1
    node.admin("init", *AS_ROOT)
    node.wait_until_ready()
    node.admin("status", *AS_ROOT)
