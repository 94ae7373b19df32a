"""The vector benchmark's data, its exact answers, and hnswlib's rate on it.

usage: vector_reference.py data DIRECTORY ROWS | hnswlib DIRECTORY SECONDS

Like text embeddings, the vectors vary mostly in a few directions. Each is one of 256 centres plus a
deviation of the same size, both normal in 96 dimensions whose variances fall as 1 / (i + 4). That
is turned into 384 dimensions, given even noise with a tenth of its energy, and scaled to length 1.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import hnswlib
import numpy

Array = Any

SEED = 1
DIMENSION = 384
LATENT_DIMENSION = 96
CLUSTERS = 256
NOISE_ENERGY = 0.1
QUERIES = 1000
TAGS = 100
RECALLED = 10
CHUNK_ROWS = 50_000
WIDTHS = [10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320, 448, 640]


def clustered_vectors(count: int) -> Array:
    random = numpy.random.default_rng(SEED)
    variances = 1 / (numpy.arange(LATENT_DIMENSION) + 4)
    axes = numpy.linalg.qr(random.standard_normal((DIMENSION, LATENT_DIMENSION)))[0].T
    axes = (axes * numpy.sqrt(variances / variances.sum() / 2)[:, None]).astype("<f4")
    centres = random.standard_normal((CLUSTERS, LATENT_DIMENSION), "f4")
    vectors = numpy.empty((count, DIMENSION), "<f4")
    for chunk in numpy.split(vectors, range(CHUNK_ROWS, count, CHUNK_ROWS)):
        latent = centres[random.integers(CLUSTERS, size=len(chunk))]
        chunk[:] = (latent + random.standard_normal(latent.shape, "f4")) @ axes
        chunk += random.standard_normal(chunk.shape, "f4") * (NOISE_ENERGY / DIMENSION) ** 0.5
        chunk /= numpy.linalg.norm(chunk, axis=1, keepdims=True)
    return vectors


def write_records(path: Path, records: Array) -> None:
    numpy.insert(records.view("<i4"), 0, records.shape[1], axis=1).tofile(path)


def read_records(path: Path, width: int, kind: str) -> Array:
    return numpy.ascontiguousarray(numpy.fromfile(path, kind).reshape(-1, width + 1)[:, 1:])


def best_of(scores: Array, first: int, step: int) -> Array:
    return numpy.argpartition(scores[first::step], -RECALLED)[-RECALLED:] * step + first


def write_data(directory: Path, rows: int) -> None:
    queries, base = numpy.split(clustered_vectors(QUERIES + rows), [QUERIES])
    truths: dict[str, list[Array]] = {"nearest": [], "nearest-tagged": [], "nearest-left": []}
    for start in range(0, QUERIES, TAGS):
        for tag, scores in enumerate(queries[start : start + TAGS] @ base.T):
            truths["nearest"].append(best_of(scores, 0, 1))
            truths["nearest-tagged"].append(best_of(scores, tag, TAGS))
            truths["nearest-left"].append(best_of(scores, 0, 2))
    directory.mkdir(parents=True, exist_ok=True)
    for name, truth in truths.items():
        write_records(directory / f"{name}.ivecs", numpy.array(truth, "<i4"))
    write_records(directory / "base.fvecs", base)
    write_records(directory / "queries.fvecs", queries)


def open_hnswlib(directory: Path) -> Any:
    """With its default M and ef_construction. The graph is kept for the next run."""
    index, path = hnswlib.Index("ip", DIMENSION), directory / "hnswlib.bin"
    if not path.exists():
        base = read_records(directory / "base.fvecs", DIMENSION, "<f4")
        index.init_index(len(base))
        start = time.process_time()
        index.add_items(base, num_threads=1)
        print(f"hnswlib built in {time.process_time() - start:.1f} CPU seconds", file=sys.stderr)
        index.save_index(str(path))
        index = hnswlib.Index("ip", DIMENSION)
    index.load_index(str(path))
    return index


def measure_hnswlib(directory: Path, seconds: float) -> None:
    """Each call takes all the queries, so the time is spent in C++."""
    index = open_hnswlib(directory)
    queries = read_records(directory / "queries.fvecs", DIMENSION, "<f4")
    truths = read_records(directory / "nearest.ivecs", RECALLED, "<i4")
    for width in WIDTHS:
        index.set_ef(width)
        found = index.knn_query(queries, RECALLED, num_threads=1)[0]
        recall = (found[:, :, None] == truths[:, None, :]).sum() / truths.size
        start, cpu_start, count = time.monotonic(), time.process_time(), 0
        while count == 0 or time.monotonic() < start + seconds:
            count += len(index.knn_query(queries, RECALLED, num_threads=1)[0])
        point = {
            "width": width,
            "recall": float(recall),
            "requests_per_second": count / (time.monotonic() - start),
            "per_cpu_second": count / (time.process_time() - cpu_start),
        }
        print(json.dumps(point))
        if recall >= 0.998:
            return


if __name__ == "__main__":
    task, place, amount = sys.argv[1:]
    if task == "data":
        write_data(Path(place), int(amount))
    else:
        measure_hnswlib(Path(place), float(amount))
