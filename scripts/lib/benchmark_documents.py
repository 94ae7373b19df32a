"""The Data API on one core: findOne against CQL's point read, and sorted pages at two sizes."""

import argparse
import heapq
import json
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from typing import Any

from benchmark_indexes import rate

from markdown import print_table
from servers import HTTP_PORT, ROOT, Server, pinned, running

PATH = "/v1/documents/posts"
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
        raise SystemExit(f"{next(iter(command))} failed: {reply['errors'][0]}")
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
    server.flush()
    server.settle()
    return (end - start) / seconds


def find_one_rate(server: Server, options: argparse.Namespace, rows: int, seconds: float) -> float:
    command = [*pinned(options.load_core), "wrk", "--threads=1", f"--duration={seconds:.0f}s"]
    command += [f"--connections={HTTP_CONNECTIONS}", f"--script={ROOT}/scripts/lib/find_one.lua"]
    command += [f"http://{server.address}:{HTTP_PORT}{PATH}", "--", str(rows)]
    cpu_before = server.cpu_seconds()
    run = json.loads(subprocess.check_output(command, text=True).splitlines()[-1])
    run["busy"] = round((server.cpu_seconds() - cpu_before) / run["seconds"], 2)
    print(json.dumps(run), file=sys.stderr)
    if run["wrong"] or run["errors"]:
        raise SystemExit("findOne failed")
    return float(run["requests"] / run["seconds"])


def compare_point_reads(server: Server, options: argparse.Namespace, rows: int) -> None:
    rate(server, options, rows, "load")
    server.flush()
    server.settle()
    pairs = [
        (
            find_one_rate(server, options, rows, max(1, options.duration)),
            rate(server, options, rows, "read", "--duration", options.duration),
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
                raise SystemExit(f"wrong answer to {find}")
    return statistics.median(times) * 1e6


def compare(options: argparse.Namespace) -> None:
    sizes = sorted(options.documents)
    shape = ["--shards", "1", "--memory", options.memory]
    with running("manto", options.address, pinned(options.server_core), shape) as server:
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


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--documents",
        type=int,
        nargs="+",
        default=[100_000, 1_000_000],
        help="the sizes of the collection",
    )
