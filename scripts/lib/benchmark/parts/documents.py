"""The Data API on one core: findOne against CQL's point read, and sorted pages at two sizes."""

import heapq
import json
import statistics
import subprocess
import time
from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from benchmark.generator import generator_for
from benchmark.machine import Failure, install, pinned
from benchmark.markdown import print_table
from benchmark.processes import Meter
from benchmark.runs import logged
from benchmark.servers import HTTP_PORT, Server, on_one_core

PATH = "/v1/documents/posts"
FIND_ONE = Path(__file__).with_name("find_one.lua")
BATCH = 100
LOADERS = 8
POSTS_PER_USER = 100
PAGE_SIZE = 20
HTTP_CONNECTIONS = 64
SORTED_FINDS: dict[str, dict[str, Any]] = {
    "Newest first": {"sort": {"posttime": -1}},
    "Oldest first": {"sort": {"posttime": 1}},
    "One user's 100, newest first": {"filter": {"userid": "2"}, "sort": {"posttime": -1}},
    "A quarter of all, newest first": {"filter": {"topic": 1}, "sort": {"posttime": -1}},
    "By topic, then newest first": {"sort": {"topic": 1, "posttime": -1}},
}


def send(connection: HTTPConnection, path: str, command: dict[str, Any]) -> Any:
    connection.request("POST", path, json.dumps(command))
    reply = json.load(connection.getresponse())
    if "errors" in reply:
        raise Failure(f"{next(iter(command))} failed: {reply['errors'][0]}")
    return reply


def post(number: int) -> dict[str, Any]:
    return {
        "_id": f"post{number}",
        "userid": str(number // POSTS_PER_USER),
        "topic": number % 4,
        "posttime": {"$date": number},
        "text": f"{number * 0x9E3779B97F4A7C15:x}".ljust(100, "."),
    }


def load(server: Server, start: int, end: int) -> float:
    """Documents a second."""

    def insert(loader: int) -> None:
        with closing(HTTPConnection(server.address, HTTP_PORT)) as connection:
            for first in range(start + loader * BATCH, end, LOADERS * BATCH):
                documents = [post(number) for number in range(first, min(first + BATCH, end))]
                send(connection, PATH, {"insertMany": {"documents": documents}})

    began = time.monotonic()
    with ThreadPoolExecutor(LOADERS) as pool:
        list(pool.map(insert, range(LOADERS)))
    seconds = time.monotonic() - began
    server.finish_writing()
    return (end - start) / seconds


def find_one_rate(server: Server, options: Namespace, rows: int, seconds: float) -> float:
    command = [*pinned(options.load_core), "wrk", "--threads=1", f"--duration={seconds:.0f}s"]
    command += [f"--connections={HTTP_CONNECTIONS}", f"--script={FIND_ONE}"]
    command += [f"http://{server.address}:{HTTP_PORT}{PATH}", "--", str(rows)]
    meter = Meter([server])
    output = subprocess.check_output(command, text=True)
    run = logged(json.loads(output.splitlines()[-1]) | meter.read())
    if run["errors"]:
        raise Failure("findOne failed")
    return run["requests"] / run["seconds"]


def compare_point_reads(server: Server, options: Namespace, rows: int) -> None:
    generator = generator_for(server, options, "--rows", rows)
    generator.complete("load")
    server.finish_writing()
    pairs = [
        (
            find_one_rate(server, options, rows, max(1, options.duration)),
            generator.run("read")["requests_per_second"],
        )
        for _ in range(1 + options.repeats)
    ]
    http, cql = (statistics.median(rates[1:]) for rates in zip(*pairs, strict=True))
    print_table(
        ["Documents and rows", "findOne by id, per second", "CQL point read", "Ratio"],
        [[f"{rows:,}", f"{http:,.0f}", f"{cql:,.0f}", f"1:{cql / http:.1f}"]],
    )


def first_page_microseconds(server: Server, rows: int, find: dict[str, Any]) -> float:
    def rank(document: dict[str, Any]) -> list[int]:
        values = document | {"posttime": document["posttime"]["$date"]}
        return [direction * values[field] for field, direction in find["sort"].items()]

    posts = (p for p in map(post, range(rows)) if find.get("filter", {}).items() <= p.items())
    expected = heapq.nsmallest(PAGE_SIZE, posts, key=rank)
    times = []
    with closing(HTTPConnection(server.address, HTTP_PORT)) as connection:
        for _ in range(200):
            began = time.perf_counter()
            reply = send(connection, PATH, {"find": find})
            times.append(time.perf_counter() - began)
            if reply["data"]["documents"] != expected:
                raise Failure(f"wrong answer to {find}")
    return statistics.median(times) * 1e6


def compare(options: Namespace) -> None:
    sizes = sorted(options.documents)
    install("wrk")
    with on_one_core("manto", options) as server:
        with closing(HTTPConnection(server.address, HTTP_PORT)) as connection:
            send(connection, "/v1", {"createKeyspace": {"name": "documents"}})
            send(connection, "/v1/documents", {"createCollection": {"name": "posts"}})
        times = []
        for before, rows in zip([0, *sizes], sizes, strict=False):
            print(f"insertMany up to {rows:,}: {load(server, before, rows):,.0f} a second\n")
            times.append([first_page_microseconds(server, rows, f) for f in SORTED_FINDS.values()])
        print_table(
            ["First page", *(f"{rows:,} documents, µs" for rows in sizes), "Ratio"],
            [
                [name, *(f"{figure:,.0f}" for figure in row), f"{row[-1] / row[0]:.2f}×"]
                for name, *row in zip(SORTED_FINDS, *times, strict=True)
            ],
        )
        compare_point_reads(server, options, sizes[-1])


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the documents part").add_argument
    add("--documents", type=int, nargs="+", default=[10**5, 10**6], help="the collection's sizes")
