"""`manto export`, and loading what it and cqlsh write."""

import csv
import os
import random
import re
import resource
import subprocess
import sys
from pathlib import Path

import pytest

import every_type
from harness import BINARY, PATIENCE_SECONDS, manto, unique_name
from relay import Relay

pytestmark = pytest.mark.manto_only


@pytest.fixture(autouse=True)
def _scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def original(cql, keyspace):
    every_type.create(cql, f"{keyspace}.original")
    every_type.fill(cql, f"{keyspace}.original")
    return f"{keyspace}.original"


@pytest.mark.parametrize("way", [["a.csv"], ["a.jsonl"], ["a.csv", "--verbatim"]], ids=" ".join)
def test_export_then_import_gives_the_same_data(host, cql, keyspace, original, way):
    name = f"{keyspace}.{unique_name('t')}"
    every_type.create(cql, name)
    manto("export", "-h", host, original, *way)
    assert os.listdir() == way[:1]
    manto("import", "-h", host, name, way[0])
    assert len(every_type.read(cql, original)) == 14
    assert every_type.read(cql, name) == every_type.read(cql, original)


def test_every_spoilt_row_is_loaded_or_rejected(host, cql, keyspace, original):
    name = f"{keyspace}.{unique_name('t')}"
    every_type.create(cql, name)
    manto("export", "-h", host, original, "a.csv")
    with open("a.csv", newline="") as file:
        header, *rows = csv.reader(file)
    values = [(at, text) for row in rows for at, text in enumerate(row) if at > 2 and text]
    pieces = [*"{}[](),:'\"\\-+.eE /T0", "9" * 19, "null", "0x", " days", "pm", ""]
    chance = random.Random(1)
    with open("spoilt.csv", "w", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(header)
        for number in range(3000):
            at, text = chance.choice(values)
            for _ in range(chance.randint(1, 3)):
                cut = chance.randint(0, len(text))
                text = text[:cut] + chance.choice(pieces) + text[cut + chance.randint(0, 2) :]
            writer.writerow([number, 0, *(text if i == at else "" for i in range(2, len(header)))])
    said = manto("import", "-h", host, "--format=csv", name, "spoilt.csv", check=False).stderr
    loaded, rejected = map(int, re.findall(r"^(?:Loaded|Rejected) (\d+)", said, re.MULTILINE))
    assert loaded + rejected == 3000 and min(loaded, rejected) > 300
    assert len(list(cql.execute(f"SELECT k FROM {name}"))) == loaded


def test_text_is_no_formula_in_a_spreadsheet_and_no_file_is_lost(host, original):
    Path("a.csv").write_text("precious")
    refused = manto("export", "-h", host, original, "a.csv", check=False)
    assert refused.returncode == 1 and "give --overwrite" in refused.stderr
    assert Path("a.csv").read_text() == "precious"
    Path("a.csv").chmod(0o600)
    manto("export", "-h", host, original, "a.csv", "--overwrite")
    assert Path("a.csv").stat().st_mode & 0o777 == 0o600
    with open("a.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    column = every_type.COLUMNS[list(every_type.VALUES).index("text")]
    assert {"'=1+1", "''=1", "'a", "'-", "'\t@"} < {row[column] for row in rows}
    assert {row["k"] for row in rows} == {"'@", " "}


@pytest.mark.threads
def test_an_export_that_stops_is_resumed(host, table):
    name = table("k int, c int, PRIMARY KEY (k, c)")
    content = "k,c\n" + "".join(f"{n % 20},{n}\n" for n in range(3000))
    manto("import", "-h", host, name, "-", stdin=content)
    with Relay(host, lambda number: number > 50) as relay:
        export = ["export", "-h", relay.address, "--retry-for", "0s", "--verbatim", name, "a.csv"]
        stopped = manto(*export, "--threads", 2, check=False)
        assert stopped.returncode == 1 and "Add --resume" in stopped.stderr
        assert sorted(os.listdir()) == ["a.csv.partial", "a.csv.partial.progress"]
        assert 1 < len(Path("a.csv.partial").read_text().split()) < 3000
        with open("a.csv.partial", "a") as file:
            file.write("a page that was written but not recorded")
        relay.on_request = lambda number: False
        assert "give --resume to go on" in manto(*export, check=False).stderr
        other = manto(*(word for word in export if word != "--verbatim"), "--resume", check=False)
        assert other.returncode == 1 and "is of another transfer" in other.stderr
        assert "Exported 3000 rows" in manto(*export, "--resume").stderr
    assert sorted(Path("a.csv").read_text().split()) == sorted(content.split())
    assert os.listdir() == ["a.csv"]


def test_an_export_that_runs_out_of_room_is_resumed_only_from_whole_files(host, table):
    name = table("k int PRIMARY KEY, v text")
    content = "k,v\n" + "".join(f"{n},{'v' * 500}\n" for n in range(1000))
    manto("import", "-h", host, name, "-", stdin=content)
    export = ["export", "-h", host, "--verbatim", name, "a.csv"]
    stopped = subprocess.run(
        [BINARY, *export],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert stopped.returncode == 1 and "cannot write a.csv.partial" in stopped.stderr
    for path, complaint in [
        (Path("a.csv.partial"), "has been cut short"),
        (Path("a.csv.partial.progress"), "is damaged"),
    ]:
        whole = path.read_bytes()
        path.write_bytes(whole[:3])
        refused = manto(*export, "--resume", check=False)
        assert refused.returncode == 1 and complaint in refused.stderr
        path.write_bytes(whole)
    assert "Exported 1000 rows" in manto(*export, "--resume").stderr
    assert sorted(Path("a.csv").read_text().split()) == sorted(content.split())


def test_what_cqlsh_writes_loads(host, cql, table, original, tmp_path):
    columns = (
        "k int PRIMARY KEY, v text, at timestamp, ok boolean, b blob, l list<text>, "
        "m map<timestamp, frozen<set<int>>>, p frozen<place>, d duration"
    )
    written, loaded = table(columns), table(columns)
    cql.execute(
        f"INSERT INTO {written} (k, v, at, ok, b, l, m, p, d) VALUES (1, 'a\"b\\n\n\x01\xa0, é', "
        "1706708700123, true, 0xff, ['it''s', '\\', '\"'], {0: {1, 2}}, {at: (1.5, 2.5)}, 1h30m)"
    )
    cql.execute(f"INSERT INTO {written} (k, v) VALUES (2, '\"')")
    subprocess.run(
        [Path(sys.executable).with_name("cqlsh"), host, "-e", f"COPY {written} TO 'a.csv'"],
        env=os.environ | {"HOME": str(tmp_path)},
        timeout=PATIENCE_SECONDS,
        check=True,
    )
    manto("import", "-h", host, loaded, "a.csv", "--format", "cqlsh")
    before, after = (list(cql.execute(f"SELECT JSON * FROM {name}")) for name in (written, loaded))
    assert len(before) == 2 and after == before
