"""The Data API's door: decoding, limits and slow clients; astrapy and the example."""

import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime

import pytest
from astrapy import DataAPIClient
from astrapy.exceptions import CollectionInsertManyException
from astrapy.ids import UUID, ObjectId
from data_client import Endpoint

from harness import HTTP_PORT, PATIENCE_SECONDS, ROOT, unique_name, wait_for
from members import Member


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "line 1, column 1 (byte 0)"),
        ('{"find":\n {"é": ?}}'.encode(), "line 2, column 8 (byte 17)"),
        (b'{"find": {}} x', "column 14 (byte 13)"),
        (b'{"find": {"a": "\xc0\x80"}}', "(byte 16): the text is not UTF-8"),
        (b'{"find": {"a": "\\\\ud800 \\ud800\\u0041"}}', "(byte 24): half of a surrogate"),
        (b'{"find": ' + b"[" * 100_000, "nested more than 128 deep"),
        (b'{"find": {"a": [' + b"0," * 1_000_000, "at most 1000000 values"),
        (b'{"find": {"filter": {"a": 1, "a": 2}}}', 'the key "a" twice'),
        (b'{"find": {}, "findOne": {}}', "one command"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_json_gets_its_cause(node, body, message):
    with Endpoint(node.address) as root:
        status, reply = root.post(body)
        assert status == 200
        assert message in reply["errors"][0]["message"]


def test_content_types_marks_and_the_limit_on_bodies(node):
    body = b'{"findKeyspaces": {}}'
    with Endpoint(node.address) as root:
        assert "status" in root.post(b"\xef\xbb\xbf" + body)[1]
        assert "status" in root.post(iter([body, b" " * 50_000]))[1]
        assert "status" in root.post(body.ljust(20 << 20))[1]
        assert root.post(body, **{"Content-Type": "text/plain"})[0] == 415
        assert root.post(body, Origin="http://example.org")[0] == 403
        assert root.post(b"", **{"Content-Length": str((20 << 20) + 1)})[0] == 413


@pytest.mark.parametrize("path", ["/v1/a%ff", "/admin/flush?keyspace=a%ff"])
def test_a_path_that_is_not_text_gets_an_answer_that_is(node, path):
    with Endpoint(node.address, path) as endpoint:
        assert "eyspace" in str(endpoint.post(b'{"find": {}}')[1])


def head(path, length):
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def open_client(stack, node, first_bytes):
    client = stack.enter_context(socket.socket())
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(PATIENCE_SECONDS)
    client.connect((node.address, HTTP_PORT))
    client.sendall(first_bytes)
    return client


def is_cut_off(client, drip):
    try:
        client.sendall(drip)
        client.setblocking(False)
        return client.recv(1) == b""
    except BlockingIOError:
        return False
    except OSError:
        return True


def test_slow_clients_are_cut_off_however_they_drip(new_node):
    node = new_node("--http-timeout=500ms", shards=1)
    with ExitStack() as stack:
        idle = open_client(stack, node, b"")
        headers = open_client(stack, node, b"POST /v1 HTTP/1.1\r\nSlow: ")
        body = open_client(stack, node, head("/v1", 1 << 20) + b" " * 20_000)
        drips = [(idle, b""), (headers, b"x"), (body, b" ")]
        wait_for(lambda: all([is_cut_off(*drip) for drip in drips]), "the clients to be dropped")
    wait_for(lambda: Member(node).metric("memory_request_bytes") == 0, "the body to be freed")


def test_clients_that_hoard_do_not_shut_others_out(new_node):
    node = new_node("--http-timeout=6s", shards=1, memory="128M")
    large = {"_id": 1, "text": "x" * 3_900_000}
    with ExitStack() as stack:
        root = stack.enter_context(Endpoint(node.address))
        collection = root.new_keyspace().new_collection(indexing={"deny": ["*"]})
        open_client(stack, node, head(collection.path, 20 << 20) + b" " * 20_000)
        collection.insert([large])

        find = b'{"findOne": {"filter": {"_id": 1}}}'
        for _ in range(12):
            reader = open_client(stack, node, head(collection.path, len(find)) + find)
            with suppress(OSError):
                reader.recv(1)
            assert Member(node).metric("memory_connection_bytes") < (128 << 20) / 6
        wait_for(lambda: collection.post(find)[1].get("data") == {"document": large}, "room")

        idle = [open_client(stack, node, b"") for _ in range(200)]
        with Endpoint(node.address, collection.path) as late:
            assert late.count() == 1
        assert is_cut_off(idle[0], b"")
        assert not is_cut_off(idle[-1], b"")


def test_large_bodies_wait_their_turn(new_node):
    node = new_node(shards=2, memory="128M")
    with Endpoint(node.address) as root:
        collection = root.new_keyspace().new_collection(indexing={"deny": ["*"]})

        def send(number):
            with Endpoint(node.address, collection.path) as own:
                own.insert([{"_id": number, "text": "x" * 1_000_000}])

        with ThreadPoolExecutor(12) as pool:
            list(pool.map(send, range(12)))
        assert collection.count() == 12
        node.admin("drain")
        assert collection.post(b'{"find": {}}')[0] == 503


def test_astrapy(node):
    database = DataAPIClient(environment="other").get_database(f"http://{node.address}:{HTTP_PORT}")
    admin, name = database.get_database_admin(), unique_name("ks")
    admin.create_keyspace(name, update_db_keyspace=True)
    definition = {"vector": {"dimension": 2}, "defaultId": {"type": "uuidv7"}}
    posts = database.create_collection("posts", definition=definition)
    assert posts.options().vector.metric == "cosine"

    when, author = datetime(2026, 1, 2, tzinfo=UTC), ObjectId()
    documents = [{"n": n, "at": when, "by": author, "$vector": [1, n]} for n in range(45)]
    ids = posts.insert_many(documents, ordered=True).inserted_ids
    assert {(type(i), i.version) for i in ids} == {(UUID, 7)}
    with pytest.raises(CollectionInsertManyException):
        posts.insert_many([{"_id": ids[0]}])
    found = posts.find({"by": author, "at": {"$lte": when}}, sort={"n": -1}, skip=2, limit=42)
    assert [post["n"] for post in found] == list(range(42, 0, -1))
    assert posts.find_one(sort={"$vector": [0, 1]})["_id"] == ids[-1]
    assert posts.update_many({"n": {"$lt": 30}}, {"$push": {"tags": "old"}}).update_info["n"] == 30
    assert posts.delete_many({"tags": "old"}).deleted_count == 30
    assert posts.count_documents({}, upper_bound=100) == 15
    admin.drop_keyspace(name)


def test_the_examples_run(node):
    def run(*command):
        return subprocess.check_output([*command, f"http://{node.address}:{HTTP_PORT}"], text=True)

    output = run("sh", ROOT / "examples/documents/posts.sh")
    assert "errors" not in output
    assert output.index("Second thoughts") < output.index("First post")
    assert run(sys.executable, ROOT / "examples/documents/catalog.py").splitlines() == [
        "Cheapest outdoors: Head torch, Trail shoes",
        "About running: Trail shoes",
        "Nearest: Rain jacket",
        "Left in stock: 2",
    ]
