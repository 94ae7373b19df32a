"""Every statement and HTTP command against every permission.

Each row says what its command takes. The command must work for a role that has just that, and for
each role that lacks only one permission it must be refused exactly if the row names that one. The
last tests read the product's own lists of commands, and fail for one that has no row.
"""

import json
import re
from dataclasses import dataclass
from functools import cache

import pytest
from logins import (
    SIMPLE,
    SUPERUSER,
    SUPERUSER_PASSWORD,
    UNAUTHORIZED,
    Refusal,
    basic,
    data_token,
    http_request,
)

from harness import ROOT, manto

RESOURCES = {
    "data": ("ALL KEYSPACES", "CREATE ALTER DROP SELECT MODIFY AUTHORIZE UNMASK SELECT_MASKED"),
    "roles": ("ALL ROLES", "CREATE ALTER DROP AUTHORIZE DESCRIBE"),
    "mbeans": ("ALL MBEANS", "SELECT MODIFY AUTHORIZE DESCRIBE EXECUTE"),
    "functions": ("ALL FUNCTIONS", "CREATE ALTER DROP AUTHORIZE EXECUTE"),
}
EVERY = frozenset(
    f"{kind}:{name}" for kind, (_, names) in RESOURCES.items() for name in names.split()
)
# In place of permissions.
LOGIN, NOTHING, SUPER = "", "no login", "superuser"


@dataclass
class Row:
    name: str
    needs: str
    command: object = None
    before: tuple = ()  # Statements after which the command can run again.

    @property
    def permissions(self):
        return frozenset(word if ":" in word else f"data:{word}" for word in self.needs.split())


def row(name, needs, command=None, *before):
    return Row(name, needs, command, before)


TABLE = "(k int PRIMARY KEY, v int)"
VIEW = "AS SELECT * FROM mx.base WHERE k IS NOT NULL PRIMARY KEY (k)"
MAKE_KEYSPACE = f"CREATE KEYSPACE IF NOT EXISTS mx2 WITH replication = {SIMPLE}"
DROP_KEYSPACE = "DROP KEYSPACE IF EXISTS mx2"
MAKE_TABLE = f"CREATE TABLE IF NOT EXISTS mx.u {TABLE}"
MAKE_TYPE = "CREATE TYPE IF NOT EXISTS mx.y (a int)"
MAKE_INDEX = "CREATE INDEX IF NOT EXISTS i ON mx.t (v)"
MAKE_VIEW = f"CREATE MATERIALIZED VIEW IF NOT EXISTS mx.w {VIEW}"
MAKE_ROLE = "CREATE ROLE IF NOT EXISTS mx_new"
WRITE = "UPDATE mx.t SET v = 1 WHERE k = 1"
UNGRANT = ("DROP ROLE IF EXISTS mx_new", MAKE_ROLE)

STATEMENTS = [
    row("SELECT", "SELECT", "SELECT * FROM mx.t"),
    row("SELECT", "SELECT", "SELECT * FROM mx.w", MAKE_VIEW),
    row("SELECT", LOGIN, "SELECT * FROM system.local"),
    row("SELECT", LOGIN, "SELECT * FROM system_schema.keyspaces"),
    row("SELECT", SUPER, "SELECT * FROM system_auth.roles"),
    row("SELECT", SUPER, "SELECT * FROM system_views.clients"),
    row("INSERT", "MODIFY", "INSERT INTO mx.t (k) VALUES (1)"),
    row("INSERT", "MODIFY", "INSERT INTO mx.t JSON '{\"k\": 1}'"),
    row("INSERT", "MODIFY SELECT", "INSERT INTO mx.t (k) VALUES (1) IF NOT EXISTS"),
    row("INSERT", "MODIFY SELECT", "INSERT INTO mx.base (k) VALUES (1)", MAKE_VIEW),
    row("UPDATE", "MODIFY", WRITE),
    row("UPDATE", "MODIFY SELECT", f"{WRITE} IF v = 1"),
    row("DELETE", "MODIFY", "DELETE FROM mx.t WHERE k = 1"),
    row("DELETE", "MODIFY SELECT", "DELETE FROM mx.t WHERE k = 1 IF EXISTS"),
    row("BATCH", "MODIFY", f"BEGIN BATCH {WRITE} APPLY BATCH"),
    row("BATCH", "MODIFY SELECT", f"BEGIN BATCH {WRITE}; {WRITE} IF EXISTS APPLY BATCH"),
    row("USE", LOGIN, "USE mx"),
    row("DESCRIBE", LOGIN, "DESCRIBE TABLE mx.t"),
    row("TRUNCATE", "MODIFY", "TRUNCATE mx.t"),
    row("CREATE_KEYSPACE", "CREATE", MAKE_KEYSPACE, DROP_KEYSPACE),
    row("ALTER_KEYSPACE", "ALTER", "ALTER KEYSPACE mx WITH durable_writes = true"),
    row("DROP_KEYSPACE", "DROP", "DROP KEYSPACE mx2", MAKE_KEYSPACE),
    row("CREATE_TABLE", "CREATE", MAKE_TABLE, "DROP TABLE IF EXISTS mx.u"),
    row("ALTER_TABLE", "ALTER", "ALTER TABLE mx.t WITH comment = 'c'"),
    row("DROP_TABLE", "DROP", "DROP TABLE mx.u", MAKE_TABLE),
    row("CREATE_TYPE", "CREATE", MAKE_TYPE),
    row("ALTER_TYPE", "ALTER", "ALTER TYPE mx.y ADD IF NOT EXISTS b int", MAKE_TYPE),
    row("DROP_TYPE", "DROP", "DROP TYPE mx.y", MAKE_TYPE),
    row("CREATE_INDEX", "ALTER", MAKE_INDEX),
    row("DROP_INDEX", "ALTER", "DROP INDEX mx.i", MAKE_INDEX),
    row("CREATE_VIEW", "ALTER", MAKE_VIEW),
    row("ALTER_VIEW", "ALTER", "ALTER MATERIALIZED VIEW mx.w WITH comment = 'c'", MAKE_VIEW),
    row("DROP_VIEW", "ALTER", "DROP MATERIALIZED VIEW mx.w", MAKE_VIEW),
    row("CREATE_ROLE", "roles:CREATE", MAKE_ROLE, "DROP ROLE IF EXISTS mx_new"),
    row("CREATE_ROLE", SUPER, "CREATE ROLE IF NOT EXISTS mx_super WITH SUPERUSER = true"),
    row("ALTER_ROLE", "roles:ALTER", "ALTER ROLE mx_role WITH LOGIN = false"),
    row("DROP_ROLE", "roles:DROP", "DROP ROLE mx_new", MAKE_ROLE),
    row("GRANT_ROLE", "roles:AUTHORIZE", "GRANT mx_role TO mx_new", *UNGRANT),
    row(
        "REVOKE_ROLE",
        "roles:AUTHORIZE",
        "REVOKE mx_role FROM mx_new",
        *UNGRANT,
        "GRANT mx_role TO mx_new",
    ),
    row("GRANT", "AUTHORIZE SELECT UNMASK", "GRANT SELECT, UNMASK ON mx.t TO mx_role"),
    row("GRANT", "mbeans:AUTHORIZE mbeans:EXECUTE", "GRANT EXECUTE ON ALL MBEANS TO mx_role"),
    row("REVOKE", "AUTHORIZE MODIFY", "REVOKE MODIFY ON KEYSPACE mx FROM mx_role"),
    row("LIST_ROLES", "roles:DESCRIBE", "LIST ROLES OF mx_role"),
    row("LIST_ROLES", LOGIN, "LIST ROLES"),
    row("LIST_USERS", LOGIN, "LIST USERS"),
    row("LIST_PERMISSIONS", "roles:DESCRIBE", "LIST ALL PERMISSIONS OF mx_role"),
]

READ, OPERATE = "mbeans:SELECT", "mbeans:EXECUTE"
# The command is the method and the query. UNSAFE ones are not run where they are allowed.
GET, POST, UNSAFE = "GET ", "POST ", "UNSAFE "
ROUTES = [
    row("/health", NOTHING, GET),
    row("/ready", NOTHING, GET),
    row("/", NOTHING, GET),
    row("/metrics", READ, GET),
    row("/jobs", READ, GET),
    row("/console/pulse", READ, GET),
    row("/console/query", LOGIN, POST),
    row("/progress", LOGIN, GET + "job=none"),
    row("/admin/status", READ, GET),
    row("/admin/ring", READ, GET),
    row("/admin/info", READ, GET),
    row("/admin/describecluster", READ, GET),
    row("/admin/getendpoints", READ, GET + "keyspace=mx&table=t&key=1"),
    row("/admin/tablestats", READ, GET + "keyspace=mx"),
    row("/admin/tablehistograms", READ, GET + "keyspace=mx"),
    row("/admin/compactionstats", READ, GET),
    row("/admin/netstats", READ, GET),
    row("/admin/querystats", READ, GET),
    row("/admin/largepartitions", SUPER, POST + "keyspace=mx&tables=t"),
    row("/admin/toppartitions", SUPER, GET + "keyspace=mx&table=t&milliseconds=1"),
    *(
        row(f"/admin/{verb}", OPERATE, POST + "keyspace=mx&tables=t")
        for verb in ("flush", "compact", "repair", "garbagecollect", "verify")
    ),
    row("/admin/listsnapshots", READ, GET),
    row("/admin/snapshot", OPERATE, UNSAFE),
    row("/admin/clearsnapshot", OPERATE, POST + "tag=none"),
    row("/admin/reloadssl", OPERATE, POST),
    row("/admin/enablehandoff", OPERATE, POST),
    row("/admin/cancel", OPERATE, POST),
    row("/admin/init", OPERATE, POST),
    *(
        row(f"/admin/{verb}", OPERATE, UNSAFE)
        for verb in ("disablehandoff", "drain", "decommission", "removenode", "move")
    ),
    row("/admin/scrub", SUPER, POST + "keyspace=mx&tables=t"),
    row("/admin/recover", SUPER, UNSAFE),
    row("/backup/plan", SUPER, UNSAFE),
    row("/backup/file", SUPER, GET),
    row("/restore/definitions", SUPER, UNSAFE),
    row("/restore/rows", SUPER, UNSAFE),
]


def data_row(target, name, needs, /, *before, **arguments):
    return Row(f"{target} {name}", needs, {name: arguments}, before)


PATHS = {"DATABASE": "", "KEYSPACE": "/mx", "COLLECTION": "/mx/c", "TABLE": "/mx/t"}
BOTH = "SELECT MODIFY"
MAKE_COLLECTION = {"createCollection": {"name": "c2"}}
SET, KEY = {"$set": {"v": 1}}, {"k": 1}
DATA_COMMANDS = [
    *(
        command
        for noun in ("Keyspace", "Namespace")
        for command in (
            data_row("DATABASE", f"create{noun}", "CREATE", DROP_KEYSPACE, name="mx2"),
            data_row("DATABASE", f"drop{noun}", "DROP", MAKE_KEYSPACE, name="mx2"),
            data_row("DATABASE", f"find{noun}s", LOGIN),
        )
    ),
    data_row("DATABASE", "findEmbeddingProviders", LOGIN),
    data_row("DATABASE", "findRerankingProviders", LOGIN),
    data_row("KEYSPACE", "createCollection", "CREATE", "DROP TABLE IF EXISTS mx.c2", name="c2"),
    data_row("KEYSPACE", "createCollection", "CREATE", name="c"),
    data_row("KEYSPACE", "deleteCollection", "DROP", MAKE_COLLECTION, name="c2"),
    data_row("KEYSPACE", "findCollections", LOGIN),
    data_row("COLLECTION", "findOne", "SELECT", filter={"_id": 1}),
    data_row("COLLECTION", "find", "SELECT"),
    data_row("COLLECTION", "findAndRerank", "SELECT"),
    data_row("COLLECTION", "countDocuments", "SELECT"),
    data_row("COLLECTION", "estimatedDocumentCount", "SELECT"),
    data_row("COLLECTION", "insertOne", "MODIFY", document={}),
    data_row("COLLECTION", "insertMany", "MODIFY", documents=[{}]),
    data_row("COLLECTION", "updateOne", BOTH, filter={}, update=SET),
    data_row("COLLECTION", "updateMany", BOTH, filter=KEY, update=SET),
    data_row("COLLECTION", "deleteOne", BOTH, filter={}),
    data_row("COLLECTION", "deleteMany", BOTH, filter={}),
    data_row("COLLECTION", "findOneAndUpdate", BOTH, filter={}, update=SET),
    data_row("COLLECTION", "findOneAndReplace", BOTH, filter={}, replacement={}),
    data_row("COLLECTION", "findOneAndDelete", BOTH, filter={}),
    data_row(
        "KEYSPACE",
        "createTable",
        "CREATE",
        "DROP TABLE IF EXISTS mx.u",
        name="u",
        definition={"columns": {"k": "int"}, "primaryKey": "k"},
    ),
    data_row("KEYSPACE", "dropTable", "DROP", MAKE_TABLE, name="u"),
    data_row("KEYSPACE", "listTables", LOGIN),
    data_row(
        "KEYSPACE",
        "createType",
        "CREATE",
        "DROP TYPE IF EXISTS mx.y",
        name="y",
        definition={"fields": {"a": "int"}},
    ),
    data_row(
        "KEYSPACE",
        "alterType",
        "ALTER",
        "DROP TYPE IF EXISTS mx.y",
        MAKE_TYPE,
        name="y",
        add={"fields": {"b": "int"}},
    ),
    data_row("KEYSPACE", "dropType", "DROP", MAKE_TYPE, name="y"),
    data_row("KEYSPACE", "listTypes", LOGIN),
    data_row("KEYSPACE", "dropIndex", "ALTER", MAKE_INDEX, name="i"),
    data_row(
        "TABLE",
        "alterTable",
        "ALTER",
        "ALTER TABLE mx.t DROP IF EXISTS n",
        operation={"add": {"columns": {"n": "int"}}},
    ),
    *(
        data_row(
            "TABLE",
            f"create{kind}Index",
            "ALTER",
            name=f"by_{column}",
            definition={"column": column},
            options={"ifNotExists": True},
        )
        for kind, column in (("", "w"), ("Text", "words"), ("Vector", "place"))
    ),
    data_row("TABLE", "listIndexes", LOGIN),
    data_row("TABLE", "insertOne", "MODIFY", document=KEY),
    data_row("TABLE", "insertMany", "MODIFY", documents=[KEY]),
    data_row("TABLE", "find", "SELECT"),
    data_row("TABLE", "findOne", "SELECT", filter=KEY),
    data_row("TABLE", "updateOne", "MODIFY", filter=KEY, update=SET),
    data_row("TABLE", "deleteOne", "MODIFY", filter=KEY),
    data_row("TABLE", "deleteMany", "MODIFY", filter=KEY),
]


def send(realm, target, headers, command):
    """The status, and the codes of the errors."""
    response = http_request(realm.host, "POST", f"/v1{PATHS[target]}", headers, command)
    errors = json.loads(response.text).get("errors", [])
    return response.status, [error["errorCode"] for error in errors]


def set_up(realm, step):
    if isinstance(step, str):
        realm.root.run(step)
    else:
        assert send(realm, "KEYSPACE", data_token(*password_of(realm.root)), step) == (200, [])


@pytest.fixture(scope="module")
def role_with(realm):
    """role_with(permissions) gives a connection. Its grants are on all resources of a kind.

    Each also has every permission on a keyspace that no command names.
    """
    elsewhere = realm.keyspace()
    realm.root.run(
        f"CREATE KEYSPACE mx WITH replication = {SIMPLE}",
        "CREATE TABLE mx.t (k int PRIMARY KEY, v int, w int, words text, place vector<float, 2>)",
        f"CREATE TABLE mx.base {TABLE}",
        "CREATE ROLE mx_role",
    )

    @cache
    def create(permissions):
        grants = [f"ALL ON KEYSPACE {elsewhere}"]
        for kind, (resource, names) in RESOURCES.items():
            if own := [name for name in names.split() if f"{kind}:{name}" in permissions]:
                grants.append(f"{', '.join(own)} ON {resource}")
        return realm.role(*grants)

    yield create
    realm.root.run("DROP KEYSPACE mx", DROP_KEYSPACE)
    realm.root.run(*(f"DROP ROLE IF EXISTS mx_{name}" for name in ("role", "new", "super")))


def check_row(realm, role_with, command, is_allowed):
    """is_allowed(client, should_be) runs the command."""
    if command.needs == SUPER:
        cases = [(role_with(EVERY), False), (realm.root, True)]
    else:
        needed = frozenset() if command.needs == NOTHING else command.permissions
        assert needed <= EVERY
        # Setting up is slow, and that `needed` is enough already shows that the rest are spare.
        lacking = sorted(needed if command.before else EVERY)
        cases = [(role_with(EVERY - {one}), one not in needed) for one in lacking]
        cases += [(role_with(needed), True), (role_with(frozenset()), not needed)]
    is_ready = False
    for client, should_be in cases:
        for step in () if is_ready else command.before:
            set_up(realm, step)
        assert is_allowed(client, should_be) == should_be, realm.root.run(
            f"LIST ALL OF {client.name}"
        )
        is_ready = not should_be


def password_of(client):
    return (client.name, SUPERUSER_PASSWORD) if client.name == SUPERUSER else (client.name,)


def name_of(command):
    return f"{command.name} {command.needs}".strip()


@pytest.mark.parametrize("statement", STATEMENTS, ids=name_of)
def test_statement(realm, role_with, statement):
    def is_allowed(client, _):
        try:
            client.run(statement.command)
        except Refusal as refusal:
            assert refusal.code == UNAUTHORIZED, refusal
            return False
        return True

    check_row(realm, role_with, statement, is_allowed)


@pytest.mark.manto_only
@pytest.mark.parametrize("route", ROUTES, ids=name_of)
def test_route(realm, role_with, route):
    kind, query = route.command.split(" ")

    def status(headers, should_be_allowed):
        # With the wrong method, a caller who has got past the check is told 405.
        is_get = kind == "GET" or (kind == "UNSAFE" and should_be_allowed)
        path = f"{route.name}?{query}"
        return http_request(realm.host, "GET" if is_get else "POST", path, headers).status

    def is_allowed(client, should_be):
        answer = status(basic(*password_of(client)), should_be)
        assert answer in (200, 400, 403, 405 if kind == "UNSAFE" else 200)
        return answer != 403

    assert status({}, False) == (200 if route.needs == NOTHING else 401)
    check_row(realm, role_with, route, is_allowed)


@pytest.mark.manto_only
@pytest.mark.parametrize("command", DATA_COMMANDS, ids=name_of)
def test_data_command(realm, role_with, command):
    target, name = command.name.split()
    set_up(realm, {"createCollection": {"name": "c"}})

    def is_allowed(client, _):
        _, errors = send(realm, target, data_token(*password_of(client)), command.command)
        if errors == ["UNAUTHORIZED_ACCESS"]:
            return False
        # That one always fails, for want of a reranking service.
        assert len(errors) == (name == "findAndRerank"), errors
        return True

    assert send(realm, target, {}, command.command) == (401, ["UNAUTHENTICATED_REQUEST"])
    check_row(realm, role_with, command, is_allowed)


def source(path):
    return (ROOT / "src" / path).read_text()


def test_every_kind_of_statement_has_a_row():
    enumeration = re.search(r"enum ast_statement_kind \{(.*?)\};", source("cql/ast.h"), re.S)[1]
    kinds = set(re.findall(r"^\tAST_(\w+)", enumeration, re.M)) - {"UNSUPPORTED"}
    assert kinds == {statement.name for statement in STATEMENTS}


def test_every_data_command_has_a_row():
    found = re.findall(r'\{"(\w+)",\s+DATA_ON_(\w+)', source("http/data/commands.c"))
    assert {f"{target} {name}" for name, target in found} == {row.name for row in DATA_COMMANDS}


def test_every_route_has_a_row():
    listing = manto("--help").stdout.partition("as in nodetool:\n")[2].partition("\n\n")[0]
    verbs = {f"/admin/{line.split()[0]}" for line in listing.splitlines()}
    others = set(re.findall(r'"(/|/[\w/.]*\w)"', source("http/router.c")))
    assert verbs | others == {route.name for route in ROUTES}
