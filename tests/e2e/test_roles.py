"""Roles, GRANT, REVOKE and LIST, in Cassandra's words."""

import pytest
from logins import BAD_CREDENTIALS, HASH, PASSWORD, SIMPLE, UNAUTHORIZED, decode, refusal

import wire
from harness import unique_name

ON_TABLE = ["ALTER", "DROP", "SELECT", "MODIFY", "AUTHORIZE", "UNMASK", "SELECT_MASKED"]


@pytest.fixture
def root(realm):
    return realm.root


@pytest.fixture
def shop(realm):
    keyspace = realm.keyspace()
    realm.root.run(
        f"CREATE TABLE {keyspace}.t (k int PRIMARY KEY, v int)",
        f"CREATE TABLE {keyspace}.other (k int PRIMARY KEY, v int)",
        f"INSERT INTO {keyspace}.t (k, v) VALUES (1, 2)",
    )
    return keyspace


def grants_of(root, name):
    return [row[2:] for row in root.run(f"LIST ALL PERMISSIONS OF {name}") or []]


def test_a_role_is_created_altered_and_dropped(realm, root):
    name = unique_name("r")
    root.run(f"CREATE ROLE {name} WITH PASSWORD = 'it''s één'")
    assert root.run(f"LIST ROLES OF {name}") == [(name, False, False, {}, "n/a")]
    message = refusal(BAD_CREDENTIALS, realm.connect().log_in, name, "it's één")
    assert message == f"{name} is not permitted to log in"
    assert root.invalid(f"CREATE ROLE {name}") == f"{name} already exists"
    root.run(f"CREATE ROLE IF NOT EXISTS {name} WITH SUPERUSER = true")
    root.run(f"ALTER ROLE {name} WITH LOGIN = TRUE")
    assert root.run(f"LIST ROLES OF {name}") == [(name, False, True, {}, "ALL")]
    realm.connect().log_in(name, "it's één")

    root.run(f"ALTER ROLE {name} WITH HASHED PASSWORD = '{HASH}'")
    message = refusal(BAD_CREDENTIALS, realm.connect().log_in, name, "it's één")
    assert message == f"Provided username {name} and/or password are incorrect"
    realm.connect().log_in(name)
    root.run(f"DROP ROLE {name}", f"DROP ROLE IF EXISTS {name}")
    root.run(f"ALTER ROLE IF EXISTS {name} WITH LOGIN = true")
    refusal(BAD_CREDENTIALS, realm.connect().log_in, name)


def test_users_are_roles_whose_bare_names_keep_their_case(realm, root):
    name = unique_name("User")
    root.run(f"CREATE USER {name} WITH HASHED PASSWORD '{HASH}' SUPERUSER")
    assert (name, True, "ALL") in realm.connect().log_in(name).run("LIST USERS")
    root.run(f"ALTER USER '{name}' NOSUPERUSER")
    assert realm.connect().log_in(name).run("LIST USERS") == [(name, False, "ALL")]
    assert root.run(f'LIST ROLES OF "{name}"') == [(name, False, True, {}, "ALL")]
    root.invalid(f"DROP ROLE {name}")
    root.run(f"DROP USER {name}")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("CREATE ROLE ''", "Role name can't be an empty string"),
        ("ALTER ROLE cassandra", "ALTER [ROLE|USER] can't be empty"),
        ("ALTER ROLE absent WITH LOGIN = true", "Role absent doesn't exist"),
        ("DROP ROLE absent", "absent doesn't exist"),
        ("DROP ROLE cassandra", "Cannot DROP primary role for current login"),
        ("CREATE ROLE r WITH HASHED PASSWORD = 'x'", "Invalid hashed password value"),
        ("CREATE ROLE r WITH OPTIONS = {'a': 'b'}", "doesn't support OPTIONS"),
        ("CREATE ROLE r WITH ACCESS TO DATACENTERS {'moon'}", "DATACENTERS '[moon]'"),
        ("GRANT absent TO cassandra", "absent doesn't exist"),
        ("GRANT cassandra TO cassandra", "cassandra is a member of cassandra"),
        ("GRANT SELECT ON ALL KEYSPACES TO absent", "Role absent doesn't exist"),
        ("GRANT DROP ON KEYSPACE no TO cassandra", "Resource <keyspace no> doesn't exist"),
        ("REVOKE DROP ON no.t FROM cassandra", "Resource <table no.t> doesn't exist"),
        ("GRANT DROP ON ROLE no TO cassandra", "Resource <role no> doesn't exist"),
        ("GRANT SELECT ON MBEAN 'a:b=c' TO cassandra", "Resource <mbean a:b=c> doesn't exist"),
        ("GRANT DROP ON t TO cassandra", "No keyspace has been specified"),
        ("LIST ROLES OF absent", "<role absent> doesn't exist"),
        ("LIST ALL ON ALL TABLES IN KEYSPACE no", "<all tables in no> doesn't exist"),
    ],
)
def test_invalid_statements(root, statement, message):
    assert message in root.invalid(statement)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("GRANT EXECUTE ON ALL KEYSPACES TO r", "DataResource does not support any"),
        ("GRANT SELECT ON ALL ROLES TO r", "RoleResource does not support any"),
        ("CREATE ROLE r WITH LOGIN = true AND LOGIN = true", "Multiple definition for property"),
        ("CREATE ROLE r WITH PASSWORD = 'a' AND HASHED PASSWORD = 'b'", "mutually exclusive"),
        ('CREATE USER "r"', "not supported for user names"),
        ("DROP ROLE ?", "Bind variables cannot be used for role names"),
    ],
)
def test_malformed_statements(root, statement, message):
    assert message in refusal(wire.SYNTAX_ERROR, root.run, statement)


@pytest.mark.manto_only
def test_limits_on_names_and_passwords(realm, root):
    assert "at most 1024" in root.invalid(f"CREATE ROLE {'r' * 1025}")
    assert "at most 14" in root.invalid(
        f"CREATE ROLE r WITH HASHED PASSWORD = '{HASH.replace('$04$', '$15$')}'"
    )
    name, password = unique_name("r"), "x" * 600
    result = root.ask(f"CREATE USER {name} WITH PASSWORD '{password}'")
    assert result.warnings == ["Only the first 72 bytes of a password count"]
    realm.connect().log_in(name, password)


@pytest.mark.parametrize(
    ("resource", "covers_other"),
    [
        ("{}.t", False),
        ("ALL TABLES IN KEYSPACE {}", True),
        ("KEYSPACE {}", True),
        ("ALL KEYSPACES", True),
    ],
)
def test_a_grant_covers_what_is_in_its_resource(realm, shop, resource, covers_other):
    user = realm.role(f"SELECT ON {resource.format(shop)}")
    assert user.run(f"SELECT v FROM {shop}.t") == [(2,)]
    assert user.denied(f"DELETE FROM {shop}.t WHERE k = 1") == (
        f"User {user.name} has no MODIFY permission on <table {shop}.t> or any of its parents"
    )
    (user.run if covers_other else user.denied)(f"SELECT v FROM {shop}.other")
    user.denied("SELECT * FROM system_auth.roles")


def test_a_grant_on_one_keyspace_gives_nothing_in_another(realm, shop):
    user = realm.role(f"ALL ON KEYSPACE {realm.keyspace()}")
    user.denied(f"SELECT v FROM {shop}.t")
    user.denied(f"CREATE TABLE {shop}.u (k int PRIMARY KEY)")
    user.run(f"USE {shop}")
    user.denied("TRUNCATE t")


def test_roles_inherit_through_any_number_of_others(realm, root, shop):
    top, middle = sorted([unique_name("g"), unique_name("g")])
    root.run(f"CREATE ROLE {top}", f"CREATE ROLE {middle}", f"GRANT {top} TO {middle}")
    root.run(f"GRANT SELECT ON {shop}.t TO {top}")
    user = realm.role(middle)
    assert user.run(f"SELECT v FROM {shop}.t") == [(2,)]
    assert [row[0] for row in user.run("LIST ROLES")] == [top, middle, user.name]
    assert [row[0] for row in user.run("LIST ROLES NORECURSIVE")] == [middle, user.name]
    assert user.run(f"LIST ALL OF {user.name}") == [(top, top, f"<table {shop}.t>", "SELECT")]
    assert root.invalid(f"GRANT {user.name} TO {top}") == f"{user.name} is a member of {top}"
    assert root.invalid(f"REVOKE {top} FROM {user.name}") == f"{user.name} is not a member of {top}"

    root.run(f"DROP ROLE {middle}", f"CREATE ROLE {middle}", f"GRANT {top} TO {middle}")
    user.denied(f"SELECT v FROM {shop}.t")
    root.run(f"GRANT {middle} TO {user.name}", f"ALTER ROLE {top} WITH SUPERUSER = true")
    user.run(f"TRUNCATE {shop}.other")


def test_a_role_keeps_what_its_other_roles_give(realm, root, shop):
    top, left, right = sorted(unique_name("g") for _ in range(3))
    root.run(*(f"CREATE ROLE {name}" for name in (top, left, right)))
    root.run(f"GRANT {top} TO {left}", f"GRANT {top} TO {right}")
    root.run(f"GRANT SELECT ON {shop}.t TO {top}", f"GRANT SELECT ON {shop}.other TO {left}")
    user = realm.role(right, left)
    assert [row[0] for row in user.run("LIST ROLES")] == [top, left, right, user.name]
    user.run(f"SELECT v FROM {shop}.other")

    root.run(f"REVOKE {left} FROM {user.name}")
    assert [row[0] for row in user.run("LIST ROLES")] == [top, right, user.name]
    assert user.run(f"SELECT v FROM {shop}.t") == [(2,)]
    user.denied(f"SELECT v FROM {shop}.other")


def test_a_grant_on_one_function_is_not_one_on_all(realm, root, shop):
    user = realm.role()
    message = root.invalid(f"GRANT EXECUTE ON FUNCTION {shop}.f(int, text) TO {user.name}")
    assert message == f"Resource <function {shop}.f(int, text)> doesn't exist"
    assert grants_of(root, user.name) == []


def test_a_revoke_reaches_open_connections_and_prepared_statements(realm, root, shop):
    users = [realm.role(f"SELECT, MODIFY ON {shop}.t") for _ in range(5)]
    user = users[0]
    read = user.prepare(f"SELECT v FROM {shop}.t WHERE k = ?")
    write = user.prepare(f"UPDATE {shop}.t SET v = 2 WHERE k = 1")
    batch = b"\0" + wire.short(1) + b"\1" + write + wire.short(0) + user.parameters()
    actions = [
        lambda client: decode(client.execute(read, wire.integer(1))),
        lambda client: decode(client.execute(write)),
        lambda client: decode(client.call(wire.BATCH, batch)),
    ]
    for action in actions:
        for client in users:
            action(client)
    root.run(f"REVOKE SELECT, MODIFY ON {shop}.t FROM {user.name}")
    for action in actions:
        for client in users[1:]:
            action(client)
            refusal(UNAUTHORIZED, action, user)
    root.run(f"GRANT ALL ON KEYSPACE {shop} TO {user.name}")
    for action in actions:
        action(user)


def test_a_role_that_may_no_longer_log_in_can_do_nothing(realm, root):
    user = realm.role()
    root.run(f"ALTER ROLE {user.name} WITH LOGIN = false")
    user.denied("SELECT key FROM system.local")
    root.run(f"ALTER ROLE {user.name} WITH LOGIN = true")
    user.run("SELECT key FROM system.local")
    root.run(f"DROP ROLE {user.name}")
    user.denied("SELECT key FROM system.local")


@pytest.mark.manto_only
def test_a_connection_does_not_pass_to_a_new_role_of_the_same_name(realm, root):
    user = realm.role()
    root.run(f"DROP ROLE {user.name}", f"CREATE USER {user.name} SUPERUSER")
    user.denied("SELECT key FROM system.local")


def test_creators_get_all_on_what_they_create_until_it_is_dropped(realm, root, shop):
    user = realm.role(f"CREATE ON KEYSPACE {shop}")
    user.run(f"CREATE TABLE IF NOT EXISTS {shop}.t (k int PRIMARY KEY, v int)")
    user.run(f"CREATE TABLE {shop}.own (k int PRIMARY KEY)", f"SELECT * FROM {shop}.own")
    kept = [(f"<keyspace {shop}>", "CREATE")]
    assert grants_of(root, user.name) == kept + [(f"<table {shop}.own>", p) for p in ON_TABLE]
    root.run(f"DROP TABLE {shop}.own", f"CREATE TABLE {shop}.own (k int PRIMARY KEY)")
    assert grants_of(root, user.name) == kept

    user = realm.role("CREATE ON ALL KEYSPACES", "CREATE ON ALL ROLES")
    kept, name = grants_of(root, user.name), unique_name("n")
    user.run(f"CREATE KEYSPACE {name} WITH replication = {SIMPLE}", f"CREATE ROLE {name}")
    user.run(f"CREATE TABLE {name}.t (k int PRIMARY KEY)")
    assert {resource for resource, _ in set(grants_of(root, user.name)) - set(kept)} == {
        f"<keyspace {name}>",
        f"<table {name}.t>",
        f"<all functions in {name}>",
        f"<role {name}>",
    }
    user.run(f"DROP KEYSPACE {name}", f"DROP ROLE {name}")
    assert grants_of(root, user.name) == kept


def test_list_permissions_by_resource_and_permission(realm, root, shop):
    name = realm.role(f"SELECT, MODIFY ON {shop}.t", f"DROP ON KEYSPACE {shop}").name
    table = [(name, name, f"<table {shop}.t>", p) for p in ("SELECT", "MODIFY")]
    keyspace = [(name, name, f"<keyspace {shop}>", "DROP")]
    assert root.run(f"LIST ALL PERMISSIONS ON {shop}.t OF {name}") == keyspace + table
    assert root.run(f"LIST ALL ON TABLE {shop}.t OF {name} NORECURSIVE") == table
    assert root.run(f"LIST MODIFY PERMISSION OF {name}") == table[1:]
    assert root.run(f"LIST ALTER OF {name}") is None
    assert table[0] in root.run(f"LIST SELECT ON {shop}.t")
    assert root.ask(f"GRANT SELECT, DROP ON {shop}.t TO {name}").warnings == [
        f"Role '{name}' was already granted SELECT on <table {shop}.t>"
    ]
    assert root.ask(f"REVOKE ALTER ON {shop}.t FROM {name}").warnings == [
        f"Role '{name}' was not granted ALTER on <table {shop}.t>"
    ]


def test_what_only_a_superuser_may_do(realm, root):
    user, other = realm.role("ALL ON ALL ROLES"), realm.role().name
    assert "Only superusers" in user.denied("CREATE ROLE r WITH SUPERUSER = true")
    assert "Only superusers" in user.denied(f"ALTER ROLE {other} WITH SUPERUSER = false")
    assert "Only superusers" in user.denied(f"ALTER ROLE {other} WITH ACCESS TO ALL DATACENTERS")
    assert "Only superusers" in user.denied("DROP ROLE cassandra")
    assert "alter LOGIN" in user.denied(f"ALTER ROLE {user.name} WITH LOGIN = true")
    assert "your own superuser" in root.denied("ALTER ROLE cassandra WITH SUPERUSER = false")
    assert "strictly limited" in root.denied(f"GRANT MODIFY ON KEYSPACE system_auth TO {other}")
    assert "not user-modifiable" in root.denied("DROP TABLE system.local")


@pytest.mark.manto_only
def test_managing_roles_is_no_way_to_become_a_superuser(realm):
    user, deputy = realm.role("ALL ON ALL ROLES"), realm.role("cassandra").name
    for target in ("cassandra", deputy):
        assert "Only superusers" in user.denied(f"GRANT {target} TO {user.name}")
        assert "Only superusers" in user.denied(f"ALTER ROLE {target} WITH PASSWORD = 'mine'")


@pytest.mark.manto_only
def test_a_role_may_change_its_own_password_and_see_its_own_grants(realm):
    user = realm.role()
    user.run(f"ALTER ROLE {user.name} WITH PASSWORD = 'new'", f"LIST ALL OF {user.name}")
    realm.connect().log_in(user.name, "new")
    refusal(BAD_CREDENTIALS, realm.connect().log_in, user.name, PASSWORD)
    assert user.denied("LIST ALL") == "You are not authorized to view everyone's permissions"


def test_system_auth_shows_the_roles(realm, root, shop):
    group = unique_name("g")
    root.run(f"CREATE ROLE {group}")
    name = realm.role(
        group,
        f"SELECT, MODIFY ON ALL TABLES IN KEYSPACE {shop}",
        "EXECUTE ON ALL MBEANS",
        options="AND ACCESS TO DATACENTERS {'datacenter1'}",
    ).name
    reader = realm.role("SELECT ON KEYSPACE system_auth")

    def rows(table, key, column="role"):
        return reader.run(f"SELECT * FROM system_auth.{table} WHERE {column} = '{key}'")

    assert rows("roles", name) == [(name, True, False, {group}, HASH)]
    assert rows("roles", group) == [(group, False, False, None, None)]
    assert rows("role_members", group) == [(group, name)]
    path = f"data/{shop}/*"
    assert rows("role_permissions", name) == [
        (name, path, {"MODIFY", "SELECT"}),
        (name, "mbean", {"EXECUTE"}),
    ]
    assert rows("resource_role_permissons_index", path, "resource") == [(path, name)]
    assert rows("network_permissions", f"roles/{name}") == [(f"roles/{name}", {"datacenter1"})]
    assert rows("roles", "cassandra")[0][4].startswith("$2a$10$")
    tables = "SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'system_auth'"
    assert len(reader.run(tables)) == len(reader.run("DESCRIBE KEYSPACE system_auth")) - 1 == 8
    assert [row[2] for row in reader.run("DESCRIBE KEYSPACES")].count("system_auth") == 1
