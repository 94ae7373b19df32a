"""A table with two indexes: queries through them, and writes, at two sizes."""

from argparse import ArgumentParser, Namespace
from concurrent.futures import ThreadPoolExecutor, wait

from benchmark.generator import Generator, generator_for
from benchmark.markdown import print_table
from benchmark.runs import median, note
from benchmark.servers import Server, on_one_core

# Writes come last, since they grow the table.
WORKLOADS = ["by-user", "by-time", "newest", "write-posts"]
MANTO_ONLY = {"newest"}
CASSANDRA_FLUSH_SECONDS = 120


def load(server: Server, generator: Generator) -> None:
    """Cassandra is flushed now and then, or 10,000,000 rows with their indexes fill its heap."""
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(generator.complete, "load-posts")
        while server.name == "cassandra" and wait([loading], CASSANDRA_FLUSH_SECONDS).not_done:
            server.flush()
        loading.result()
    server.finish_writing()


def measure(name: str, rows: int, options: Namespace) -> dict[str, float]:
    rates = {}
    with on_one_core(name, options) as server:
        note(f"== {name}: {rows:,} posts")
        generator = generator_for(server, options, "--rows", rows)
        load(server, generator)
        for workload in WORKLOADS:
            if name != "manto" and workload in MANTO_ONLY:
                continue
            if options.warm_up > 0:
                generator.run(workload, "--duration", options.warm_up)
            runs = [generator.run(workload) for _ in range(options.repeats)]
            rates[workload] = median(runs, "requests_per_second")
    return rates


def compare(options: Namespace) -> None:
    table = []
    newest = []
    for rows in options.index_rows:
        rates = {name: measure(name, rows, options) for name in options.servers}
        for workload in WORKLOADS:
            ours, theirs = (rates.get(name, {}).get(workload) for name in ("manto", "cassandra"))
            figures = [f"{figure:,.0f}" if figure else "" for figure in (ours, theirs)]
            ratio = f"{ours / theirs:.1f}×" if ours and theirs else ""
            table.append([f"{rows:,}", workload, *figures, ratio])
        newest += [rates["manto"]["newest"]] if "manto" in rates else []
    print_table(["Rows", "Workload", "Manto, per second", "Cassandra's SAI", "Ratio"], table)
    if len(newest) > 1:
        print(f"The top-5 query takes {newest[0] / newest[-1]:.2f}× as long at the last size.\n")


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the indexes part").add_argument
    add("--index-rows", type=int, nargs="+", default=[10**6, 10**7], help="the table's sizes")
