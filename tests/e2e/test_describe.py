"""DESCRIBE: Cassandra's text, which recreates the schema."""

import re

import pytest
from cassandra import InvalidRequest
from cassandra.query import SimpleStatement

from harness import unique_name

TIERED = "compaction = {'class': 'SizeTieredCompactionStrategy'}"
DEFINITIONS = [
    'CREATE TYPE "Zone" ("select" int, tags set<text>)',
    'CREATE TYPE area (zones map<int, frozen<"Zone">>)',
    'CREATE TABLE "Visits" (site text, day date, at timeuuid, "Rank" int, owner frozen<area> '
    'STATIC, PRIMARY KEY ((site, day), at, "Rank")) WITH CLUSTERING ORDER BY (at DESC) '
    f"AND comment = 'it''s' AND bloom_filter_fp_chance = 0.0001 AND {TIERED}",
    f"CREATE TABLE notes (k int PRIMARY KEY, gone frozen<area>, back text) WITH {TIERED}",
    "ALTER TABLE notes DROP (gone, back) USING TIMESTAMP 7",
    "ALTER TABLE notes ADD back blob",
]
ODD_NAMES = (
    "date int varchar json count ttl writetime maxwritetime cast distinct enum interval byte "
    "bitstring complex macaddr key list map frozen tuple vector token true nan p1d pt1h x0"
)
VISITS = """CREATE TABLE {keyspace}."Visits" (
    site text,
    day date,
    at timeuuid,
    "Rank" int,
    owner frozen<area> static,
    PRIMARY KEY ((site, day), at, "Rank")
) WITH CLUSTERING ORDER BY (at DESC, "Rank" ASC)
    AND additional_write_policy = '99p'
    AND allow_auto_snapshot = true
    AND bloom_filter_fp_chance = 1.0E-4
    AND caching = {'keys': 'ALL', 'rows_per_partition': 'NONE'}
    AND cdc = false
    AND comment = 'it''s'
    AND compaction = {'class': 'org.apache.cassandra.db.compaction.SizeTieredCompactionStrategy', \
'max_threshold': '32', 'min_threshold': '4'}
    AND compression = {'chunk_length_in_kb': '16', \
'class': 'org.apache.cassandra.io.compress.LZ4Compressor'}
    AND memtable = 'default'
    AND crc_check_chance = 1.0
    AND default_time_to_live = 0
    AND extensions = {}
    AND gc_grace_seconds = 864000
    AND incremental_backups = true
    AND max_index_interval = 2048
    AND memtable_flush_period_in_ms = 0
    AND min_index_interval = 128
    AND read_repair = 'BLOCKING'
    AND speculative_retry = '99p';"""


@pytest.fixture(scope="module", autouse=True)
def definitions(cql, keyspace):
    for definition in DEFINITIONS:
        cql.execute(re.sub(r"^(\w+ \w+ )", rf"\1{keyspace}.", definition))


def texts(cql, statement):
    return [row.create_statement for row in cql.execute(statement)]


def names(cql, statement):
    return [(row.keyspace_name, row.type, row.name) for row in cql.execute(statement)]


def replay(cql, statements):
    for text in statements:
        for statement in text.split(";\n"):
            cql.execute(statement)


def test_each_kind_has_cassandras_text(cql, keyspace):
    assert texts(cql, f"DESCRIBE ONLY KEYSPACE {keyspace}") == [
        f"CREATE KEYSPACE {keyspace} WITH replication = {{'class': 'SimpleStrategy', "
        "'replication_factor': '1'}  AND durable_writes = true;"
    ]
    assert texts(cql, f'DESC TYPE {keyspace}."Zone"') == [
        f'CREATE TYPE {keyspace}."Zone" (\n    "select" int,\n    tags set<text>\n);'
    ]
    for form in ("TABLE ", ""):
        assert texts(cql, f'DESCRIBE {form}{keyspace}."Visits"') == [
            VISITS.replace("{keyspace}", keyspace)
        ]


def test_internals_tell_of_dropped_columns(cql, keyspace):
    [text] = texts(cql, f"DESCRIBE {keyspace}.notes WITH INTERNALS")
    head, _, tail = text.partition(") WITH ID = ")
    assert head == (
        f"CREATE TABLE {keyspace}.notes (\n    k int PRIMARY KEY,\n    back text,\n"
        "    gone frozen<tuple<frozen<map<int, frozen<tuple<int, frozen<set<text>>>>>>>>\n"
    )
    assert tail.split(";\n")[1:] == [
        f"ALTER TABLE {keyspace}.notes DROP back USING TIMESTAMP 7",
        f"ALTER TABLE {keyspace}.notes ADD back blob",
        f"ALTER TABLE {keyspace}.notes DROP gone USING TIMESTAMP 7;",
    ]


def test_a_keyspace_comes_in_the_order_of_dependence(cql, keyspace):
    expected = [
        (keyspace, "keyspace", keyspace),
        (keyspace, "type", '"Zone"'),
        (keyspace, "type", "area"),
        (keyspace, "table", "notes"),
        (keyspace, "table", '"Visits"'),
    ]
    assert names(cql, f"DESCRIBE {keyspace}") == expected
    schema = names(cql, "DESCRIBE SCHEMA")
    assert [row for row in schema if row[0] == keyspace] == expected
    assert not [row for row in schema if row[0].startswith("system")]
    assert ("system", "table", "local") in names(cql, "DESCRIBE FULL SCHEMA")


@pytest.mark.parametrize("form", ["", "WITH INTERNALS"])
def test_the_output_recreates_the_schema(cql, keyspace, form):
    describe = f"DESCRIBE KEYSPACE {keyspace} {form}"
    original = texts(cql, describe)
    internals = texts(cql, f"DESCRIBE KEYSPACE {keyspace} WITH INTERNALS")
    for statements in (original, internals):
        cql.execute(f"DROP KEYSPACE {keyspace}")
        replay(cql, statements)
        assert texts(cql, describe) == original


@pytest.mark.manto_only
@pytest.mark.parametrize(
    "columns", ["k int PRIMARY KEY, v int", "k int, c int, PRIMARY KEY (k, c)"]
)
def test_the_output_recreates_a_compact_table(cql, table, columns):
    name = table(columns, "WITH COMPACT STORAGE")
    original = texts(cql, f"DESCRIBE {name}")
    assert "WITH COMPACT STORAGE" in original[0]
    cql.execute(f"DROP TABLE {name}")
    replay(cql, original)
    assert texts(cql, f"DESCRIBE {name}") == original
    cql.execute(f"DROP TABLE {name}")


@pytest.mark.manto_only
def test_the_output_recreates_names_that_look_like_something_else(cql):
    words = ODD_NAMES.split()
    name = unique_name("odd")
    cql.execute(
        f"CREATE KEYSPACE {name} WITH replication = "
        "{'class': 'SimpleStrategy', 'replication_factor': 1}"
    )
    for word in words:
        cql.execute(f'CREATE TYPE {name}."{word}" ("{word}" int)')
    columns = ", ".join(f'"{word}" "{word}"' for word in words)
    cql.execute(f"CREATE TABLE {name}.t (k int PRIMARY KEY, {columns})")
    original = texts(cql, f"DESCRIBE KEYSPACE {name}")
    cql.execute(f"DROP KEYSPACE {name}")
    replay(cql, original)
    fields = ", ".join(f'"{word}"."{word}"' for word in words)
    assert not list(cql.execute(f"SELECT {fields} FROM {name}.t"))
    cql.execute(f"DROP KEYSPACE {name}")


def test_listings_follow_the_current_keyspace(new_session, keyspace):
    session = new_session(schema_metadata_enabled=False)
    assert ("system", "table", "local") in names(session, "DESCRIBE TABLES")
    assert session.execute("DESCRIBE CLUSTER").column_names == ["cluster", "partitioner", "snitch"]
    with pytest.raises(InvalidRequest, match="No keyspace specified"):
        session.execute("DESCRIBE TABLE notes")

    session.execute(f"USE {keyspace}")
    assert [row[2] for row in names(session, "DESCRIBE TABLES")] == ["notes", '"Visits"']
    assert [row[2] for row in names(session, "DESCRIBE TYPES")] == ["area", '"Zone"']
    assert names(session, "DESCRIBE FUNCTIONS") == []
    assert names(session, "DESCRIBE notes") == [(keyspace, "table", "notes")]
    assert names(session, "DESCRIBE ONLY KEYSPACE") == [(keyspace, "keyspace", keyspace)]
    assert {keyspace, "system_schema"} <= {row[2] for row in names(session, "DESC KEYSPACES")}


def test_the_cluster_shows_who_owns_each_range(new_session, keyspace, host):
    session = new_session(schema_metadata_enabled=False)
    session.execute(f"USE {keyspace}")
    local = session.execute("SELECT cluster_name, tokens FROM system.local").one()
    row = session.execute("DESCRIBE CLUSTER").one()
    assert (row.cluster, row.partitioner) == (local.cluster_name, "Murmur3Partitioner")
    assert dict(row.range_ownership) == {token: [f"/{host}:7000"] for token in local.tokens}


def test_virtual_tables_are_shown_as_comments(cql):
    [text] = texts(cql, "DESCRIBE system_virtual_schema.keyspaces")
    assert text.startswith("/*\nWarning: Table system_virtual_schema.keyspaces is a virtual table")
    assert "(\n    keyspace_name text PRIMARY KEY\n) WITH comment = " in text
    assert text.endswith(";\n*/")


@pytest.mark.parametrize(
    "subject",
    ["absent", "KEYSPACE absent"]
    + [f"{form} {{}}.absent" for form in ["", "TABLE", "TYPE", "INDEX", "MATERIALIZED VIEW"]],
)
def test_what_is_absent_is_not_found(cql, keyspace, subject):
    with pytest.raises(InvalidRequest, match="'absent' not found in"):
        cql.execute(f"DESCRIBE {subject.format(keyspace)}")


@pytest.mark.parametrize("page_size", [1, 2, 5])
def test_pages_add_up_to_the_whole(cql, keyspace, page_size):
    describe = f"DESCRIBE KEYSPACE {keyspace}"
    paged = cql.execute(SimpleStatement(describe, fetch_size=page_size))
    assert len(paged.current_rows) == page_size
    assert list(paged) == list(cql.execute(describe))


def test_paging_stops_when_the_schema_changes(cql, keyspace):
    paged = cql.execute(SimpleStatement(f"DESCRIBE KEYSPACE {keyspace}", fetch_size=1))
    name = f"{keyspace}.{unique_name('u')}"
    cql.execute(f"CREATE TYPE {name} (a int)")
    with pytest.raises(InvalidRequest, match="The schema has changed"):
        paged.fetch_next_page()
    cql.execute(f"DROP TYPE {name}")
