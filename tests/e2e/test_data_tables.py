"""The Data API's tables, through astrapy and as plain JSON."""

import datetime
import ipaddress
import json
import operator
import random
import socket
import uuid
from decimal import Decimal

import pytest
from astrapy import DataAPIClient
from astrapy.api_options import APIOptions, TimeoutOptions
from astrapy.data_types import (
    DataAPIDate,
    DataAPIDuration,
    DataAPIMap,
    DataAPISet,
    DataAPITime,
    DataAPITimestamp,
    DataAPIVector,
)
from astrapy.exceptions import TableInsertManyException
from astrapy.info import AlterTypeAddFields, AlterTypeRenameFields
from data_client import Endpoint
from logins import data_token, http_request

from harness import HTTP_PORT, PATIENCE_SECONDS, unique_name
from queries import rows

pytestmark = pytest.mark.manto_only


@pytest.fixture(scope="module")
def database(host, keyspace):
    client = DataAPIClient(environment="other")
    timeouts = dict.fromkeys(("request_timeout_ms", "table_admin_timeout_ms"), 120_000)
    options = APIOptions(timeout_options=TimeoutOptions(**timeouts))
    return client.get_database(
        f"http://{host}:{HTTP_PORT}", keyspace=keyspace, spawn_api_options=options
    )


@pytest.fixture(scope="module")
def send(host, keyspace):
    """send("keyspace.table", find={...}) gives the reply."""

    def send(target=keyspace, **command):
        [(name, arguments)] = command.items()
        return (root / target.replace(".", "/")).send(name, **arguments)

    with Endpoint(host) as root:
        yield send


def find_all(send, table, options=None, **arguments):
    found, state = [], None
    while True:
        reply = send(table, find=arguments | {"options": (options or {}) | {"pageState": state}})
        assert "errors" not in reply, (arguments, reply["errors"])
        found += reply["data"]["documents"]
        if (state := reply["data"]["nextPageState"]) is None:
            return found


def code_of(reply):
    [error] = reply["errors"]
    return error["errorCode"]


VALUES = {
    "ascii": "plain",
    "bigint": -(2**63),
    "blob": b"\0\xff",
    "boolean": False,
    "date": DataAPIDate(-44, 3, 15),
    "decimal": Decimal("3.14159265358979323846264338327950288"),
    "double": float("-inf"),
    "duration": DataAPIDuration.from_c_string("-1y2mo3d4h5s60ns"),
    "float": 0.1,
    "inet": ipaddress.ip_address("fe80::1"),
    "int": 7,
    "smallint": -300,
    "text": 'quote " nul \0 日本語 😀',
    "time": DataAPITime(23, 59, 59, 999_999_999),
    "timestamp": DataAPITimestamp.from_string("+12021-11-21T15:34:44.123Z"),
    "timeuuid": uuid.UUID("caba4d50-5078-11f0-b63e-bf76cc9ee780"),
    "tinyint": 127,
    "uuid": uuid.UUID("01932c57-b8b7-8310-a84e-6d3fada3c525"),
    "varint": 10**40 + 1,
}


def test_every_type_comes_back_and_can_be_asked_for(database):
    database.create_type("place", definition={"fields": {"City": "text", "zip": "int"}})
    place = {"type": "userDefined", "udtName": "place"}
    composites = {
        "v": ({"type": "vector", "dimension": 2}, DataAPIVector([0.5, -2])),
        "l": ({"type": "list", "valueType": "blob"}, [b"", b"a"]),
        "s": ({"type": "set", "valueType": "date"}, DataAPISet([DataAPIDate(2020, 1, 1)])),
        "m": ({"type": "map", "keyType": "int", "valueType": "text"}, DataAPIMap({1: "a"})),
        'A "name".': (place, {"City": "Oslo", "zip": None}),
        "places": ({"type": "list", "valueType": place}, [{"City": None, "zip": 1}]),
    }
    columns = {name: name for name in VALUES} | {k: v[0] for k, v in composites.items()}
    key = {"partitionBy": ["ascii", "int"], "partitionSort": {"date": -1}}
    table = database.create_table("every", definition={"columns": columns, "primaryKey": key})
    row = VALUES | {name: value for name, (_, value) in composites.items()}
    assert table.insert_one(row).inserted_id_tuple == ("plain", 7, VALUES["date"])
    assert table.find_one({}) == row
    for name, value in VALUES.items():
        assert table.find_one({name: value}, projection={name: True}) == {name: value}
        assert table.find_one({name: {"$ne": value}}) is None
    assert table.definition().primary_key.as_dict() == key
    assert table.definition().columns.keys() == columns.keys()
    moment = datetime.datetime(2021, 1, 2, 3, 4, tzinfo=datetime.UTC)
    table.insert_one({"ascii": "", "int": 0, "date": moment.date(), "timestamp": moment})
    assert table.distinct("int", filter={"timestamp": {"$lte": moment}}) == [0]

    database.alter_type("place", AlterTypeRenameFields(fields={"zip": "code"}))
    database.alter_type("place", AlterTypeAddFields(fields={"a": "int", "b": "int"}))
    [listed] = [each for each in database.list_types() if each.udt_name == "place"]
    assert list(listed.definition.fields) == ["City", "code", "a", "b"]
    table.alter({"drop": {"columns": ['A "name".', "places"]}})
    database.drop_type("place")
    assert table.find_one({"int": 7}).keys() == row.keys() - {'A "name".', "places"}


def test_types_that_only_cql_declares(cql, send, table, keyspace):
    cql.execute(f"CREATE TYPE {keyspace}.pair (a int, b frozen<set<int>>)")
    name = table(
        "k int PRIMARY KEY, t tuple<int, text>, n map<text, frozen<list<int>>>, p pair, d duration"
    )
    row = {"k": 1, "t": [1, None], "n": {"a\0": [1, 2]}, "p": {"a": 1, "b": [2]}, "d": "PT1M0.25S"}
    assert send(name, insertOne={"document": row})["status"]["insertedIds"] == [[1]]
    assert rows(cql, f"SELECT t, p.b FROM {name}") == [((1, None), {2})]
    assert code_of(send(name, findOne={})) == "UNSUPPORTED_COLUMN_TYPES"
    assert find_all(send, name, projection=dict.fromkeys(row, 1), filter={"t": [1, None]}) == [row]
    assert find_all(send, name, projection={"p.b": 1}) == [{"p": {"b": [2]}}]
    assert find_all(send, name, projection={"*": 0}) == [{}]

    counts = table("k int PRIMARY KEY, n counter")
    for step in (5, -2):
        send(counts, updateOne={"filter": {"k": 1}, "update": {"$inc": {"n": step}}})
    assert find_all(send, counts, filter={"n": {"$gt": 2}}) == [{"k": 1, "n": 3}]


COMPARISONS = {"$eq": "eq", "$ne": "ne", "$lt": "lt", "$lte": "le", "$gt": "gt", "$gte": "ge"}


def random_test(rng):
    """A filter on one column, and the same as a function of a row."""
    column = rng.choice(("g", "k", "c", "d", "a", "b", "tags", "m"))
    values = rng.sample(range(4), rng.randint(1, 2))
    if rng.random() < 0.1:
        exists = rng.random() < 0.5
        return {column: {"$exists": exists}}, lambda row: (column in row) == exists
    if column in ("tags", "m"):
        word = rng.choice(("$in", "$nin", "$all"))
        join = {"$in": any, "$all": all, "$nin": lambda found: not any(found)}[word]
        part = rng.choice(("$keys", "$values", None)) if column == "m" else None
        if column == "m" and not part:
            values = [[value, rng.randrange(4)] for value in values]

        def holds(row):
            items = [item[part == "$values"] if part else item for item in row.get(column, [])]
            return join(value in items for value in values)

        return {column: {part: {word: values}} if part else {word: values}}, holds
    word = rng.choice((*COMPARISONS, "$eq", "$in", "$nin"))
    if word in COMPARISONS:
        compare = getattr(operator, COMPARISONS[word])
        return {column: {word: values[0]}}, lambda r: column in r and compare(r[column], values[0])
    return {
        column: {word: values}
    }, lambda r: column in r and (r[column] in values) == (word == "$in")


def random_filter(rng, depth=2):
    roll = rng.random()
    if depth == 0 or roll < 0.3:
        return random_test(rng)
    filters, tests = zip(*(random_filter(rng, depth - 1) for _ in range(2)), strict=True)
    if roll < 0.4:
        return {"$not": filters[0]}, lambda row: not tests[0](row)
    word, join = rng.choice((("$and", all), ("$or", any)))
    return {word: list(filters)}, lambda row: join(test(row) for test in tests)


def sorted_by(found, sort):
    for column, direction in reversed(sort.items()):
        found = sorted(found, key=lambda row: row[column] * direction if column in row else 99)
    return found


@pytest.mark.parametrize("targets", [(), ("k", "c", "a", "tags", "ENTRIES(m)", "KEYS(m)")])
def test_finds_give_what_a_model_does(cql, send, table, targets):
    name = table(
        "g int, k int, c int, d int, a int, b int, tags set<int>, m map<int, int>, "
        "PRIMARY KEY ((g, k), c, d)",
        "WITH CLUSTERING ORDER BY (c DESC, d ASC)",
    )
    for target in targets:
        cql.execute(f"CREATE INDEX ON {name} ({target}) USING 'sai'")
    rng, model = random.Random(1), []
    for number in range(100):
        cells = {
            "a": rng.randrange(4),
            "b": rng.randrange(4),
            "tags": sorted(rng.sample(range(4), 2)),
        }
        cells["m"] = [[key, rng.randrange(4)] for key in cells["tags"]]
        key = {"g": number % 2, "k": number // 2 % 2, "c": number // 4 % 5, "d": number // 20}
        model.append(key | {column: cells[column] for column in rng.sample(sorted(cells), 3)})
    assert "errors" not in send(name, insertMany={"documents": model})

    nonempty = 0
    for _ in range(150):
        where, holds = random_filter(rng)
        named = {column: rng.randrange(2) for column in "gkc"[: rng.choice((0, 0, 1, 2, 2, 3))]}
        sort = {c: rng.choice((1, -1)) for c in rng.sample("kccdaab", rng.choice((0, 1, 1, 2)))}
        skip, limit = rng.choice((0, 0, 3, 25)), rng.choice((0, 0, 5, 30))
        query = {"filter": {"$and": [named, where]}, "sort": sort}
        due = [row for row in model if holds(row) and named.items() <= row.items()]
        found = find_all(send, name, **query)
        assert sorted(map(str, map(sorted, map(dict.items, found)))) == sorted(
            map(str, map(sorted, map(dict.items, due)))
        ), query
        assert found == sorted_by(found, sort), query
        part = find_all(send, name, {"skip": skip, "limit": limit}, **query)
        assert part == found[skip:][: limit or None], (query, skip, limit)
        nonempty += bool(part)
    assert nonempty > 50


def test_a_sort_without_an_index_pages_to_its_end_and_warns(cql, send, table):
    name = table("k int, c int, v int, PRIMARY KEY (k, c)")
    places = ", ".join(map(str, range(50)))
    for v in range(7):
        keys = ", ".join(map(str, range(v, 49, 7)))
        cql.execute(f"UPDATE {name} SET v = {v} WHERE k IN ({keys}) AND c IN ({places})")
    found = find_all(send, name, sort={"v": -1})
    due = [{"k": k, "c": c, "v": k % 7} for k in range(49) for c in range(50)]
    assert found == sorted_by(due, {"v": -1})
    assert find_all(send, name, {"skip": 2100, "limit": 2}, sort={"v": -1}) == found[2100:2102]

    def warnings(**query):
        status = send(name, findOne=query)["status"]
        return [warning["errorCode"] for warning in status.get("warnings", [])]

    assert warnings(filter={"k": 1}, sort={"c": -1}) == []
    assert warnings(filter={"v": 1}) == ["MISSING_INDEX"]
    assert warnings(sort={"v": 1}) == [
        "ZERO_FILTER_OPERATIONS",
        "IN_MEMORY_SORTING_DUE_TO_NON_PARTITION_SORTING",
    ]


@pytest.mark.parametrize("query", [{"sort": {"v": 1}}, {"options": {"skip": 3500}}])
def test_a_long_find_is_given_up_when_its_client_leaves(cql, send, host, table, query):
    name = table("k int, c int, d int, v int, PRIMARY KEY (k, c, d)")
    numbers = ", ".join(map(str, range(60)))
    cql.execute(f"UPDATE {name} SET v = 1 WHERE k = 0 AND c IN ({numbers}) AND d IN ({numbers})")
    query = query | {"filter": {"k": 0}}

    def reads():
        reply = http_request(host, "GET", f"/admin/tablestats?keyspace={name}", {})
        return json.loads(reply.text)["tables"][0]["reads"]

    def unavailables():
        lines = http_request(host, "GET", "/metrics", {}).text.splitlines()
        [line] = [line for line in lines if line.startswith("manto_request_unavailables")]
        return line

    assert send(name, find=query)["data"]["documents"]
    whole, before = reads(), unavailables()
    body = json.dumps({"find": query})
    head = f"POST /v1/{name.replace('.', '/')} HTTP/1.0\r\nContent-Length: {len(body)}"
    with socket.create_connection((host, HTTP_PORT), PATIENCE_SECONDS) as client:
        # The request and the end of the stream travel together.
        client.sendall(f"{head}\r\n\r\n{body}".encode(), socket.MSG_MORE)
        client.shutdown(socket.SHUT_WR)
        client.makefile("rb").read()
    assert 0 < reads() - whole < whole / 2
    assert unavailables() == before


def test_vectors_and_words(database):
    service = {"provider": "nobody", "modelName": "none"}
    vector = {"type": "vector", "dimension": 2, "service": service}
    columns = {"k": "int", "v": vector, "body": "text"}
    table = database.create_table(
        "notes",
        definition={"columns": columns, "primaryKey": {"partitionBy": ["k"], "partitionSort": {}}},
    )
    table.create_vector_index("notes_v", "v", options={"metric": "euclidean"})
    table.create_text_index("notes_body", "body")
    bodies = ["a dog", "running dogs chase dogs", "a cat"]
    table.insert_many([{"k": k, "v": [k, 1], "body": body} for k, body in enumerate(bodies)])

    nearest = table.find(
        {"k": {"$ne": 1}}, sort={"v": DataAPIVector([2, 1])}, include_similarity=True
    )
    assert [(row["k"], row["$similarity"]) for row in nearest] == [(2, 1), (0, 0.2)]
    assert [row["k"] for row in table.find(sort={"body": "run dog"})] == [1, 0]
    assert table.distinct("k", filter={"body": {"$match": "cats"}}) == [2]
    assert {
        index.name: index.definition.as_dict()["options"] for index in table.list_indexes()
    } == {
        "notes_v": {"metric": "euclidean", "sourceModel": "other"},
        "notes_body": {"analyzer": "standard"},
    }
    assert table.definition().columns["v"].as_dict() == vector
    table.alter({"dropVectorize": {"columns": ["v"]}})
    assert table.definition().columns["v"].service is None
    database.drop_table_index("notes_v")
    table.alter({"drop": {"columns": ["v"]}})
    table.alter({"add": {"columns": {"stars": "int"}}})
    assert table.find_one({"k": 2}) == {"k": 2, "body": "a cat", "stars": None}
    table.drop()
    assert "notes" not in database.list_table_names()


def test_updates_and_deletions(database, table):
    name = table("k int, c int, v int, l list<int>, m map<text, int>, PRIMARY KEY (k, c)")
    table = database.get_table(name.split(".")[1])
    key = {"k": 1, "c": 1}
    table.update_one(key, {"$set": {"v": 1}, "$push": {"l": {"$each": [1, 2, 1]}, "m": ["a", 1]}})
    table.update_one(key, {"$unset": {"v": ""}, "$pullAll": {"l": [1]}, "$push": {"m": {"b": 2}}})
    table.update_one(key, {"$pullAll": {"m": ["a"]}, "$push": {"l": 3}})
    assert table.find_one(key) == key | {"v": None, "l": [2, 3], "m": DataAPIMap({"b": 2})}

    some = [{"k": 2, "c": c, "v": "x" if c == 2 else c} for c in range(6)]
    for ordered, written in ((True, [0, 1]), (False, [0, 1, 3, 4, 5])):
        with pytest.raises(TableInsertManyException) as caught:
            table.insert_many(some, ordered=ordered)
        assert caught.value.inserted_id_tuples == [(2, c) for c in written]
        assert table.distinct("c", filter={"k": 2}) == written
    table.delete_many({"k": {"$in": [2, 3]}, "c": {"$gt": 0, "$lte": 3}})
    table.delete_one({"k": 2, "c": 5})
    assert table.distinct("c", filter={"k": 2}) == [0, 4]
    table.delete_many({})
    assert table.find_one({}) is None


def test_bad_commands_are_refused_and_change_nothing(send, table, keyspace):
    name = table(
        "k int, c int, v tinyint, f float, b blob, t text, e vector<float, 2>, l list<int>, "
        "PRIMARY KEY (k, c)"
    )
    key = {"k": 1, "c": 1}
    send(name, insertOne={"document": key | {"v": 1}})
    values = [
        *({"v": v} for v in (128, 1.5, "1", True)),
        *({"e": e} for e in ([1], [1, None], {"$binary": "AAAA"})),
        {"f": 1e39},
        {"b": "0x00"},
        {"b": {"$binary": "*"}},
        {"t": 1},
        {"l": [None]},
        {"l": 1},
    ]
    for verb, arguments, code in [
        *(("insertOne", {"document": key | v}, "INVALID_COLUMN_VALUES") for v in values),
        ("insertOne", {"document": key | {"e": "text"}}, "VECTORIZE_FEATURE_NOT_AVAILABLE"),
        ("insertOne", {"document": {"k": 1}}, "MISSING_PRIMARY_KEY_COLUMNS"),
        ("insertOne", {"document": key | {"v\0": 2}}, "UNKNOWN_TABLE_COLUMNS"),
        ("insertMany", {"documents": [key] * 101}, "COMMAND_FIELD_VALUE_INVALID"),
        ("updateOne", {"filter": {"k": 1}, "update": {"$set": {"v": 2}}}, "MISSING_FULL_PRIMARY"),
        ("updateOne", {"filter": key, "update": {"$set": {"c": 2}}}, "UNSUPPORTED_UPDATE_FOR"),
        ("updateOne", {"filter": key, "update": {"$inc": {"v": 1}}}, "INVALID_UPDATE_COLUMN"),
        ("updateOne", {"filter": key, "update": {"$mul": {"v": 2}}}, "UNSUPPORTED_UPDATE_OP"),
        ("deleteOne", {"filter": key | {"v": 2}}, "MISSING_FULL_PRIMARY"),
        ("deleteMany", {"filter": {"k": 1, "v": 2}}, "INVALID_PRIMARY_KEY_FILTER"),
        ("deleteMany", {"filter": {"$and": [{}]}}, "INVALID_PRIMARY_KEY_FILTER"),
        ("deleteMany", {"filter": {"k": 1, "c": {"$ne": 1}}}, "INVALID_PRIMARY_KEY_FILTER"),
        ("find", {"filter": {"v": None}}, "INVALID_FILTER_COLUMN_VALUES"),
        ("find", {"filter": {"v": {"$regex": "a"}}}, "FILTER_UNSUPPORTED_OPERATOR"),
        ("find", {"filter": {"t": {"$match": "a"}}}, "CANNOT_LEXICAL_FILTER"),
        ("find", {"filter": {"l": [1]}}, "FILTER_INVALID_EXPRESSION"),
        ("find", {"projection": {"v": 1, "t": 0}}, "UNSUPPORTED_PROJECTION_PARAM"),
        ("find", {"sort": {"l": 1}}, "SORT_CLAUSE_INVALID"),
        ("find", {"sort": {"e": [1, 2]}}, "SORT_CLAUSE_PATH_UNINDEXED"),
        ("find", {"sort": {"v": 1}, "options": {"pageState": "AAABAAAACQ=="}}, "COMMAND_FIELD"),
        ("find", {"options": {"pageState": "AAABAAAACQ=="}}, "COMMAND_FIELD_VALUE_INVALID"),
        ("insertMany", {"documents": [1]}, "SHRED_BAD_DOCUMENT_TYPE"),
        *(
            ("updateOne", {"filter": key, "update": update}, "INVALID_UPDATE_COLUMN")
            for update in [
                {"$push": {"v": 1}},
                {"$push": {"l": {"$each": 1}}},
                {"$set": {"v": 2}, "$unset": {"v": 1}},
            ]
        ),
        ("updateOne", {"filter": key, "update": {"$set": {}}}, "UNSUPPORTED_UPDATE_OP"),
        *(
            ("deleteMany", {"filter": condition}, "FILTER_INVALID_EXPRESSION")
            for condition in [{"$or": []}, {"$and": [1]}, {"k": {"$in": 1}}, {"k": {"$exists": 1}}]
        ),
        ("find", {"sort": {"v": 2}}, "SORT_CLAUSE_INVALID"),
        ("alterTable", {"operation": {}}, "COMMAND_FIELD_VALUE_INVALID"),
        ("alterTable", {"operation": {"drop": {"columns": []}}}, "COMMAND_FIELD_VALUE_INVALID"),
        ("alterTable", {"operation": {"drop": {"columns": ["v", 1]}}}, "COMMAND_FIELD_VALUE"),
        ("alterTable", {"operation": {"drop": {"columns": ["k"]}}}, "INVALID_DATABASE_QUERY"),
        ("alterTable", {"operation": {"dropVectorize": {"columns": ["v"]}}}, "COMMAND_FIELD"),
        ("createIndex", {"name": "i", "definition": {"column": "e"}}, "UNSUPPORTED_INDEXING"),
        ("createTextIndex", {"name": "i", "definition": {"column": "v"}}, "UNSUPPORTED_INDEXING"),
        ("countDocuments", {}, "UNSUPPORTED_TABLE_COMMAND"),
        ("alterTable", {"operation": {"add": {"columns": {"v": "int"}}}}, "CANNOT_ADD_EXISTING"),
        ("alterTable", {"operation": {"add": {"columns": {"w": "string"}}}}, "UNKNOWN_DATA_TYPE"),
        ("createVectorIndex", {"name": "i", "definition": {"column": "t"}}, "UNSUPPORTED_INDEXING"),
    ]:
        assert code_of(send(name, **{verb: arguments})).startswith(code), (verb, arguments)
    assert find_all(send, name) == [key | {"v": 1}]


def test_a_bad_definition_makes_no_table(send):
    name = unique_name("t")
    for columns, key, code in [
        ({}, "k", "COMMAND_FIELD_VALUE_INVALID"),
        ({"$k": "int"}, "$k", "UNSUPPORTED_SCHEMA_NAME"),
        ({"k": 1}, "k", "UNKNOWN_DATA_TYPE"),
        ({"k": "list"}, "k", "UNKNOWN_DATA_TYPE"),
        ({"k": "vector"}, "k", "MISSING_DIMENSION_IN_VECTOR_COLUMN"),
        *(
            ({"k": "int", "c": "int"}, key, "PRIMARY_KEY_DEFINITION_INCORRECT")
            for key in [
                None,
                "x",
                {"partitionBy": [1]},
                {"partitionBy": ["k"], "partitionSort": {"c": 0}},
            ]
        ),
    ]:
        definition = {"columns": columns, "primaryKey": key}
        assert code_of(send(createTable={"name": name, "definition": definition})) == code
    for kind in ("Table", "Type", "Index"):
        reply = send(**{f"drop{kind}": {"name": name}})
        assert code_of(reply) == f"CANNOT_DROP_UNKNOWN_{kind.upper()}"


def test_indexes_are_listed_as_they_were_made_and_take_effect(send, table):
    name = table("k int PRIMARY KEY, m map<text, int>, s text, t text")
    analyzer = {"tokenizer": {"name": "standard"}, "filters": [{"name": "lowercase"}]}
    definitions = [
        ("createIndex", {"column": {"m": "$keys"}, "options": {}}),
        ("createIndex", {"column": "s", "options": {"caseSensitive": False}}),
        ("createTextIndex", {"column": "t", "options": {"analyzer": analyzer}}),
    ]
    made = {}
    for command, definition in definitions:
        arguments = {"name": unique_name("i"), "definition": definition}
        assert send(name, **{command: arguments}) == {"status": {"ok": 1}}
        assert code_of(send(name, **{command: arguments})) == "CANNOT_ADD_EXISTING_INDEX"
        made[arguments["name"]] = definition
    listed = send(name, listIndexes={"options": {"explain": True}})["status"]["indexes"]
    assert {index["name"]: index["definition"] for index in listed} == made
    row = {"k": 1, "m": {"a": 1}, "s": "Mixed", "t": "Two Words"}
    send(name, insertMany={"documents": [row, {"k": 2}]})
    for test in ({"m": {"$keys": {"$in": ["a"]}}}, {"s": "mixed"}, {"t": {"$match": "words"}}):
        assert find_all(send, name, filter=test) == [row]


def test_times_come_back_in_one_spelling(send, table):
    name = table("k int PRIMARY KEY, d duration, t time, at timestamp")
    for sent, shown in [
        ({"d": "0s"}, {"d": "PT0S"}),
        ({"d": "-14mo3d"}, {"d": "-P1Y2M3D"}),
        ({"d": "61s"}, {"d": "PT1M1S"}),
    ]:
        send(name, insertOne={"document": {"k": 1} | sent})
        assert find_all(send, name) == [{"k": 1} | shown]
    send(name, insertOne={"document": {"k": 1, "t": "10:30", "at": 86_400_000}})
    assert len(find_all(send, name, filter={"t": "10:30:00", "at": "1970-01-02T00:00:00Z"})) == 1
    reply = send(name, insertOne={"document": {"k": 1, "d": "P1.5D"}})
    assert code_of(reply) == "INVALID_COLUMN_VALUES"


def test_a_collection_is_no_table(send):
    name = unique_name("c")
    assert send(createCollection={"name": name}) == {"status": {"ok": 1}}
    assert name not in send(listTables={})["status"]["tables"]
    assert code_of(send(dropTable={"name": name})) == "CANNOT_DROP_UNKNOWN_TABLE"
    definition = {"columns": {"k": "int"}, "primaryKey": "k"}
    again = {"name": name, "definition": definition, "options": {"ifNotExists": True}}
    assert code_of(send(createTable=again)) == "CANNOT_ADD_EXISTING_TABLE"
    assert name in send(findCollections={})["status"]["collections"]


def test_a_masked_key_does_not_cut_a_sort_short_in_silence(realm):
    keyspace = realm.keyspace()
    realm.root.run(
        f"CREATE TABLE {keyspace}.t (k int MASKED WITH DEFAULT PRIMARY KEY, v int)",
        f"UPDATE {keyspace}.t SET v = 1 WHERE k IN ({', '.join(map(str, range(1001)))})",
    )
    token = data_token(realm.role(f"SELECT ON {keyspace}.t").name)

    def page(state):
        body = {"find": {"sort": {"v": 1}, "options": {"pageState": state}}}
        return json.loads(http_request(realm.host, "POST", f"/v1/{keyspace}/t", token, body).text)

    first = page(None)["data"]
    assert first["documents"] == [{"k": 0, "v": 1}] * 1000
    assert code_of(page(first["nextPageState"])) == "SORT_CLAUSE_INVALID"


def test_a_view_takes_select_on_its_base(realm):
    keyspace = realm.keyspace()
    realm.root.run(
        f"CREATE TABLE {keyspace}.t (k int PRIMARY KEY)",
        f"CREATE MATERIALIZED VIEW {keyspace}.w AS SELECT * FROM {keyspace}.t "
        "WHERE k IS NOT NULL PRIMARY KEY (k)",
    )

    def find(granted):
        token = data_token(realm.role(f"SELECT ON {keyspace}.{granted}").name)
        response = http_request(realm.host, "POST", f"/v1/{keyspace}/w", token, {"find": {}})
        return json.loads(response.text)

    assert find("t")["data"]["documents"] == []
    assert code_of(find("w")) == "UNAUTHORIZED_ACCESS"


def test_a_filter_is_refused_for_its_size_before_it_is_planned(send, table):
    name = table("k int PRIMARY KEY, l list<int>")
    assert "errors" not in send(name, find={"filter": {"l": {"$nin": list(range(1000))}}})
    for where in (
        {"l": {"$nin": list(range(1025))}},
        {"$or": [{"k": 1}] * 1025},
        {"$or": [{}] * 1025},
    ):
        assert code_of(send(name, find={"filter": where})) == "FILTER_INVALID_EXPRESSION"
