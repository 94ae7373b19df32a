"""Column masks, and every way round them that we can think of."""

from types import SimpleNamespace

import pytest
from logins import UNAUTHORIZED, data_token, decode, http_request, refusal

import wire

SSN = "078-05-1120"
SHOWN = "*******1120"
PEOPLE = """(
    team int, id int, name text, ssn text MASKED WITH mask_inner(0, 4),
    pay int MASKED WITH DEFAULT, tags map<text, int> MASKED WITH mask_null(),
    PRIMARY KEY (team, id))"""


@pytest.fixture(scope="module")
def office(realm):
    """Its roles have used the keyspace, and may read and write all of it."""
    keyspace = realm.keyspace()
    realm.root.run(
        f"CREATE TABLE {keyspace}.people {PEOPLE}",
        f"CREATE INDEX ON {keyspace}.people (pay)",
        f"CREATE MATERIALIZED VIEW {keyspace}.by_ssn AS SELECT * FROM {keyspace}.people WHERE "
        "ssn IS NOT NULL AND team IS NOT NULL AND id IS NOT NULL PRIMARY KEY (ssn, team, id)",
        f"INSERT INTO {keyspace}.people (team, id, name, ssn, pay, tags) "
        f"VALUES (1, 1, 'Ann', '{SSN}', 70, {{'a': 1}}) USING TIMESTAMP 5",
        f"CREATE TABLE {keyspace}.cards (holder text MASKED WITH DEFAULT, "
        "n int MASKED WITH mask_replace(-1), v int, PRIMARY KEY (holder, n))",
        *(
            f"INSERT INTO {keyspace}.cards (holder, n, v) VALUES ('holder {n % 2}', {n}, {n})"
            for n in range(4)
        ),
    )

    def role(*more):
        client = realm.role(f"{', '.join(['SELECT', 'MODIFY', *more])} ON KEYSPACE {keyspace}")
        client.run(f"USE {keyspace}")
        return client

    return SimpleNamespace(
        keyspace=keyspace,
        role=role,
        clerk=role(),
        searcher=role("SELECT_MASKED"),
        boss=role("UNMASK"),
    )


@pytest.mark.parametrize(
    ("selection", "masked", "clear"),
    [
        ("*", (1, 1, "Ann", 0, SHOWN, None), (1, 1, "Ann", 70, SSN, {"a": 1})),
        ("ssn AS s, name", (SHOWN, "Ann"), (SSN, "Ann")),
        ("JSON pay", ('{"pay": 0}',), ('{"pay": 70}',)),
        ("to_json(ssn), text_as_blob(ssn)", (f'"{SHOWN}"', SHOWN.encode()), None),
        ("pay + 1, CAST(pay AS text)", (1, "0"), (71, "70")),
        ("max(ssn), sum(pay), count(*)", (SHOWN, 0, 1), (SSN, 70, 1)),
        ("(ssn, pay), [pay]", ((SHOWN, 0), [0]), ((SSN, 70), [70])),
        ("tags['a'], map_keys(tags)", (None, None), (1, {"a"})),
        ("writetime(ssn), ssn", (5, SHOWN), (5, SSN)),
    ],
)
def test_selectors_see_only_the_mask(office, selection, masked, clear):
    text = f"SELECT {selection} FROM people WHERE team = 1 AND id = 1"
    assert office.clerk.run(text) == office.searcher.run(text) == [masked]
    assert office.boss.run(text) == [clear or (f'"{SSN}"', SSN.encode())]


def test_one_prepared_statement_serves_each_role_its_own_view(realm, office):
    user = office.role()
    ids = user.prepare(f"SELECT ssn FROM {office.keyspace}.people WHERE team = 1 AND id = ?")

    def read(client):
        return decode(client.execute(ids, wire.integer(1))).parsed_rows[0][0]

    assert [read(client) for client in (office.boss, user) * 2] == [SSN, SHOWN] * 2
    realm.root.run(f"GRANT UNMASK ON {office.keyspace}.people TO {user.name}")
    assert read(user) == SSN
    realm.root.run(f"REVOKE UNMASK ON {office.keyspace}.people FROM {user.name}")
    assert read(user) == SHOWN


def beyond_cassandra(*values):
    return pytest.param(*values, marks=pytest.mark.manto_only)


@pytest.mark.parametrize(
    ("statement", "column"),
    [
        (f"SELECT name FROM people WHERE ssn = '{SSN}' ALLOW FILTERING", "ssn"),
        ("SELECT name FROM people WHERE pay = 70", "pay"),
        ("SELECT name FROM people WHERE tags CONTAINS KEY 'a' ALLOW FILTERING", "tags"),
        ("SELECT name FROM people WHERE tags['a'] = 1 ALLOW FILTERING", "tags"),
        (f"SELECT name FROM by_ssn WHERE ssn = '{SSN}'", "ssn"),
        ("SELECT v FROM cards WHERE token(holder) > 0", "holder"),
        ("SELECT v FROM cards WHERE (n) > (1) ALLOW FILTERING", "n"),
        beyond_cassandra("SELECT name FROM people WHERE id = 1 OR pay > 5 ALLOW FILTERING", "pay"),
        beyond_cassandra("SELECT name FROM people ORDER BY pay", "pay"),
        beyond_cassandra("SELECT writetime(tags['a']) FROM people", "tags"),
        beyond_cassandra("SELECT writetime(tags) FROM people", "tags"),
        beyond_cassandra(
            "UPDATE people SET name = '' WHERE team = 1 AND id = 1 IF pay > 99", "pay"
        ),
        beyond_cassandra("DELETE FROM cards WHERE holder = 'x' AND n = 1 IF EXISTS", "holder, n"),
        beyond_cassandra(
            "BEGIN BATCH DELETE FROM people WHERE team = 1 AND id = 1 IF tags['a'] = 9 APPLY BATCH",
            "tags",
        ),
    ],
)
def test_asking_about_a_masked_value_takes_a_permission(office, statement, column):
    message = office.clerk.denied(statement)
    assert "has no UNMASK nor SELECT_MASKED permission on table" in message
    assert message.endswith(f"cannot query masked columns [{column}]")
    office.searcher.run(statement)
    office.boss.run(statement)


@pytest.mark.manto_only
def test_a_failed_condition_shows_the_mask(office):
    insert = "INSERT INTO people (team, id) VALUES (1, 1) IF NOT EXISTS"
    masked = [(False, 1, 1, "Ann", 0, SHOWN, None)]
    assert (
        office.clerk.run(insert) == office.clerk.run(f"BEGIN BATCH {insert} APPLY BATCH") == masked
    )
    batch = b"\0" + wire.short(1) + b"\0" + wire.sized(insert) + wire.short(0)
    reply = office.clerk.call(wire.BATCH, batch + office.clerk.parameters())
    assert decode(reply).parsed_rows == masked
    assert office.boss.run(insert) == [(False, 1, 1, "Ann", 70, SSN, {"a": 1})]
    update = "UPDATE people SET name = '' WHERE team = 1 AND id = 1 IF ssn = ''"
    assert office.searcher.run(update) == [(False, SHOWN)]


def test_masked_keys_still_sort_and_group_by_their_values(office):
    both = "FROM cards WHERE holder IN ('holder 0', 'holder 1')"
    assert office.searcher.run(f"SELECT n, v {both} ORDER BY n DESC") == [
        (-1, v) for v in (3, 2, 1, 0)
    ]
    assert (
        office.clerk.run("SELECT holder, count(*) FROM cards GROUP BY holder") == [("****", 2)] * 2
    )


@pytest.mark.manto_only
def test_a_paging_state_does_not_show_a_masked_key(office):
    def page(client, state):
        flags = wire.PAGE_SIZE | (wire.PAGING_STATE if state else 0)
        fields = wire.integer(1) + (wire.sized(state) if state else b"")
        return client.ask("SELECT v FROM cards", flags, fields)

    clear = page(office.boss, None).paging_state
    assert b"holder" in clear
    refusal(wire.PROTOCOL_ERROR, page, office.clerk, clear)
    result, values = page(office.clerk, None), []
    while result.paging_state:
        assert b"holder" not in result.paging_state
        values += result.parsed_rows
        result = page(office.clerk, result.paging_state)
    assert values + result.parsed_rows == office.boss.run("SELECT v FROM cards")


@pytest.mark.manto_only
def test_alter_alone_does_not_lift_a_mask(office):
    owner = office.role("ALTER")
    for change in ("ALTER n DROP MASKED", "ALTER holder MASKED WITH mask_inner(99, 0)"):
        assert "no UNMASK permission" in owner.denied(f"ALTER TABLE cards {change}")
    owner.denied("ALTER TABLE people DROP tags USING TIMESTAMP 0")
    owner.denied(
        "CREATE MATERIALIZED VIEW v AS SELECT * FROM people WHERE ssn < '5' AND team IS NOT NULL "
        "AND id IS NOT NULL PRIMARY KEY (team, id, ssn)"
    )


@pytest.mark.manto_only
def test_what_others_wrote_is_not_in_traces_or_prepared_statements(realm, office):
    write = f"UPDATE people SET ssn = '{SSN}' WHERE team = 9 AND id = 1 IF EXISTS"
    body = wire.sized(write) + office.boss.parameters()
    trace = decode(office.boss.call(wire.QUERY, body, flags=wire.TRACING)).trace_id
    own = f"SELECT parameters FROM system_traces.sessions WHERE session_id = {trace}"
    assert office.boss.run(own)[0][0]["query"] == write
    watcher = realm.role("SELECT ON KEYSPACE system_traces", "SELECT ON KEYSPACE system")
    scans = [
        "SELECT * FROM system_traces.sessions",
        "SELECT * FROM system_traces.events WHERE token(session_id) > 0",
        "SELECT * FROM system.prepared_statements",
    ]
    for scan in scans:
        assert "no SELECT permission" in office.clerk.denied(scan)
        assert "no UNMASK permission" in refusal(UNAUTHORIZED, watcher.run, scan)
    realm.root.run(f"GRANT UNMASK ON ALL KEYSPACES TO {watcher.name}")
    watcher.run(*scans)


@pytest.mark.manto_only
def test_a_trace_does_not_count_the_bytes_behind_a_mask(office):
    def steps(client):
        body = wire.sized("SELECT ssn FROM people WHERE team = 1") + client.parameters()
        trace = decode(client.call(wire.QUERY, body, flags=wire.TRACING)).trace_id
        return client.run(f"SELECT activity FROM system_traces.events WHERE session_id = {trace}")

    assert "bytes" in repr(steps(office.boss))
    assert steps(office.clerk) == [("The steps are left out: they take the UNMASK permission",)]


@pytest.mark.manto_only
def test_the_data_api_shows_the_mask_too(realm, office):
    def find(client, **arguments):
        path, token = f"/v1/{office.keyspace}/people", data_token(client.name)
        return http_request(realm.host, "POST", path, token, {"find": arguments}).text

    assert SSN in find(office.boss)
    assert SHOWN in find(office.clerk) and SSN not in find(office.clerk)
    assert "SELECT_MASKED" in find(office.clerk, filter={"pay": 70})
    assert SHOWN in find(office.searcher, filter={"pay": 70})


@pytest.mark.manto_only
def test_an_order_by_the_index_of_a_masked_key_takes_a_permission(realm, office):
    table = f"{office.keyspace}.ranked"
    realm.root.run(
        f"CREATE TABLE {table} (k int, c int MASKED WITH DEFAULT, PRIMARY KEY (k, c))",
        f"CREATE INDEX ON {table} (c) USING 'sai'",
    )
    query = f"SELECT k FROM {table} ORDER BY c"
    assert office.clerk.denied(query).endswith("cannot query masked columns [c]")
    office.searcher.run(query)


@pytest.mark.manto_only
def test_a_collection_with_a_mask_is_read_only_with_unmask(realm, office):
    def send(client, path, command):
        token = data_token(client.name)
        return http_request(realm.host, "POST", f"/v1/{office.keyspace}{path}", token, command).text

    maker = realm.role(f"CREATE ON KEYSPACE {office.keyspace}")
    send(maker, "", {"createCollection": {"name": "files"}})
    send(maker, "/files", {"insertOne": {"document": {"ssn": SSN}}})
    assert SSN in send(office.clerk, "/files", {"find": {}})
    realm.root.run(f"ALTER TABLE {office.keyspace}.files ALTER document MASKED WITH DEFAULT")
    assert "no UNMASK permission" in send(office.clerk, "/files", {"find": {}})
    assert SSN in send(office.boss, "/files", {"find": {}})


def test_a_description_with_internals_keeps_the_mask_of_a_column_added_back(realm, office):
    root, table = realm.root, f"{office.keyspace}.again"
    root.run(
        f"CREATE TABLE {table} (k int PRIMARY KEY, v text)",
        f"ALTER TABLE {table} DROP v",
        f"ALTER TABLE {table} ADD v text MASKED WITH DEFAULT",
    )
    description = root.run(f"DESCRIBE TABLE {table} WITH INTERNALS")[0][3]
    root.run(f"DROP TABLE {table}", *description.split(";\n"))
    root.run(f"INSERT INTO {table} (k, v) VALUES (1, 'secret')")
    assert office.clerk.run(f"SELECT v FROM {table}") == [("****",)]


def test_masks_are_added_described_and_dropped_with_their_views(realm, office):
    root, table, view = realm.root, f"{office.keyspace}.notes", f"{office.keyspace}.notes_view"
    root.run(
        f"CREATE TABLE {table} (k int PRIMARY KEY, v text)",
        f"CREATE MATERIALIZED VIEW {view} AS SELECT * FROM {table} WHERE k IS NOT NULL "
        "PRIMARY KEY (k)",
        f"ALTER TABLE {table} ALTER v MASKED WITH mask_outer(1, null, '#')",
        f"ALTER TABLE {table} ADD b blob MASKED WITH mask_hash()",
        f"INSERT INTO {table} (k, v, b) VALUES (1, 'abc', 0x)",
    )
    description = root.run(f"DESCRIBE TABLE {table}")[0][3]
    assert "    v text MASKED WITH system.mask_outer(1, null, '#')\n" in description
    assert "    b blob MASKED WITH system.mask_hash(),\n" in description
    masks = (
        "SELECT table_name, function_name FROM system_schema.column_masks WHERE keyspace_name = "
        f"'{office.keyspace}' AND table_name IN ('notes', 'notes_view') AND column_name = 'v'"
    )
    assert root.run(masks) == [("notes", "mask_outer"), ("notes_view", "mask_outer")]
    assert office.clerk.run(f"SELECT v FROM {table}") == [("#bc",)]
    root.run(f"ALTER TABLE {table} ALTER v DROP MASKED")
    assert root.run(masks) == []
    assert office.clerk.run(f"SELECT v FROM {table}") == [("abc",)]


@pytest.mark.manto_only
def test_a_mask_follows_its_user_type(realm, office):
    root, keyspace = realm.root, office.keyspace
    root.run(
        f"CREATE TYPE {keyspace}.place (x int)",
        f"CREATE TABLE {keyspace}.homes (k int PRIMARY KEY, "
        "p frozen<place> MASKED WITH mask_replace({x: 7}), q place MASKED WITH DEFAULT)",
        f"ALTER TYPE {keyspace}.place RENAME x TO y",
        f"ALTER TYPE {keyspace}.place ADD z int",
        f"INSERT INTO {keyspace}.homes (k, p, q) VALUES (1, {{y: 1, z: 2}}, {{y: 3, z: 4}})",
    )
    assert "mask_replace({y: 7" in root.run(f"DESCRIBE TABLE {keyspace}.homes")[0][3]
    assert office.clerk.run("SELECT p.y, p.z, q.y, q.z FROM homes") == [(7, None, 0, 0)]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("text MASKED WITH mask_hash()", "return type is blob"),
        ("int MASKED WITH abs()", "Not-masking function abs()"),
        ("int MASKED WITH max()", "Aggregate function max()"),
        ("int MASKED WITH mask_inner(1, 1)", "mask_inner"),
        ("int MASKED WITH mask_replace('a')", "mask_replace"),
        ("int MASKED WITH absent()", "absent"),
        beyond_cassandra("text MASKED WITH mask_inner(1, 1, 'ab')", "single-character"),
        beyond_cassandra("int MASKED WITH mask_replace(?)", "Bind variables"),
    ],
)
def test_a_mask_that_cannot_work_is_refused(realm, office, column, message):
    create = f"CREATE TABLE {office.keyspace}.bad (k int PRIMARY KEY, v {column})"
    assert message in realm.root.invalid(create)
