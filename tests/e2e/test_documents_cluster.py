"""Collections on three nodes."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest
from data_client import Endpoint
from document_model import check_random_finds, churn, random_document

from harness import wait_for
from members import restore, running_cluster, settle

CLIENTS = 32
# Replicas that miss writes stay stale.
OPTIONS = ["--auto-repair=false", "--hinted-handoff-enabled=false", "--cas-contention-timeout=20s"]


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    with running_cluster(tmp_path_factory, [OPTIONS] * 3, (2, 1, 1)) as running:
        with Endpoint(running[0].address) as root:
            root.run("createKeyspace", name="ks")
        yield running


def test_racing_creators_agree(members):
    def create(number):
        dimension = 2 + number % 2
        with Endpoint(members[number % 3].address, "/v1/ks") as space:
            options = {"vector": {"dimension": dimension}}
            reply = space.send("createCollection", name="raced", options=options)
            if "errors" in reply:
                return reply["errors"][0]["errorCode"]
            (space / "raced").insert([{"_id": number, "$vector": [1] * dimension}])
            return dimension

    with ThreadPoolExecutor(12) as pool:
        outcomes = list(pool.map(create, range(12)))
    assert len(set(outcomes[::2])) == len(set(outcomes[1::2])) == 1
    assert outcomes.count("EXISTING_COLLECTION_DIFFERENT_SETTINGS") == 6
    with Endpoint(members[2].address, "/v1/ks/raced") as collection:
        assert collection.count() == 6


def test_finds_agree_with_the_model_while_a_replica_is_stale(members):
    rng = random.Random(2)
    documents = {number: random_document(rng, number) for number in range(80)}
    with Endpoint(members[0].address, "/v1/ks") as space:
        collection = space.new_collection().insert(list(documents.values()))
        members[2].node.stop()
        settle(members)
        churn(rng, collection, documents, 30)
    restore(members)
    with Endpoint(members[2].address, collection.path) as stale:
        check_random_finds(rng, stale, documents, 20)


def test_no_acknowledged_increment_is_lost_while_a_node_is_killed(members):
    with Endpoint(members[0].address, "/v1/ks") as space:
        path = space.new_collection().path
    seen = [[] for _ in range(CLIENTS)]
    in_doubt = [[] for _ in range(CLIENTS)]
    stop = threading.Event()

    def increment(client):
        arguments = {
            "filter": {"_id": "hits"},
            "update": {"$inc": {"n": 1, f"by.{client}": 1}},
            "options": {"upsert": True, "returnDocument": "after"},
        }
        with Endpoint(members[client % 3].address, path) as collection:
            while not stop.is_set():
                try:
                    reply = collection.send("findOneAndUpdate", **arguments)
                except (OSError, HTTPException):
                    in_doubt[client].append("the connection broke")
                    return
                if "errors" in reply:
                    assert reply["errors"][0]["family"] == "SERVER", reply
                    in_doubt[client].append(reply["errors"][0]["message"])
                else:
                    seen[client].append(reply["data"]["document"]["n"])

    def wait_for_more(clients):
        goals = {client: len(seen[client]) + 5 for client in clients}
        wait_for(lambda: all(len(seen[c]) >= goal for c, goal in goals.items()), "increments")

    with ThreadPoolExecutor(CLIENTS) as pool:
        runs = [pool.submit(increment, client) for client in range(CLIENTS)]
        try:
            wait_for_more(range(CLIENTS))
            members[1].node.kill()
            wait_for_more([client for client in range(CLIENTS) if client % 3 != 1])
        finally:
            stop.set()
    for run in runs:
        run.result()

    restore(members)
    with Endpoint(members[1].address, path) as collection:
        final = collection.get("hits")
    values = sum(seen, [])
    print(f"{len(values)} acknowledged, {final['n']} counted; {Counter(sum(in_doubt, []))}")
    assert len(set(values)) == len(values)
    assert final["n"] == sum(final["by"].values())
    for client in range(CLIENTS):
        assert 0 <= final["by"][str(client)] - len(seen[client]) <= len(in_doubt[client])
