"""The Data API's collections, over plain HTTP."""

import base64
import random
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from data_client import Endpoint, to_json
from document_model import (
    check_random_finds,
    churn,
    in_order,
    matches,
    random_document,
    random_filter,
    random_sort,
)


@pytest.fixture(scope="module")
def space(node):
    with Endpoint(node.address) as root:
        made = root.new_keyspace()
        yield made
        root.run("dropKeyspace", name=made.name)


@pytest.fixture(scope="module")
def scratch(space):
    """For tests that use ids of their own."""
    return space.new_collection(vector={"dimension": 2}, indexing={"deny": ["blob", "a.hidden"]})


def test_keyspaces_and_collections_are_made_listed_and_dropped(node):
    with Endpoint(node.address, "/api/json/v1") as root:
        replication = {"class": "SimpleStrategy", "replication_factor": 1}
        for command in ("createNamespace", "createKeyspace"):
            reply = root.run(command, name="Mixed_1", options={"replication": replication})
            assert reply == {"status": {"ok": 1}}
        assert "Mixed_1" in root.run("findKeyspaces")["status"]["keyspaces"]
        space = root / "Mixed_1"
        names = [f"c{number:02}" for number in range(12)]
        for name in names:
            space.run("createCollection", name=name, options={"lexical": {"enabled": False}})
        assert space.run("findCollections")["status"]["collections"] == names
        assert space.refusal("createCollection", name="c00").startswith("EXISTING_COLLECTION_DIFF")
        assert space.refusal("createCollection", name="a-b") == "UNSUPPORTED_SCHEMA_NAME"
        assert (space / "c00").refusal("find", sort={"$lexical": "x"}).startswith("LEXICAL_NOT")
        assert (space / "c00").refusal("find", sort={"$vector": [1]}).startswith("VECTOR_SEARCH")
        space.run("deleteCollection", name="c00")
        assert (space / "c00").refusal("find") == "UNKNOWN_COLLECTION_OR_TABLE"
        root.run("dropNamespace", name="Mixed_1")
        assert "Mixed_1" not in root.run("findNamespaces")["status"]["namespaces"]
        assert space.refusal("findCollections") == "UNKNOWN_KEYSPACE"


@pytest.mark.parametrize(
    "options",
    [
        {"defaultId": {"type": "serial"}},
        {"vector": {"metric": "cosine"}},
        {"vector": {"dimension": 2, "metric": "manhattan"}},
        {"indexing": {"allow": ["a"], "deny": ["b"]}},
        {"indexing": {"allow": ["a..b"]}},
        {"lexical": {"enabled": False, "analyzer": "standard"}},
        {"lexical": {"analyzer": "klingon"}},
    ],
)
def test_bad_options_make_no_collection(space, options):
    code = space.refusal("createCollection", name="never", options=options)
    assert code == "INVALID_CREATE_COLLECTION_OPTIONS"
    assert "never" not in space.run("findCollections")["status"]["collections"]


def test_filters_and_sorts_agree_with_the_model(space, node):
    rng = random.Random(1)
    documents = {number: random_document(rng, number) for number in range(150)}
    collection = space.new_collection().insert(list(documents.values()))
    check_random_finds(rng, collection, documents, 40)
    node.flush(space.name)
    churn(rng, collection, documents, 40)
    check_random_finds(rng, collection, documents, 80)


def test_sorts_go_through_a_thousand_shapes_and_scores(space):
    varied = [{"_id": n, f"f{n}": 1, "$lexical": "word " * (1 + n % 3)} for n in range(1100)]
    wide = {"_id": 1100, "v": 2} | {f"wide_field_{n}": n for n in range(500)}
    collection = space.new_collection().insert([*varied, wide, {"_id": 1101, "v": 1}])
    assert collection.ids(sort={"v": 1}, options={"limit": 25}) == list(range(25))
    assert collection.ids(sort={"v": -1}, options={"limit": 4}) == [1100, 1101, 0, 1]
    assert collection.run("estimatedDocumentCount")["status"]["count"] == 1102
    assert collection.count() == 1102
    pages = list(collection.pages(sort={"$lexical": "word"}, projection={"_id": 1}))
    assert [len(page) for page in pages] == [1000, 100]
    assert sorted(document["_id"] for page in pages for document in page) == list(range(1100))


def test_a_large_count_is_estimated_and_a_sort_has_no_limit_on_candidates(space):
    collection = space.new_collection().insert([{"_id": n} for n in range(10_100)])
    assert 9595 < collection.run("estimatedDocumentCount")["status"]["count"] < 10_605
    assert collection.ids(sort={"_id": -1}, options={"skip": 10_050}) == list(range(49, -1, -1))


def test_names_values_and_digits_come_back_unchanged(scratch):
    names = [
        'q"uo\\te',
        "do.t",
        "amp&",
        "nul\0",
        "Ελληνικά 日本語 \U0001f600",
        "'; DROP",
        "x" * 3000,
    ]
    document = {"_id": 'id"\0.'} | {name: {name: name} for name in names}
    numbers = ["1.10", "-0.0", "1E+400", "0.1" + "0" * 60 + "1", "9" * 200, "1e-7"]
    text = to_json(document)[:-1] + f',"":0,"numbers":[{",".join(numbers)}]}}'
    assert "errors" not in scratch.post(f'{{"insertOne":{{"document":{text}}}}}'.encode())[1]
    found = scratch.get(document["_id"])
    assert [str(n) for n in found.pop("numbers")] == [str(Decimal(n)) for n in numbers]
    assert found == document | {"": 0}
    for name in names:
        step = name.replace("&", "&&").replace(".", "&.")
        assert scratch.ids(filter={f"{step}.{step}": name}) == [document["_id"]]
        assert scratch.ids(filter={f"{step}.{step}": name + "\0"}) == []
    assert scratch.ids(filter={"numbers": Decimal("9" * 200)}) == [document["_id"]]
    assert scratch.ids(filter={"numbers": Decimal("9" * 199 + "8")}) == []


def test_ids_of_each_type_are_distinct_and_equal_numbers_are_one(space):
    text = "018e57e5-f586-7ed6-be55-6b0de3041116"
    ids = [None, 1, "1", text, {"$uuid": text}, {"$objectId": "a" * 24}, "l" * 9000, True]
    ids += [{"$date": 1}]
    collection = space.new_collection().insert([{"_id": i} for i in ids])
    assert collection.ids(sort={"_id": 1}) == [ids[n] for n in (0, 1, 3, 4, 2, 5, 6, 7, 8)]
    assert collection.get({"$uuid": text.upper()}) == {"_id": {"$uuid": text}}
    assert collection.refusal("insertOne", document={"_id": Decimal("1.00")}).endswith("EXISTS")
    assert collection.refusal("insertOne", document={"_id": [1]}) == "SHRED_BAD_DOCID_TYPE"


def test_long_strings_are_stored_and_matched(space):
    texts = ["x" * 300_000 + end for end in "ab"] + ["x" * 7999 + end for end in "yw"]
    collection = space.new_collection()
    collection.insert([{"_id": n, "s": text, "l": [text]} for n, text in enumerate(texts)])
    for number, text in enumerate(texts):
        assert collection.find(filter={"s": text}, projection={"s": 1}) == [
            {"_id": number, "s": text}
        ]
        assert collection.ids(filter={"l": {"$in": [text]}}) == [number]
    assert sorted(collection.ids(filter={"s": {"$gt": "x" * 8000}})) == [0, 1, 2]
    assert collection.ids(sort={"s": 1}) in ([3, 0, 1, 2], [3, 1, 0, 2])
    assert collection.refusal("find", filter={"s": {"$gt": texts[0]}}).startswith("FILTER_INVALID")


def test_large_documents_make_short_pages(space):
    collection = space.new_collection(indexing={"allow": ["n"]})
    for number in range(4):
        collection.insert([{"_id": number, "n": 0, "text": "t" * 2_200_000}])
    for sort in ({}, {"n": 1}):
        pages = [[d["_id"] for d in page] for page in collection.pages(sort=sort)]
        assert [len(page) for page in pages] == [2, 2]
        assert sorted(sum(pages, [])) == [0, 1, 2, 3]
    deleted = [collection.run("deleteMany", filter={"n": 0})["status"] for _ in range(4)]
    assert sum(status["deletedCount"] for status in deleted) == 4 and collection.count() == 0


UPDATES = [
    ({}, {"$set": {"a.b.c": 1}}, {"a": {"b": {"c": 1}}}),
    ({"a": [1]}, {"$set": {"a.3": 2}}, {"a": [1, None, None, 2]}),
    ({"a": 1, "b": 2}, {"$set": {"a": [3]}, "$setOnInsert": {"c": 1}}, {"a": [3], "b": 2}),
    ({"a": [1, 2], "b": 1}, {"$unset": {"a.0": "", "b": "", "x.y": ""}}, {"a": [None, 2]}),
    ({"a": Decimal("0.1")}, {"$inc": {"a": Decimal("0.2"), "b": 5}}, {"a": Decimal("0.3"), "b": 5}),
    ({"a": 2**64}, {"$inc": {"a": 1}, "$mul": {"b": 7}}, {"a": 2**64 + 1, "b": 0}),
    ({"a": Decimal("0E+999999999")}, {"$inc": {"a": 1}}, {"a": 1}),
    ({"a": Decimal("1.5")}, {"$mul": {"a": 4}}, {"a": Decimal("6.0")}),
    ({"a": 5, "b": 5}, {"$min": {"a": 3, "b": "text", "c": 1}}, {"a": 3, "b": 5, "c": 1}),
    ({"a": [1, 2], "b": "z"}, {"$max": {"a": [1, 3], "b": 9}}, {"a": [1, 3], "b": "z"}),
    ({"a": {"b": 1}}, {"$rename": {"a.b": "c.d", "x": "y"}}, {"a": {}, "c": {"d": 1}}),
    ({"a": [1]}, {"$push": {"a": [2], "b": {"$date": 1}}}, {"a": [1, [2]], "b": [{"$date": 1}]}),
    ({"a": [1, 4]}, {"$push": {"a": {"$each": [2, 3], "$position": -1}}}, {"a": [1, 2, 3, 4]}),
    ({"a": [1]}, {"$addToSet": {"a": {"$each": [Decimal("1.0"), 2, 2]}}}, {"a": [1, 2]}),
    ({"a": [1, 2], "b": [1, 2]}, {"$pop": {"a": 1, "b": -1, "c": 1}}, {"a": [1], "b": [2]}),
    ({"a": 1}, {"$inc": {"a": 0}, "$unset": {"b": ""}}, {"a": 1}),
    ({"a": 1}, {"$inc": {"a.b": 1}}, "UNSUPPORTED_UPDATE_OPERATION_PATH"),
    ({}, {"$set": {"a": 1}, "$inc": {"a.b": 1}}, "UNSUPPORTED_UPDATE_OPERATION_PATH"),
    ({"a": [1]}, {"$rename": {"a.0": "b"}}, "UNSUPPORTED_UPDATE_OPERATION_PATH"),
    ({"a": "1"}, {"$set": {"b": 1}, "$inc": {"a": 1}}, "UNSUPPORTED_UPDATE_OPERATION_TARGET"),
    ({"a": 1}, {"$push": {"a": 1}}, "UNSUPPORTED_UPDATE_OPERATION_TARGET"),
    ({}, {"$inc": {"a": "1"}}, "UNSUPPORTED_UPDATE_OPERATION_PARAM"),
    ({}, {"$push": {"a": {"$each": [], "$slice": 1}}}, "UNSUPPORTED_UPDATE_OPERATION_PARAM"),
    ({}, {"$pull": {"a": 1}}, "UNSUPPORTED_UPDATE_OPERATION"),
    ({}, {"$set": {"_id": 1}}, "UNSUPPORTED_UPDATE_OPERATOR_FOR_DOC_ID"),
    ({"a": []}, {"$set": {"a.999999999": 1}}, "SHRED_DOC_LIMIT_VIOLATION"),
    ({"a": []}, {"$set": {"a.1000": 1}}, {"a": [None] * 1000 + [1]}),
    ({"a": [], "b": []}, {"$set": {"a.500": 1, "b.501": 1}}, "SHRED_DOC_LIMIT_VIOLATION"),
    ({"a": Decimal("1E+999999999")}, {"$inc": {"a": 1}}, "SHRED_DOC_LIMIT_VIOLATION"),
    ({}, {"$set": {"$vector": [1]}}, "INVALID_VECTOR_LENGTH"),
    ({}, {"$set": {"$vectorize": "text"}}, "VECTORIZE_FEATURE_NOT_AVAILABLE"),
]


@pytest.mark.parametrize(("before", "update", "after"), UPDATES)
def test_an_update_applies_whole_or_not_at_all(scratch, before, update, after):
    key = {"_id": scratch.run("insertOne", document=before)["status"]["insertedIds"][0]}
    if isinstance(after, str):
        assert scratch.refusal("updateOne", filter=key, update=update) == after
        after = before
    else:
        status = scratch.run("updateOne", filter=key, update=update)["status"]
        assert status == {"matchedCount": 1, "modifiedCount": int(after != before)}
    assert to_json(scratch.get(key["_id"])) == to_json(key | after)


def test_an_upsert_begins_with_what_the_filter_pins(scratch):
    condition = {"_id": "up", "k": 1, "$and": [{"o.p": {"$eq": 2}}], "n": {"$gt": 0}}
    update = {"$inc": {"n": 1}, "$setOnInsert": {"new": True}, "$currentDate": {"at": True}}
    options = {"upsert": True, "returnDocument": "after"}
    start = time.time() * 1000
    reply = scratch.run("findOneAndUpdate", filter=condition, update=update, options=options)
    assert reply["status"] == {"upsertedId": "up", "matchedCount": 0, "modifiedCount": 0}
    assert start - 1000 < reply["data"]["document"].pop("at")["$date"] < time.time() * 1000 + 1000
    assert reply["data"]["document"] == {"_id": "up", "k": 1, "o": {"p": 2}, "n": 1, "new": True}
    other = {"filter": {"_id": "up", "k": 2}, "options": {"upsert": True}}
    assert scratch.refusal("updateOne", update=update, **other) == "DOCUMENT_ALREADY_EXISTS"
    code = scratch.refusal("findOneAndReplace", filter={"_id": "up"}, replacement={"_id": "down"})
    assert code == "DOCUMENT_REPLACE_DIFFERENT_DOCID"


def test_projections(scratch):
    plain = {"_id": "shown", "a": {"b": 1, "c": 2}, "l": [{"b": 1, "c": 2}, 3, 4, 5]}
    hidden = {"$vector": [Decimal("0.123456789012"), 1], "$lexical": "words"}
    scratch.insert([plain | hidden])
    for projection, expected in [
        ({}, plain),
        ({"*": 1}, plain | hidden),
        ({"*": 0}, {}),
        ({"_id": 1}, {"_id": "shown"}),
        ({"$lexical": 1}, plain | {"$lexical": "words"}),
        ({"a.b": 1, "$vector": 1, "_id": 0}, {"a": {"b": 1}, "$vector": hidden["$vector"]}),
        ({"a": {"c": True}}, {"_id": "shown", "a": {"c": 2}}),
        ({"a": 0, "l.b": 0}, {"_id": "shown", "l": [{"c": 2}, 3, 4, 5]}),
        ({"l": {"$slice": -2}}, plain | {"l": [4, 5]}),
        ({"l": {"$slice": [1, 2]}, "x": 1}, {"_id": "shown", "l": [3, 4]}),
    ]:
        assert scratch.get("shown", projection=projection) == expected, projection
    for bad in ({"a": 1, "l": 0}, {"a": 1, "a.b": 1}, {"*": 1, "a": 1}, {"l": {"$slice": "1"}}):
        assert scratch.refusal("findOne", projection=bad) == "UNSUPPORTED_PROJECTION_PARAM"


def test_only_indexed_fields_can_be_searched(space, scratch):
    assert scratch.refusal("find", filter={"a.0.hidden": 1}) == "FILTER_PATH_UNINDEXED"
    assert scratch.refusal("find", sort={"blob.x": 1}) == "SORT_CLAUSE_PATH_UNINDEXED"
    collection = space.new_collection(indexing={"allow": ["a.b"]})
    collection.insert([{"_id": 1, "a": {"b": {"c": 1}, "x": 1}}, {"_id": 2, "a": [{"b": 1}]}])
    assert collection.ids(filter={"a.b.c": 1}) == [1]
    assert collection.ids(filter={"a.0.b": 1}) == [2]
    assert collection.refusal("find", filter={"a.x": 1}) == "FILTER_PATH_UNINDEXED"


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("command", "arguments", "code"),
    [
        ("insertOne", {"document": nested(17)}, "SHRED_DOC_LIMIT_VIOLATION"),
        ("insertOne", {"document": {"blob": "x" * 4_000_000}}, "SHRED_DOC_LIMIT_VIOLATION"),
        ("insertOne", {"document": {"n": Decimal("1" * 1001)}}, "SHRED_DOC_LIMIT_VIOLATION"),
        ("insertOne", {"document": {"a": {"$b": 1}}}, "SHRED_BAD_FIELD_NAME"),
        ("insertOne", {"document": {"a": {"$date": "today"}}}, "SHRED_BAD_EJSON_VALUE"),
        ("insertOne", {"document": {"$vector": [0, 0]}}, "SHRED_BAD_VECTOR_VALUE"),
        ("insertOne", {"document": {"$vector": [1e300, 0]}}, "SHRED_BAD_VECTOR_VALUE"),
        ("insertMany", {"documents": [{}] * 101}, "COMMAND_FIELD_VALUE_INVALID"),
        ("find", {"filter": {"a": {"$regex": "x"}}}, "FILTER_UNSUPPORTED_OPERATOR"),
        ("find", {"filter": {"$or": [{"_id": 1}]}}, "FILTER_INVALID_EXPRESSION"),
        ("find", {"filter": {f"f{n}": 1 for n in range(257)}}, "FILTER_INVALID_EXPRESSION"),
        (
            "find",
            {"filter": {"$or": [{"a": {"$in": [1] * 1000}}] * 17}},
            "FILTER_INVALID_EXPRESSION",
        ),
        ("deleteMany", {"filter": []}, "FILTER_INVALID_EXPRESSION"),
        ("deleteMany", {"fliter": {"a": 1}}, "COMMAND_FIELD_UNKNOWN"),
        ("find", {"options": {"skip": 1}}, "COMMAND_FIELD_VALUE_INVALID"),
        ("find", {"options": {"pageState": "AAAA"}}, "COMMAND_FIELD_VALUE_INVALID"),
        ("find", {"sort": {"a": 2}}, "SORT_CLAUSE_INVALID"),
        ("find", {"sort": {"$vectorize": "x"}}, "VECTORIZE_FEATURE_NOT_AVAILABLE"),
        *(
            ("deleteMany", {"filter": condition}, "FILTER_INVALID_EXPRESSION")
            for condition in [
                {"_id": {"$in": 1}},
                {"a": {"$nin": [1] * 1001}},
                {"a": {"$all": []}},
                {"a": {"$gt": None}},
                {"a": {"$exists": 1}},
                {"a": {"$size": -1}},
                {"a": {"$uuid": "none"}},
                {"$and": {"a": 1}},
                {"$nor": []},
                {"$vector": [1, 2]},
                {"$lexical": "words"},
                {".".join("a" * 17): 1},
            ]
        ),
        *(
            ("updateOne", {"filter": {}, "update": update}, "UNSUPPORTED_UPDATE_OPERATION_PARAM")
            for update in [
                {"$rename": {"a": 1}},
                {"$pop": {"a": 2}},
                {"$currentDate": {"a": False}},
                {"$set": [1]},
            ]
        ),
        ("insertOne", {"document": {"blob": [0] * 200_000}}, "SHRED_DOC_LIMIT_VIOLATION"),
        ("insertOne", {"document": {"$vector": [1, "2"]}}, "SHRED_BAD_VECTOR_VALUE"),
        ("insertOne", {"document": {"$lexical": 1}}, "SHRED_BAD_DOCUMENT_LEXICAL_TYPE"),
        ("insertMany", {"documents": [1]}, "SHRED_BAD_DOCUMENT_TYPE"),
        ("insertOne", {}, "COMMAND_FIELD_VALUE_INVALID"),
        ("find", {"options": {"limit": -1}}, "COMMAND_FIELD_VALUE_INVALID"),
        ("find", {"sort": {"$vector": [1, 2], "a": 1}}, "SORT_CLAUSE_INVALID"),
        ("findAndRerank", {}, "UNSUPPORTED_RERANKING_COMMAND"),
        ("aggregate", {}, "COMMAND_UNKNOWN"),
    ],
)
def test_bad_commands_are_refused(scratch, command, arguments, code):
    assert scratch.refusal(command, **arguments) == code


def test_insert_many_reports_each_document(scratch):
    def statuses(ids, ordered):
        options = {"ordered": ordered, "returnDocumentResponses": True}
        reply = scratch.send("insertMany", documents=[{"_id": i} for i in ids], options=options)
        assert [error["documentIds"] for error in reply["errors"]] == [["m1"]]
        return [response["status"] for response in reply["status"]["documentResponses"]]

    assert statuses(["m1", "m1", "m2"], True) == ["OK", "ERROR", "SKIPPED"]
    assert statuses(["m1", "m2"], False) == ["ERROR", "OK"]


def test_update_many_and_delete_many_go_on_to_the_end(space):
    collection = space.new_collection().insert([{"_id": n, "odd": n % 2} for n in range(90)])
    counts, options = [], {}
    while options is not None:
        update = {"$inc": {"n": 1}}
        status = collection.run("updateMany", filter={"odd": 1}, update=update, options=options)
        counts.append(status["status"]["modifiedCount"])
        state = status["status"].get("nextPageState")
        options = state and {"pageState": state}
    assert counts == [20, 20, 5]
    assert collection.count({"n": 1}) == 45
    deleted, status = 0, {"moreData": True}
    while status.get("moreData"):
        status = collection.run("deleteMany", filter={"n": 1})["status"]
        deleted += status["deletedCount"]
    assert (deleted, collection.count()) == (45, 45)
    assert collection.run("deleteMany")["status"] == {"deletedCount": -1}
    assert collection.count() == 0


def test_a_list_of_ids_reaches_those_documents_and_no_others(space):
    collection = space.new_collection().insert([{"_id": n, "odd": n % 2} for n in range(60)])
    listed = {"_id": {"$in": [*range(50), 1, Decimal("2.0"), "absent"]}}
    assert sorted(collection.ids(filter=listed)) == list(range(50))
    in_turn = collection.ids(filter=listed, sort={"odd": -1})
    assert in_turn == [*range(1, 50, 2), *range(0, 50, 2)]
    assert collection.count(listed | {"odd": 1}) == 25
    assert collection.run("deleteMany", filter={"_id": {"$in": []}})["status"]["deletedCount"] == 0
    few = {"_id": {"$in": [3, 4, 5]}, "odd": 1}
    assert collection.run("deleteMany", filter=few)["status"] == {"deletedCount": 2}
    assert sorted(collection.ids()) == [n for n in range(60) if n not in (3, 5)]

    def upsert(identifier):
        update = {"$setOnInsert": {"_id": identifier}, "$set": {"odd": "new"}}
        return collection.send("updateMany", filter=few, update=update, options={"upsert": True})

    assert upsert(7)["errors"][0]["errorCode"] == "DOCUMENT_ALREADY_EXISTS"
    assert upsert(3)["status"] == {"upsertedId": 3, "matchedCount": 0, "modifiedCount": 0}
    assert collection.ids(filter={"odd": "new"}) == [3]


def test_update_many_names_the_documents_that_it_cannot_change(space):
    collection = space.new_collection().insert([{"_id": 1, "n": 1}, {"_id": 2, "n": "text"}])
    reply = collection.send("updateMany", filter={}, update={"$inc": {"n": 1}})
    assert reply["status"] == {"matchedCount": 1, "modifiedCount": 1}
    assert [error["documentIds"] for error in reply["errors"]] == [[2]]
    assert collection.find(sort={"_id": 1}) == [{"_id": 1, "n": 2}, {"_id": 2, "n": "text"}]


def test_a_replacement_keeps_the_id_that_was_generated(space):
    collection = space.new_collection(defaultId={"type": "objectId"})
    [identifier] = collection.run("insertOne", document={"a": 1})["status"]["insertedIds"]
    assert abs(int(identifier["$objectId"][:8], 16) - time.time()) < 600
    replacement = {"b": {"$binary": "AAH/"}}
    collection.run("findOneAndReplace", filter={"a": 1}, replacement=replacement)
    assert collection.find(filter=replacement) == [{"_id": identifier} | replacement]
    assert collection.find(filter={"b": {"$binary": "AAH+"}}) == []


def test_the_commands_for_collections_leave_a_table_alone(space, cql):
    cql.execute(f"CREATE TABLE {space.name}.plain (k int PRIMARY KEY)")
    for command in ("createCollection", "deleteCollection"):
        assert space.refusal(command, name="plain") == "EXISTING_TABLE_NOT_DATA_API_COLLECTION"
    assert space.run("listTables")["status"]["tables"] == ["plain"]
    with Endpoint(space.address, "/v1/system_traces/") as system:
        assert system.refusal("createCollection", name="c") == "UNAUTHORIZED_ACCESS"


def test_changes_by_filter_agree_with_the_model(space):
    rng = random.Random(3)
    documents = [random_document(rng, number) for number in range(60)]
    collection = space.new_collection().insert(documents)
    for _ in range(15):
        # The update moves each document ahead in the index of a field that filters test.
        condition, options, changed = random_filter(rng), {}, 0
        chosen = [document for document in documents if matches(document, condition)]
        while options is not None:
            update = {"$inc": {"n": 100}}
            reply = collection.run("updateMany", filter=condition, update=update, options=options)
            changed += reply["status"]["modifiedCount"]
            state = reply["status"].get("nextPageState")
            options = state and {"pageState": state}
        assert changed == len(chosen), condition
        for document in chosen:
            document["n"] += 100

        sort = random_sort(rng) or {"n": 1}
        due = in_order([d for d in documents if matches(d, condition)], sort)[:1] or [None]
        reply = collection.run("findOneAndDelete", filter=condition, sort=sort)
        assert [reply["data"]["document"]] == due, (condition, sort)
        documents = [document for document in documents if document is not due[0]]
    assert collection.find(sort={"_id": 1}) == documents


def test_workers_never_claim_the_same_job(space):
    jobs = space.new_collection().insert([{"_id": n, "state": "new"} for n in range(40)])

    def work(_):
        claim = {"filter": {"state": "new"}, "update": {"$set": {"state": "taken"}}}
        taken = []
        with Endpoint(jobs.address, jobs.path) as own:
            while job := own.run("findOneAndUpdate", sort={"_id": 1}, **claim)["data"]["document"]:
                taken.append(job["_id"])
        return taken

    with ThreadPoolExecutor(6) as pool:
        assert sorted(sum(pool.map(work, range(6)), [])) == list(range(40))


def test_sorts_by_vector_and_by_words(space):
    collection = space.new_collection(vector={"dimension": 2, "metric": "euclidean"})
    packed = {"$binary": base64.b64encode(struct.pack(">2f", -1, 0)).decode()}
    collection.insert([{"_id": n, "odd": n % 2, "$vector": [n, 0]} for n in range(30)])
    texts = {"two": "Dogs chase dogs", "one": "A dog and many other animals", "none": "Cats"}
    collection.insert([{"_id": key, "$lexical": text} for key, text in texts.items()])
    options = {"limit": 25, "includeSimilarity": True, "includeSortVector": True}
    reply = collection.run("find", sort={"$vector": packed}, options=options)
    assert reply["status"] == {"sortVector": [-1, 0]}
    assert [d["_id"] for d in reply["data"]["documents"]] == list(range(25))
    assert [d["$similarity"] for d in reply["data"]["documents"][:2]] == [0.5, Decimal("0.2")]
    assert collection.ids(filter={"odd": 1}, sort={"$vector": [8.2, 0]})[:3] == [9, 7, 11]
    assert collection.count({"$vector": {"$exists": False}}) == 3

    found = collection.find(sort={"$lexical": "dog"}, options={"includeSimilarity": True})
    assert [d["_id"] for d in found] == ["two", "one"]
    assert found[0]["$similarity"] > found[1]["$similarity"] > 0
    assert collection.ids(filter={"$lexical": {"$match": "ANIMAL dogs"}}) == ["one"]
    change = {"$unset": {"$lexical": ""}, "$set": {"$vector": packed}}
    collection.run("updateOne", sort={"$lexical": "dog"}, update=change)
    assert collection.ids(sort={"$lexical": "dog"}) == ["one"]
    assert collection.get("two", projection={"*": 1}) == {"_id": "two", "$vector": packed}
    assert collection.ids(sort={"$vector": packed}, options={"limit": 1}) == ["two"]


def test_a_collection_survives_its_description_and_a_changed_one_is_refused(space, cql):
    collection = space.new_collection(vector={"dimension": 2}).insert([{"_id": 1, "a": 2}])
    name = f"{space.name}.{collection.name}"
    statements = [row.create_statement for row in cql.execute(f"DESCRIBE TABLE {name}")]
    rows = [row[0] for row in cql.execute(f"SELECT JSON * FROM {name}")]
    cql.execute(f"DROP TABLE {name}")
    for statement in statements:
        cql.execute(statement)
    cql.execute(f"INSERT INTO {name} JSON %s", rows)
    assert collection.find(filter={"a": 2}) == [{"_id": 1, "a": 2}]
    update = {"filter": {"_id": 1}, "update": {"$set": {"a": 3}}}
    for text in ("{}", "[1]"):
        [row] = cql.execute(f"SELECT id FROM {name}")
        cql.execute(f"UPDATE {name} SET document = %s WHERE id = %s", [text, row.id])
        assert "through CQL" in collection.send("updateOne", **update)["errors"][0]["message"]
    for text in ('{"_id": 1, "a": }', '{}, "more": {}'):
        cql.execute(f"UPDATE {name} SET document = %s WHERE id = %s", [text, row.id])
        for command in ("findOne", "find"):
            answer = collection.send(command, filter={"_id": 1})
            assert "through CQL" in answer["errors"][0]["message"]
    cql.execute(f"ALTER TABLE {name} DROP document")
    assert "changed through CQL" in collection.send("find")["errors"][0]["message"]
