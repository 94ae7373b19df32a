"""Events from a real Postgres, and from Cassandra, by `manto import` and by cqlsh's COPY.

Postgres judges each outcome: it reads what `manto export` gives, and compares that with its table.
"""

import os
import shutil
import subprocess
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmark.machine import MANTO, Failure, scratch_directory, shell
from benchmark.markdown import print_table
from benchmark.runs import note
from benchmark.servers import Server, address_after, create_keyspace, running

# Under load, Cassandra can pause for a long time.
IMPORT = [MANTO, "import", "--retry-for", "900s"]
COLUMNS = "device, at, id, digest, kind, ok, payload, tags, value"
EVENTS = """
CREATE UNLOGGED TABLE events AS SELECT
    n % 100000 AS device,
    timestamptz '2024-01-01 00:00Z' + n * interval '37 ms' AS at,
    md5(n::text)::uuid AS id,
    substr(decode(md5((-n)::text), 'hex'), 1, 8) AS digest,
    (ARRAY['click', 'view', 'purchase', 'log in'])[n % 4 + 1] AS kind,
    n % 3 > 0 AS ok,
    CASE WHEN n % 10 > 0 THEN jsonb_build_object('page', '/p/' || n % 977, 'ms', n % 500) END
        AS payload,
    ARRAY['a' || n % 7, 'b' || n % 11] AS tags,
    (n % 100003)::float8 / 8 AS value
FROM generate_series(1::bigint, {rows}) n;
CREATE UNLOGGED TABLE returned (device bigint, at timestamptz, id uuid, digest text, kind text,
    ok boolean, payload text, tags jsonb, value float8)
"""
# cqlsh gets the spellings that it reads fastest.
FOR_CQLSH = """device, to_char(at, 'YYYY-MM-DD HH24:MI:SS.MS+0000'), id,
    '0x' || encode(digest, 'hex'), kind, ok::text, payload, tags, value"""
DIFFERENCES = """
SELECT count(*) FROM events e FULL JOIN returned r USING (id)
WHERE (e.device, e.at, '0x' || encode(e.digest, 'hex'), e.kind, e.ok, e.payload::text,
       to_jsonb(e.tags), e.value)
    IS DISTINCT FROM (r.device, r.at, r.digest, r.kind, r.ok, r.payload, r.tags, r.value)
"""
TABLE = """(device bigint, at timestamp, id uuid, digest blob, kind text, ok boolean, payload text,
    tags set<text>, value double, PRIMARY KEY (device, at, id))"""


@dataclass
class Timing:
    rows: int
    seconds: float
    peak_mib: float = 0
    cpu_seconds: Sequence[float] = ()
    """Of the tool, and then of each server."""

    @property
    def rate(self) -> float:
        return self.rows / self.seconds


def find_cqlsh() -> str:
    """Also installs Postgres and GNU time."""
    return shell("install_packages postgresql time; use_python; command -v cqlsh")


@contextmanager
def running_postgres() -> Iterator[list[str]]:
    """Gives the psql command. The server has only a socket file, and refuses to run as root."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="benchmark-postgres-") as place:
        if user:
            shutil.chown(place, user)

        def run(program: str, *arguments: str) -> None:
            command = [str(programs / program), "-D", f"{place}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=place, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--encoding=UTF8", "--username=judge")
        settings = f"-k {place} -c listen_addresses= -c timezone=UTC -c work_mem=512MB"
        settings += " -c autovacuum=off"  # It would run during a measurement.
        run("pg_ctl", "start", "--log", f"{place}/log", "--options", settings)
        try:
            psql = [str(programs / "psql"), "-qAtX", "-v", "ON_ERROR_STOP=1"]
            yield [*psql, "-h", place, "-U", "judge", "postgres"]
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@dataclass
class Workshop:
    psql: list[str]
    cqlsh: str
    directory: Path
    rows: int
    sample_rows: int
    servers: Sequence[Server] = ()

    def sql(self, statement: str) -> str:
        command = [*self.psql, "-c", statement]
        return subprocess.check_output(command, cwd=self.directory, text=True).strip()

    def write_files(self) -> None:
        self.sql(EVENTS.format(rows=self.rows))
        self.sql("\\copy events TO events.csv CSV HEADER")
        for name, columns in (("sample", "*"), ("for-cqlsh", " ".join(FOR_CQLSH.split()))):
            sample = f"SELECT {columns} FROM events LIMIT {self.sample_rows}"
            self.sql(f"\\copy ({sample}) TO {name}.csv CSV HEADER")

    def timed(self, rows: int, *command: str) -> Timing:
        usage = self.directory / "usage"
        os.sync()  # Or what earlier steps wrote would go to the disk during this one.
        before = [server.cpu_seconds() for server in self.servers]
        start = time.monotonic()
        subprocess.run(
            ["/usr/bin/time", "-f", "%M %U %S", "-o", usage, *command],
            check=True,
            cwd=self.directory,
            env=os.environ | {"HOME": str(self.directory)},
            stdout=subprocess.DEVNULL,
        )
        seconds = time.monotonic() - start
        spent = [s.cpu_seconds() - was for s, was in zip(self.servers, before, strict=True)]
        peak_kib, user, system = map(float, usage.read_text().split())
        timing = Timing(rows, seconds, peak_kib / 1024, [user + system, *spent])
        note(*command[1:], timing)
        return timing

    def load(self, address: str, name: str, rows: int) -> Timing:
        create_table(address, name)
        return self.timed(rows, *IMPORT, "-h", address, f"moved.{name}", f"{name}.csv")

    def copy(self, source: str, address: str, name: str, rows: int, *options: str) -> Timing:
        command = [*IMPORT, "-h", address, "--from-cql", source, *options]
        return self.timed(rows, *command, f"moved.{name}")

    def cqlsh_copy(self, address: str, name: str, direction: str, is_tuned: bool) -> Timing:
        options = "HEADER = true AND ESCAPE = '\"'"
        if is_tuned:
            options += f" AND NUMPROCESSES = {os.cpu_count()}"
            options += " AND INGESTRATE = 100000000" if direction.startswith("FROM") else ""
        statement = f"COPY moved.{name} ({COLUMNS}) {direction} WITH {options}"
        return self.timed(self.sample_rows, self.cqlsh, address, "-e", statement)

    def cqlsh_load(self, address: str, file: str, is_tuned: bool) -> Timing:
        name = "by_tuned_cqlsh" if is_tuned else "by_cqlsh"
        create_table(address, name)
        timing = self.cqlsh_copy(address, name, f"FROM '{file}'", is_tuned)
        count = [MANTO, "cql", "-h", address, "--json", "-e", f"SELECT count(*) FROM moved.{name}"]
        counted = subprocess.run(count, check=True, capture_output=True, text=True).stdout
        if counted.strip() != f'{{"count": {self.sample_rows}}}':
            raise Failure("cqlsh did not load every row")
        return timing

    def check(self, address: str) -> Timing:
        """Returns the time of the export."""
        export = [MANTO, "export", "-h", address, "--verbatim", "--overwrite", "moved.events"]
        timing = self.timed(self.rows, *export, "returned.csv")
        self.sql("TRUNCATE returned")
        self.sql("\\copy returned FROM returned.csv CSV HEADER")
        returned, differing = self.sql("SELECT count(*) FROM returned"), self.sql(DIFFERENCES)
        if (int(returned), int(differing)) != (self.rows, 0):
            raise Failure(f"{returned} rows came back, and {differing} differ")
        return timing


def create_table(address: str, name: str) -> None:
    statements = f"{create_keyspace('moved')}; CREATE TABLE moved.{name} {TABLE}"
    subprocess.run([MANTO, "cql", "-h", address, "-e", statements], check=True)


def table_row(what: str, timing: Timing, baselines: Sequence[Timing] = ()) -> list[str]:
    ratios = [f"{timing.rate / baseline.rate:.1f}×" for baseline in baselines] or ["", ""]
    cpu = " + ".join(f"{seconds / timing.rows * 1e6:.1f}" for seconds in timing.cpu_seconds)
    peak = f"{timing.peak_mib:.0f}" if what.startswith("manto") else ""
    speed = [f"{timing.seconds:.1f}", f"{timing.rate:,.0f}", *ratios]
    return [what, f"{timing.rows:,}", *speed, cpu, peak]


def measure_file(shop: Workshop, options: Namespace) -> list[list[str]]:
    with running("manto", options.address, options=["--memory", options.memory]) as server:
        shop.servers = [server]
        baselines = [shop.cqlsh_load(server.address, "for-cqlsh.csv", t) for t in (False, True)]
        sample = shop.load(server.address, "sample", shop.sample_rows)
        server.finish_writing()
        whole = shop.load(server.address, "events", shop.rows)
        server.settle()
        export = shop.check(server.address)
    return [
        table_row("cqlsh COPY FROM", baselines[0]),
        table_row("The same, tuned", baselines[1]),
        table_row("manto import", sample, baselines),
        table_row("manto import", whole, baselines),
        table_row("manto export", export),
    ]


def measure_copy(shop: Workshop, options: Namespace) -> list[list[str]]:
    with (
        running("cassandra", address_after(options.address, 1)) as source,
        running("manto", options.address, options=["--memory", options.memory]) as server,
    ):
        shop.servers = [server, source]
        shop.load(source.address, "events", shop.rows)
        shop.load(source.address, "sample", shop.sample_rows)
        source.finish_writing()
        cold = shop.copy(source.address, server.address, "sample", shop.sample_rows)
        source.settle()
        baselines = []
        for is_tuned in (False, True):
            out = shop.cqlsh_copy(source.address, "sample", "TO 'copied.csv'", is_tuned)
            back = shop.cqlsh_load(server.address, "copied.csv", is_tuned)
            cpu = [a + b for a, b in zip(out.cpu_seconds, back.cpu_seconds, strict=True)]
            baselines.append(Timing(shop.sample_rows, out.seconds + back.seconds, 0, cpu))
        server.finish_writing()
        whole = shop.copy(source.address, server.address, "events", shop.rows)
        verify = shop.copy(source.address, server.address, "events", shop.rows, "--verify-only")
        shop.check(server.address)
    return [
        table_row("cqlsh COPY TO, then FROM", baselines[0]),
        table_row("The same, tuned", baselines[1]),
        table_row("manto import --from-cql, which warms the JVM up", cold),
        table_row("manto import --from-cql", whole, baselines),
        table_row("manto import --verify-only", verify),
    ]


def compare(options: Namespace) -> None:
    cqlsh = find_cqlsh()
    with running_postgres() as psql, scratch_directory() as place:
        sample_rows = min(options.cqlsh_rows, options.import_rows)
        shop = Workshop(psql, cqlsh, place, options.import_rows, sample_rows)
        shop.write_files()
        size = (shop.directory / "events.csv").stat().st_size
        print(
            f"{shop.rows:,} events, {size / 1e6:,.0f} MB of CSV. The servers and the tools share "
            f"{os.cpu_count()} cores. Postgres checks every row after each full transfer. "
            "Tuned, cqlsh has a worker for each core and no limit on its rate. CPU time is the "
            "tool's, then Manto's, then Cassandra's.\n"
        )
        ratios = ["Against cqlsh", "Against tuned"]
        header = ["Tool", "Rows", "Seconds", "Rows a second", *ratios, "CPU µs a row", "Peak MiB"]
        print_table(header, measure_file(shop, options))
        if "cassandra" in options.servers:
            print_table(header, measure_copy(shop, options))


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the import part").add_argument
    add("--import-rows", type=int, default=10_000_000, help="events in Postgres")
    add("--cqlsh-rows", type=int, default=1_000_000, help="of them, for the rate of cqlsh")
