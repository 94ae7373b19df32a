"""CREATE, ALTER and DROP of keyspaces, tables and types; TRUNCATE and USE."""

import re
import uuid

import pytest
from cassandra import AlreadyExists, InvalidRequest, Unauthorized
from cassandra.protocol import ConfigurationException, SyntaxException

from harness import unique_name

SIMPLE = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
LOCATOR = "org.apache.cassandra.locator."
COMPACTION = "org.apache.cassandra.db.compaction."
COMPRESSION = "org.apache.cassandra.io.compress."
Config, Invalid, Syntax = ConfigurationException, InvalidRequest, SyntaxException


def refused(cql, statement, error, phrase):
    with pytest.raises(error, match=re.escape(phrase)):
        cql.execute(statement)


def rows(cql, query):
    return [tuple(row) for row in cql.execute(query)]


def schema_rows(cql, columns, source, table):
    keyspace, name = table.split(".")
    where = f"keyspace_name = '{keyspace}' AND table_name = '{name}'"
    return rows(cql, f"SELECT {columns} FROM system_schema.{source} WHERE {where}")


def schema_version(cql):
    return cql.execute("SELECT schema_version FROM system.local").one()[0]


@pytest.fixture
def new_keyspace(cql):
    """A name that is free, and is freed again."""
    name = unique_name("ks")
    yield name
    cql.execute(f"DROP KEYSPACE IF EXISTS {name}")


@pytest.fixture(scope="module")
def plain(table):
    return table("k int, c int, s int STATIC, v int, PRIMARY KEY (k, c)")


@pytest.fixture(scope="module")
def types(cql, keyspace):
    cql.execute(f"CREATE TYPE {keyspace}.point (x int, y int)")
    cql.execute(f"CREATE TYPE {keyspace}.path (points list<frozen<point>>)")


def test_a_keyspace_is_created_altered_and_dropped(cql, new_keyspace):
    def stored():
        where = f"keyspace_name = '{new_keyspace}'"
        query = f"SELECT replication, durable_writes FROM system_schema.keyspaces WHERE {where}"
        return [(dict(replication), durable) for replication, durable in cql.execute(query)]

    create = f"{new_keyspace} WITH replication = {{'class': 'SimpleStrategy', 'replication_factor'"
    assert cql.execute(f"CREATE KEYSPACE {create}: 3}}").response_future.warnings == [
        f"Your replication factor 3 for keyspace {new_keyspace} is higher than the number of "
        "nodes 1"
    ]
    refused(cql, f"CREATE KEYSPACE {create}: 1}}", AlreadyExists, new_keyspace)
    cql.execute(f"CREATE KEYSPACE IF NOT EXISTS {create}: 1}}")
    assert stored() == [({"class": LOCATOR + "SimpleStrategy", "replication_factor": "3"}, True)]

    alter = f"ALTER KEYSPACE {new_keyspace} WITH"
    topology = f"{alter} replication = {{'class': 'NetworkTopologyStrategy'"
    cql.execute(f"{topology}}}")
    cql.execute(f"{topology}, 'replication_factor': 1}}")
    cql.execute(f"{alter} durable_writes = false")
    assert stored() == [({"class": LOCATOR + "NetworkTopologyStrategy", "datacenter1": "3"}, False)]
    cql.execute(f"{topology}, 'datacenter1': 1, 'elsewhere': 0}}")
    assert stored() == [({"class": LOCATOR + "NetworkTopologyStrategy", "datacenter1": "1"}, False)]

    cql.execute(f"DROP KEYSPACE {new_keyspace}")
    assert stored() == []
    refused(cql, f"DROP KEYSPACE {new_keyspace}", Invalid, "doesn't exist")
    refused(cql, f"{alter} durable_writes = true", Invalid, "doesn't exist")


@pytest.mark.manto_only
def test_falling_back_to_one_replica_draws_a_warning(cql, new_keyspace):
    replication = f"KEYSPACE {new_keyspace} WITH replication = {{'class': "
    cql.execute(f"CREATE {replication} 'NetworkTopologyStrategy', 'datacenter1': 3}}")
    [warning] = cql.execute(f"ALTER {replication} 'SimpleStrategy'}}").response_future.warnings
    assert "now has one replica" in warning


@pytest.mark.manto_only
def test_schema_is_another_word_for_keyspace(cql, new_keyspace):
    cql.execute(f"CREATE SCHEMA {new_keyspace} WITH replication = {SIMPLE}")
    cql.execute(f"ALTER SCHEMA {new_keyspace} WITH durable_writes = false")
    assert "durable_writes = false" in cql.execute(f"DESC {new_keyspace}").one().create_statement
    cql.execute(f"DROP SCHEMA {new_keyspace}")
    refused(cql, f"DESC {new_keyspace}", Invalid, "not found")


@pytest.mark.parametrize(
    ("options", "error", "phrase"),
    [
        ("durable_writes = true", Invalid, "Missing mandatory option 'replication'"),
        (f"replication = {SIMPLE} AND colour = 'red'", Syntax, "Unknown property 'colour'"),
        (f"replication = {SIMPLE} AND durable_writes = 'maybe'", Syntax, "Invalid boolean"),
        ("replication = 'SimpleStrategy'", Syntax, "It should be a map"),
        ("replication = {'replication_factor': 1}", Config, "Missing replication strategy class"),
        ("replication = {'class': 'Other'}", Config, "Unable to find replication strategy"),
        ("replication = {'class': 'LocalStrategy'}", Invalid, "reserved for internal use"),
        ("replication = {'class': 'SimpleStrategy', 'dc': 1}", Config, "option {dc}"),
        ("replication = {'class': 'SimpleStrategy', 'replication_factor': -1}", Config, "negative"),
        ("replication = {'class': 'NetworkTopologyStrategy', 'dc': 1}", Config, "option {dc}"),
        ("replication = {'class': 'NetworkTopologyStrategy', 'dc': 0}", Config, "at least one"),
    ],
)
def test_bad_keyspace_options_are_refused(cql, new_keyspace, options, error, phrase):
    refused(cql, f"CREATE KEYSPACE {new_keyspace} WITH {options}", error, phrase)


def test_names_are_checked(cql, keyspace):
    refused(cql, f'CREATE KEYSPACE "a-b" WITH replication = {SIMPLE}', Invalid, "alphanumeric")
    refused(cql, f"CREATE KEYSPACE {'k' * 49} WITH replication = {SIMPLE}", Invalid, "48")
    refused(cql, f'CREATE TABLE {keyspace}."a b" (k int PRIMARY KEY)', Config, "alphanumeric")
    refused(cql, f"CREATE TABLE {keyspace}.{'t' * 223} (k int PRIMARY KEY)", Config, "222")
    refused(cql, "CREATE TABLE t (k int PRIMARY KEY)", Invalid, "No keyspace has been specified")
    refused(cql, "CREATE TABLE absent.t (k int PRIMARY KEY)", Invalid, "'absent' doesn't exist")


@pytest.mark.parametrize(("name", "factor"), [("system_auth", "1"), ("system_distributed", "3")])
def test_replicated_system_keyspaces_can_be_altered(cql, name, factor):
    select = f"SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = '{name}'"
    alter = f"ALTER KEYSPACE {name} WITH replication = "
    assert [row.replication["replication_factor"] for row in cql.execute(select)] == [factor]
    cql.execute(alter + "{'class': 'NetworkTopologyStrategy', 'datacenter1': 3}")
    assert [row.replication["datacenter1"] for row in cql.execute(select)] == ["3"]
    cql.execute(alter + f"{{'class': 'SimpleStrategy', 'replication_factor': {factor}}}")
    refused(cql, f"DROP KEYSPACE {name}", Unauthorized, "Cannot DROP")
    refused(cql, f"CREATE TABLE {name}.t (k int PRIMARY KEY)", Unauthorized, "user-modifiable")


def test_system_keyspaces_are_protected(cql):
    refused(cql, "DROP TABLE system.local", Unauthorized, "not user-modifiable")
    refused(cql, "CREATE TYPE system_views.t (a int)", Unauthorized, "not user-modifiable")
    refused(cql, "DROP KEYSPACE system_traces", Unauthorized, "Cannot DROP")
    refused(cql, f"CREATE KEYSPACE system WITH replication = {SIMPLE}", Invalid, "user-modifiable")
    refused(cql, "TRUNCATE system_views.settings", Invalid, "not supported")


def test_columns_read_back(cql, table, types):
    name = table(
        '"B" varchar, a int, d date, c timeuuid, s set<int> STATIC, p point, v vector<float, 2>, '
        't tuple<int, list<text>>, PRIMARY KEY (("B", a), d, c)',
        "WITH CLUSTERING ORDER BY (d DESC)",
    )
    assert schema_rows(
        cql, "column_name, kind, position, clustering_order, type", "columns", name
    ) == [
        ("B", "partition_key", 0, "none", "text"),
        ("a", "partition_key", 1, "none", "int"),
        ("c", "clustering", 1, "asc", "timeuuid"),
        ("d", "clustering", 0, "desc", "date"),
        ("p", "regular", -1, "none", "point"),
        ("s", "static", -1, "none", "set<int>"),
        ("t", "regular", -1, "none", "frozen<tuple<int, frozen<list<text>>>>"),
        ("v", "regular", -1, "none", "vector<float, 2>"),
    ]
    refused(cql, f"CREATE TABLE {name} (k int PRIMARY KEY)", AlreadyExists, name)


TWO_LEVELS = "(k int, a int, b int, PRIMARY KEY (k, a, b)) WITH CLUSTERING ORDER BY"


@pytest.mark.parametrize(
    ("definition", "phrase"),
    [
        ("(k int)", "No PRIMARY KEY"),
        ("(k int PRIMARY KEY, v int PRIMARY KEY)", "Multiple PRIMARY KEY"),
        ("(k int PRIMARY KEY, k text)", "Duplicate column 'k' declaration"),
        ("(k int, PRIMARY KEY (k, k))", "Duplicate column 'k' in PRIMARY KEY"),
        ("(k int, PRIMARY KEY (k, c))", "Unknown column 'c'"),
        ("(k set<int> PRIMARY KEY)", "Invalid non-frozen collection type set<int>"),
        ("(k point PRIMARY KEY)", "Invalid non-frozen user-defined type"),
        ("(k counter PRIMARY KEY)", "counter type is not supported"),
        ("(k frozen<list<duration>> PRIMARY KEY)", "duration type is not supported"),
        ("(k int, c int STATIC, PRIMARY KEY (k, c))", "Static column 'c' cannot be part"),
        ("(k int PRIMARY KEY, s int STATIC)", "at least one clustering column"),
        ("(k int PRIMARY KEY, v nothing)", "Unknown type"),
        ("(k int PRIMARY KEY, v path)", "Non-frozen UDTs with nested non-frozen collections"),
        ("(k int PRIMARY KEY, n counter, v int)", "Cannot mix counter and non counter"),
        ("(k int PRIMARY KEY, n counter) WITH default_time_to_live = 1", "with counters"),
        (f"{TWO_LEVELS} (k ASC, z ASC)", "[k, z] are not clustering columns"),
        (f"{TWO_LEVELS} (b ASC)", "Missing CLUSTERING ORDER for column a"),
        (f"{TWO_LEVELS} (b ASC, a ASC)", "a must appear before b"),
        (f"{TWO_LEVELS} (a ASC, a DESC)", "Duplicate column 'a' in CLUSTERING ORDER"),
        ("(k int PRIMARY KEY) WITH COMPACT STORAGE", "No definition found"),
        ("(k int PRIMARY KEY, v set<int>) WITH COMPACT STORAGE", "Non-frozen collections"),
        ("(k int, c int, a int, b int, PRIMARY KEY (k, c)) WITH COMPACT STORAGE", "more than one"),
    ],
)
def test_bad_tables_are_refused(cql, keyspace, types, definition, phrase):
    refused(cql, f"CREATE TABLE {keyspace}.bad {definition}", Invalid, phrase)


@pytest.mark.parametrize(
    ("option", "given", "stored"),
    [
        ("comment", "'it''s é'", "it's é"),
        ("default_time_to_live", "'600'", 600),
        ("gc_grace_seconds", "0", 0),
        ("bloom_filter_fp_chance", "1e-3", 0.001),
        ("crc_check_chance", "0.5", 0.5),
        ("min_index_interval", "64", 64),
        ("read_repair", "'none'", "NONE"),
        ("speculative_retry", "'95.50PERCENTILE'", "95.5p"),
        ("speculative_retry", "'10.7MS'", "10ms"),
        ("speculative_retry", "'none'", "NEVER"),
        ("additional_write_policy", "'max(50ms , 90percentile)'", "MAX(90p,50ms)"),
        ("caching", "{'rows_per_partition': 010}", {"keys": "NONE", "rows_per_partition": "10"}),
        ("compression", "{}", {"enabled": "false"}),
        (
            "compression",
            "{'class': 'ZstdCompressor', 'compression_level': 5, 'min_compress_ratio': 2}",
            {
                "class": COMPRESSION + "ZstdCompressor",
                "chunk_length_in_kb": "16",
                "compression_level": "5",
                "min_compress_ratio": "2.0",
            },
        ),
        (
            "compaction",
            "{'class': 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'HOURS'}",
            {
                "class": COMPACTION + "TimeWindowCompactionStrategy",
                "compaction_window_unit": "HOURS",
                "min_threshold": "4",
                "max_threshold": "32",
            },
        ),
        (
            "compaction",
            "{'class': 'UnifiedCompactionStrategy', 'scaling_parameters': 'T8, N, -2', "
            "'target_sstable_size': '256MiB'}",
            {
                "class": COMPACTION + "UnifiedCompactionStrategy",
                "scaling_parameters": "T8, N, -2",
                "target_sstable_size": "256MiB",
            },
        ),
    ],
)
def test_options_read_back_in_one_spelling(cql, plain, option, given, stored):
    cql.execute(f"ALTER TABLE {plain} WITH {option} = {given}")
    [(value,)] = schema_rows(cql, option, "tables", plain)
    assert (dict(value) if isinstance(stored, dict) else value) == stored


TIERED = "compaction = {'class': 'SizeTieredCompactionStrategy'"
UNIFIED = "compaction = {'class': 'UnifiedCompactionStrategy'"
LZ4 = "compression = {'class': 'LZ4Compressor'"


@pytest.mark.parametrize(
    ("options", "error", "phrase"),
    [
        ("read_repair_chance = 0.1", Syntax, "Unknown property"),
        ("gc_grace_seconds = 1.5", Syntax, "Invalid integer value"),
        ("gc_grace_seconds = 2147483648", Syntax, "Invalid integer value"),
        ("comment = {}", Syntax, "It should be a string"),
        ("gc_grace_seconds = -1", Config, "greater than or equal to 0"),
        ("default_time_to_live = 630720001", Config, "less than or equal to 630720000"),
        ("bloom_filter_fp_chance = 0", Config, "must be larger than 6.71E-5"),
        ("crc_check_chance = 2", Config, "crc_check_chance"),
        ("min_index_interval = 4096", Config, "max_index_interval must be greater"),
        ("speculative_retry = '100p'", Config, "Invalid value 100p"),
        ("speculative_retry = 'MIN(1ms,2ms)'", Config, "Invalid value"),
        ("caching = {'rows': 'ALL'}", Config, "Invalid caching sub-options"),
        ("memtable = 'other'", Config, "not found"),
        (f"id = {uuid.UUID(int=1)}", Config, "Cannot alter table id"),
        ("compaction = {}", Config, "Missing sub-option 'class'"),
        ("compaction = {'class': 'Other'}", Config, "Unable to find compaction strategy"),
        (TIERED + ", 'fanout_size': 2}", Config, "[fanout_size] are not understood"),
        (TIERED + ", 'min_threshold': 1}", Config, "cannot be less than 2"),
        (TIERED + ", 'min_threshold': 33}", Config, "cannot be greater than max"),
        (TIERED + ", 'bucket_low': 2}", Config, "bucket_high"),
        (TIERED + ", 'enabled': 'no'}", Config, "'true' or 'false'"),
        (UNIFIED + ", 'min_threshold': 4}", Config, "not understood"),
        (UNIFIED + ", 'scaling_parameters': 'T1'}", Config, "T1"),
        (UNIFIED + ", 'target_sstable_size': '1KiB'}", Config, "at least"),
        (LZ4 + ", 'chunk_length_in_kb': 3}", Config, "power of 2"),
        (LZ4 + ", 'enabled': false}", Config, "no other options"),
        (LZ4 + ", 'compression_level': 1}", Config, "Unknown compression options"),
    ],
)
def test_bad_table_options_are_refused(cql, plain, options, error, phrase):
    refused(cql, f"ALTER TABLE {plain} WITH {options}", error, phrase)


def test_a_leveled_table_gets_a_smaller_filter(cql, table):
    name = table("k int PRIMARY KEY", "WITH compaction = {'class': 'LeveledCompactionStrategy'}")
    assert schema_rows(cql, "bloom_filter_fp_chance", "tables", name) == [(0.1,)]


@pytest.mark.manto_only
def test_an_id_names_one_table_at_a_time_and_brings_back_no_rows(cql, keyspace, table):
    chosen = uuid.uuid4()
    name = table("k int PRIMARY KEY", f"WITH ID = {chosen}")
    assert schema_rows(cql, "id", "tables", name) == [(chosen,)]
    cql.execute(f"INSERT INTO {name} (k) VALUES (1)")
    again = f"CREATE TABLE {keyspace}.again (k int PRIMARY KEY) WITH ID = '{chosen}'"
    refused(cql, again, Invalid, f"in use by table {name}")
    cql.execute(f"DROP TABLE {name}")
    cql.execute(again)
    assert rows(cql, f"SELECT * FROM {keyspace}.again") == []

    [(reserved,)] = schema_rows(cql, "id", "tables", "system.local")
    statement = f"CREATE TABLE {keyspace}.bad (k int PRIMARY KEY) WITH ID = {reserved}"
    refused(cql, statement, Invalid, "kept for the server's own tables")


def test_columns_are_added_dropped_and_renamed(cql, table):
    name = table("k int, c int, a int, b text, PRIMARY KEY (k, c)")
    cql.execute(f"INSERT INTO {name} (k, c, a, b) VALUES (1, 2, 3, 'old')")
    cql.execute(f"ALTER TABLE {name} ADD IF NOT EXISTS (a text, s int STATIC, z list<int>)")
    cql.execute(f"ALTER TABLE {name} DROP IF EXISTS (b, absent)")
    refused(cql, f"ALTER TABLE {name} ADD b int", Invalid, "previously dropped column 'b'")
    refused(cql, f"ALTER TABLE {name} ADD b text STATIC", Invalid, "previous kind REGULAR")
    cql.execute(f"ALTER TABLE {name} ADD b blob")
    cql.execute(f"ALTER TABLE {name} RENAME k TO id AND c TO seq")
    result = cql.execute(f"SELECT * FROM {name} WHERE id = 1 AND seq = 2")
    assert result.column_names == ["id", "seq", "s", "a", "b", "z"]
    assert tuple(result.one()) == (1, 2, None, 3, None, None)


@pytest.mark.manto_only
@pytest.mark.parametrize("compacted", [False, True])
def test_only_a_drop_with_a_timestamp_lets_newer_values_return(cql, node, table, compacted):
    name = table("k int, c int, v int, PRIMARY KEY (k, c)")
    far_future = 2**62
    for c, timestamp in enumerate([10, 20, far_future]):
        cql.execute(f"UPDATE {name} USING TIMESTAMP {timestamp} SET v = 1 WHERE k = 0 AND c = {c}")

    def after_drop(clause):
        cql.execute(f"ALTER TABLE {name} DROP v {clause}")
        assert rows(cql, f"SELECT c FROM {name}") == []
        if compacted:
            node.flush()
            node.compact()
        cql.execute(f"ALTER TABLE {name} ADD v int")
        return [c for (c,) in rows(cql, f"SELECT c FROM {name}")]

    assert after_drop("USING TIMESTAMP 10") == [1, 2]
    assert after_drop("USING TIMESTAMP 5") == [1, 2]
    assert after_drop("") == []


@pytest.mark.parametrize(
    ("action", "error", "phrase"),
    [
        ("ADD v int", Invalid, "already exists"),
        ("ADD (fresh int, fresh int)", Invalid, "already exists"),
        ("ADD n counter", Config, "in a non counter table"),
        ("DROP c", Invalid, "Cannot drop PRIMARY KEY column c"),
        ("DROP (v, absent)", Invalid, "Column absent was not found"),
        ("RENAME v TO w", Invalid, "Cannot rename non PRIMARY KEY column v"),
        ("RENAME c TO v", Invalid, "another column with that name"),
        ("ALTER v TYPE blob", Invalid, "no longer supported"),
    ],
)
def test_a_refused_alteration_changes_nothing(cql, plain, action, error, phrase):
    refused(cql, f"ALTER TABLE {plain} {action}", error, phrase)
    assert cql.execute(f"SELECT * FROM {plain}").column_names == ["k", "c", "s", "v"]


@pytest.mark.manto_only
def test_statements_with_nothing_to_do_leave_the_schema_alone(cql, keyspace, plain, types):
    before = schema_version(cql)
    for statement in [
        f"ALTER KEYSPACE {keyspace} WITH replication = {SIMPLE}",
        "ALTER KEYSPACE IF EXISTS absent WITH durable_writes = true",
        f"CREATE TABLE IF NOT EXISTS {plain} (other text PRIMARY KEY)",
        f"ALTER TABLE {plain} WITH cdc = false",
        f"ALTER TABLE {plain} RENAME IF EXISTS absent TO other",
        "ALTER TABLE IF EXISTS absent.t ADD v int",
        f"CREATE TYPE IF NOT EXISTS {keyspace}.point (z int)",
        f"ALTER TYPE {keyspace}.point ADD IF NOT EXISTS x text",
        f"ALTER TYPE {keyspace}.point RENAME IF EXISTS absent TO other",
        *(f"DROP {noun} IF EXISTS absent.t" for noun in ["TABLE", "TYPE", "INDEX"]),
    ]:
        cql.execute(statement)
        assert schema_version(cql) == before, statement


def test_a_compact_table_has_hidden_columns(cql, table):
    static = table("k int PRIMARY KEY, value int", "WITH COMPACT STORAGE")
    assert schema_rows(cql, "column_name, kind, type", "columns", static) == [
        ("column1", "clustering", "text"),
        ("k", "partition_key", "int"),
        ("value", "static", "int"),
        ("value1", "regular", "blob"),
    ]
    refused(cql, f"ALTER TABLE {static} ADD v int", Invalid, "COMPACT STORAGE")
    dense = table("k int, c int, PRIMARY KEY (k, c)", "WITH COMPACT STORAGE")
    assert schema_rows(cql, "flags", "tables", dense) == [({"dense"},)]
    assert cql.execute(f"SELECT * FROM {dense}").column_names == ["k", "c"]


def test_altering_a_type_reaches_the_rows_that_hold_it(cql, keyspace, table):
    cql.execute(f"CREATE TYPE {keyspace}.pair (a int, b int)")
    name = table("k int, c frozen<pair>, v pair, PRIMARY KEY (k, c)")
    cql.execute(f"INSERT INTO {name} (k, c, v) VALUES (1, {{a: 1, b: 2}}, {{a: 3, b: 4}})")
    cql.execute(f"ALTER TYPE {keyspace}.pair ADD z text")
    cql.execute(f"ALTER TYPE {keyspace}.pair RENAME a TO b AND b TO a")
    cql.execute(f"UPDATE {name} SET v.z = 'new' WHERE k = 1 AND c = {{b: 1, a: 2}}")
    assert rows(cql, f"SELECT c.a, c.z, v.a, v.z FROM {name}") == [(2, None, 4, "new")]

    refused(cql, f"DROP TYPE {keyspace}.pair", Invalid, "still used by tables")
    refused(cql, f"ALTER TABLE {name} DROP v", Invalid, "Cannot drop non-frozen column")
    keyed = table("k frozen<list<frozen<pair>>> PRIMARY KEY")
    refused(cql, f"ALTER TYPE {keyspace}.pair ADD y int", Invalid, "used in partition key")
    for user in (name, keyed):
        cql.execute(f"DROP TABLE {user}")
    cql.execute(f"DROP TYPE {keyspace}.pair")
    refused(cql, f"DROP TYPE {keyspace}.pair", Invalid, "doesn't exist")


@pytest.mark.parametrize(
    ("statement", "phrase"),
    [
        ("CREATE TYPE {}.point (z int)", "already exists"),
        ("CREATE TYPE {}.bad (a int, a int)", "Duplicate field name"),
        ("CREATE TYPE {}.bad (a counter)", "cannot contain counters"),
        ("CREATE TYPE {}.bad (a point)", "cannot contain non-frozen UDTs"),
        ("ALTER TYPE {}.point ADD x int", "already exists"),
        ("ALTER TYPE {}.point ADD route frozen<path>", "circular reference"),
        ("ALTER TYPE {}.point RENAME x TO y", "Duplicate field name"),
        ("ALTER TYPE {}.point RENAME z TO w", "field z in user type"),
        ("ALTER TYPE {}.point ALTER x TYPE blob", "no longer supported"),
        ("DROP TYPE {}.point", "still used by user types path"),
    ],
)
def test_bad_type_statements_are_refused(cql, keyspace, types, statement, phrase):
    refused(cql, statement.format(keyspace), Invalid, phrase)


def test_truncate_voids_earlier_writes_whatever_their_timestamps(cql, table):
    name = table("k int PRIMARY KEY")
    cql.execute(f"INSERT INTO {name} (k) VALUES (1) USING TIMESTAMP 1000")
    cql.execute(f"TRUNCATE TABLE {name}")
    cql.execute(f"INSERT INTO {name} (k) VALUES (2) USING TIMESTAMP 1")
    assert rows(cql, f"SELECT k FROM {name}") == [(2,)]
    refused(cql, f"TRUNCATE {name}_absent", Invalid, "does not exist")


def test_use_sets_the_keyspace_of_later_statements(new_session, keyspace):
    session = new_session(schema_metadata_enabled=False)
    refused(session, "USE absent", Invalid, "Keyspace 'absent' does not exist")
    session.execute(f"USE {keyspace.upper()}")
    session.execute("CREATE TABLE unqualified (k int PRIMARY KEY)")
    assert rows(session, f"SELECT * FROM {keyspace}.unqualified") == []


@pytest.mark.manto_only
@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TRIGGER t ON {} USING 'T'",
        "CREATE FUNCTION f() CALLED ON NULL INPUT RETURNS int LANGUAGE java AS 'return 1;'",
        "ADD IDENTITY 'i' TO ROLE 'r'",
        "CREATE ROLE r WITH ACCESS FROM CIDRS {{'office'}}",
    ],
)
def test_what_is_not_built_says_so(cql, plain, statement):
    refused(cql, statement.format(plain), Invalid, "not supported")


@pytest.mark.manto_only
@pytest.mark.parametrize(("name", "hint"), [("serial", "uuid"), ("jsonb", "no JSON type")])
def test_types_of_postgres_get_a_hint(cql, keyspace, name, hint):
    refused(cql, f"CREATE TABLE {keyspace}.bad (k {name} PRIMARY KEY)", Invalid, hint)


@pytest.mark.manto_only
def test_definitions_stop_at_their_limits(cql, keyspace, table):
    widest = table("k int PRIMARY KEY, " + ", ".join(f"c{i} int" for i in range(4095)))
    refused(cql, f"ALTER TABLE {widest} ADD more int", Invalid, "at most 4096 columns")
    cql.execute(f"DROP TABLE {widest}")
    refused(cql, f"CREATE TYPE {keyspace}.bad ({'n' * 65536} int)", Invalid, "at most 65535 bytes")

    deep = "frozen<" + "list<" * 40 + "{}" + ">" * 41
    cql.execute(f"CREATE TYPE {keyspace}.core (a int)")
    cql.execute(f"CREATE TYPE {keyspace}.shell (a {deep.format('core')})")
    refused(cql, f"ALTER TYPE {keyspace}.core ADD b {deep.format('int')}", Invalid, "64 levels")
