"""`manto import` of files, as their writers spell them."""

import csv
import json
import os
import pty
import subprocess
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pytest
from cassandra.util import Date, Duration, Time

from harness import BINARY, PATIENCE_SECONDS, manto, wait_for
from members import UNREPAIRED, create_keyspace, running_cluster
from relay import Relay

pytestmark = pytest.mark.manto_only
FLAWED = 3
ID = UUID("50554d6e-29bb-11e5-b345-feff819cdc9f")


@pytest.fixture(autouse=True)
def _scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def load(host):
    def run(name, content, *options, status=0, file="in.csv"):
        if content is not None:
            Path(file).write_bytes(content if isinstance(content, bytes) else content.encode())
        result = manto("import", "-h", host, "--threads", 2, name, file, *options, check=False)
        assert result.returncode == status, result.stderr
        return result.stderr

    return run


@pytest.fixture
def rows(cql):
    return lambda name, columns="*": sorted(
        map(tuple, cql.execute(f"SELECT {columns} FROM {name}"))
    )


def rejects(path="in.csv.rejects.csv"):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


POSTGRES_COLUMNS = "k,at,ok,tags,grid,raw,doc,attrs,wait,pair,note"
POSTGRES = {
    "csv": (
        '1,2024-01-31 13:45:00.123456+05:30,t,"{it\'s,""a b"",""q\\""\\\\"",""NULL""}",'
        '"{{1,2},{3,4}}",\\x00ff,"{""a"": [1, 2.50]}","{""x"": 1}",'
        '1 year 2 mons 3 days 04:05:06.5,"(7,""a """"b"")"," two\nlines "\n'
        '2,1969-12-31 23:59:59.9995+00,f,{},,\\x,,,-00:00:01,"(,)",""\n'
    ),
    "postgres": (
        '1\t2024-01-31 13:45:00.123456+05:30\tt\t{it\'s,"a b","q\\\\"\\\\\\\\","NULL"}\t'
        '{{1,2},{3,4}}\t\\\\x00ff\t{"a": [1, 2.50]}\t{"x": 1}\t'
        '1 year 2 mons 3 days 04:05:06.5\t(7,"a ""b")\t two\\nlines \n'
        "2\t1969-12-31 23:59:59.9995+00\tf\t{}\t\\N\t\\\\x\t\\N\t\\N\t-00:00:01\t(,)\t\n"
    ),
}


@pytest.mark.parametrize("form", POSTGRES)
def test_what_postgres_writes_loads_into_the_matching_types(load, table, rows, form):
    name = table(
        "k int PRIMARY KEY, at timestamp, ok boolean, tags list<text>, "
        "grid list<frozen<list<int>>>, raw blob, doc text, attrs map<text, int>, wait duration, "
        "pair tuple<int, text>, note text"
    )
    said = load(name, POSTGRES[form], "--columns", POSTGRES_COLUMNS, "--format", form)
    assert "finer digits were dropped" in said
    first, second = rows(name, POSTGRES_COLUMNS)
    assert first == (
        *(1, datetime(2024, 1, 31, 8, 15, 0, 123000), True, ["it's", "a b", 'q"\\', "NULL"]),
        *([[1, 2], [3, 4]], b"\0\xff", '{"a": [1, 2.50]}', {"x": 1}),
        *(Duration(14, 3, 14706_500_000_000), (7, 'a "b'), " two\nlines "),
    )
    assert second == (
        *(2, datetime(1969, 12, 31, 23, 59, 59, 999000), False, None, None, b"", None, None),
        *(Duration(0, 0, -(10**9)), (None, None), ""),
    )


CLEAN = "id,first_name,born,score\n1,Zoë,2024-01-31,1.5\n2,Bo,2024-02-13,\n"
SAME_FILES = {
    "clean": (CLEAN,),
    "crlf and a mark": ("\ufeff" + CLEAN.replace("\n", "\r\n"),),
    "cr": (CLEAN.replace("\n", "\r").strip(),),
    "semicolons": ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ","), "--decimal-comma"),
    "tabs": (CLEAN.replace(",", "\t"),),
    "padded": (CLEAN.replace(",", ", "),),
    "title": ("People,,,\n,,,\n" + CLEAN.replace("id,first_name", "ID ,First Name") + ",,,\n  \n",),
    "trailing separator": (CLEAN.replace("\n", ",\n"),),
    "day first": (CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-13", "13.2.2024"),),
    "names": (CLEAN.replace("2024-01-31", '"Jan 31, 2024"').replace("2024-02-13", "13-Feb-2024"),),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding", "UTF-16"),
    "renamed": ("a,b,c,d" + CLEAN[24:], "--skip", 1, "--columns", "id,first_name,born,score"),
    "null word": (CLEAN.replace("13,", "13,NULL"), "--null", "NULL"),
    "extra column": (CLEAN.replace("\n", ",x\n"),),
    "json": (
        '{"id": 1.0, "First Name": "Zoë", "born": "2024/01/31", "score": "1.5"}\n\n'
        '{"born": "2024-02-13 00:00", "id": 2, "first_name": "Bo"}',
    ),
}
STOPPING_FILES = {
    "is not UTF-8 text; give --encoding": CLEAN.encode("utf-16"),
    "has no header that names the columns": CLEAN[25:],
    "in.csv:1: 'scores' is not a column": CLEAN.replace("score", "scores"),
    "no field is named id": CLEAN.replace("id", "number"),
    "'born' is named twice": CLEAN.replace("score", "born"),
    "in.csv is empty": "",
    "is not JSON Lines": '[\n{"id": 1}\n]',
    "in.csv:2: the backslashes may be escapes; give --format cqlsh": 'id,first_name\r\n1,\\"\r\n',
    "give --format postgres": "id\tfirst_name\n1\t\\N\n",
}


@pytest.fixture(scope="module")
def people(table):
    return table("id int PRIMARY KEY, first_name text, born date, score decimal")


@pytest.mark.parametrize("kind", SAME_FILES)
def test_an_ordinary_file_loads_like_a_clean_one(load, people, rows, cql, kind):
    cql.execute(f"DELETE FROM {people} WHERE id IN (1, 2)")
    assert "Loaded 2 rows" in load(people, *SAME_FILES[kind])
    assert rows(people, "id, first_name, born, score") == [
        (1, "Zoë", Date("2024-01-31"), Decimal("1.5")),
        (2, "Bo", Date("2024-02-13"), None),
    ]
    assert os.listdir() == ["in.csv"]


@pytest.mark.parametrize("message", STOPPING_FILES)
def test_a_file_that_cannot_be_read_gets_the_cause(load, people, message):
    assert message in load(people, STOPPING_FILES[message], status=1)


SPELLINGS = {
    "timestamp": {
        "2024-01-31T13:45Z": datetime(2024, 1, 31, 13, 45),
        "1/31/2024 1:45:10 PM": datetime(2024, 1, 31, 13, 45, 10),
        "2024-07-01 12:00:00.000+0200": datetime(2024, 7, 1, 10),
        "2024-07-01 12:00 America/New_York": datetime(2024, 7, 1, 16),
        "1706708700000": datetime(2024, 1, 31, 13, 45),
        "1706708700": "give --epoch",
        "45322.5": "give --epoch",
        "202401311345": "give --epoch",
        "01.02.2024 10:00": "give --date-order",
        "2024-11-03 01:30 EDT": datetime(2024, 11, 3, 5, 30),
        "2024-11-03 01:30 EST": datetime(2024, 11, 3, 6, 30),
        "2024-07-01 12:00 MST": datetime(2024, 7, 1, 19),
        "2024-07-01 12:00 CST": "known time zone",
        "2024-10-27 01:59 Europe/Paris": datetime(2024, 10, 26, 23, 59),
        "2024-10-27 02:00 Europe/Paris": "skipped or repeated",
        "2024-10-27 03:00 Europe/Paris": datetime(2024, 10, 27, 2),
        "2024-03-31 02:59 Europe/Paris": "skipped or repeated",
        "01/02/2024 10:00": "give --date-order",
        "01-02-24 10:00": "short year",
        "2023-02-29 10:00": "no day of the calendar",
        "2024-01-31 24:30": "is not a timestamp",
        "2024-01-31 10:00 Mars": "known time zone",
        "infinity": "is not a timestamp",
    },
    "date": {"5 May 2024": Date("2024-05-05"), "45322": "not a date", "2024-01-31 10:00": "time"},
    "time": {"12:30 am": Time("00:30:00"), "1230": "not a time of day"},
    "int": {
        " 12.0": 12,
        "1.2E+01": 12,
        "1.5": "not a whole number",
        "1.000": "thousands",
        "1,000": "thousands",
        "1.23457E+08": "lost digits",
        "2147483648": "too large",
        "n/a": "give --null 'n/a'",
    },
    "float": {"-Infinity": float("-inf"), "1e39": "too large", "1,5": "--decimal-comma"},
    "boolean": {"YES": True, "0": False, "2": "neither true nor false"},
    "blob": {"0xCAFE": b"\xca\xfe", "cafe": "write 0x"},
    "inet": {"::1": "::1", "10.1": "not a valid inet"},
    "duration": {"PT1H": Duration(0, 0, 3600 * 10**9), "1 day -01:00:00": "both signs"},
    "set<text>": {"{'a''b', 'c'}": {"a'b", "c"}, '["a"]': {"a"}, "{a,NULL}": "cannot hold a null"},
    "list<text>": {"{'a'}": ["'a'"], "['a\"']": ['a"'], "[a": "not closed", "a": "bracket"},
    "map<uuid, frozen<set<int>>>": {f"{{{ID}: {{2, 1}}}}": {ID: {1, 2}}, "{1}": "uuid"},
    "vector<float, 2>": {"[1,2.5]": [1, 2.5], "[1]": "1 elements"},
    "tuple<int, int>": {"(1, )": (1, None), "[1,2,3]": "too many"},
}


def test_each_spelling_gives_its_value_or_its_cause(load, table, cql):
    name = table(f"k int PRIMARY KEY, {', '.join(f'c{i} {t}' for i, t in enumerate(SPELLINGS))}")
    cases = [
        (f"c{i}", text, expected)
        for i, spellings in enumerate(SPELLINGS.values())
        for text, expected in spellings.items()
    ]
    with open("in.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, ["k", *(f"c{i}" for i in range(len(SPELLINGS)))])
        writer.writeheader()
        writer.writerows({"k": k, column: text} for k, (column, text, _) in enumerate(cases))
    load(name, None, status=FLAWED)
    causes = {int(row[2]): row[1] for row in rejects()[1:]}
    loaded = {row.k: row for row in cql.execute(f"SELECT * FROM {name}")}
    for k, (column, text, expected) in enumerate(cases):
        if isinstance(expected, str) and expected != text:
            assert k not in loaded and f"column {column}" in causes[k], text
            assert expected in causes[k], text
        else:
            assert getattr(loaded[k], column) == expected, text


def test_options_settle_what_is_ambiguous(load, table, rows):
    name = table("k int PRIMARY KEY, at timestamp, v text")
    content = 'k,at,v\n1,01/07/2024 12:00,"NULL"\n2,1706708700.5,NULL\n'
    settled = ["--date-order", "DMY", "--time-zone", "Europe/Paris", "--epoch", "s", "--null=NULL"]
    load(name, content, *settled)
    expected = [
        (1, datetime(2024, 7, 1, 10), "NULL"),
        (2, datetime(2024, 1, 31, 13, 45, 0, 500000), None),
    ]
    assert rows(name) == expected
    load(name, "k,v,at,x\n1,,2000-01-01,\n", "--skip-nulls", "--ignore", "at,x")
    assert rows(name) == expected
    load(name, "k,v\n1,\n")
    assert rows(name)[0] == (1, datetime(2024, 7, 1, 10), None)
    assert "Mars is neither" in load(name, None, "--time-zone", "Mars", status=1)
    assert "--verify is not for loading a file" in load(name, None, "--verify", status=2)


@pytest.mark.parametrize(
    "content", ["\ufeffk,v\r\n1,'-' is a dash\r\n", '"k","v"\n1,"\'-\' is a dash"\n']
)
def test_no_apostrophe_is_dropped_on_a_guess(load, table, rows, content):
    name = table("k int PRIMARY KEY, v text")
    assert "in.csv:2: an apostrophe" in load(name, content, status=FLAWED)
    for file, choice, text in [
        ("in.csv", "keep", "'-' is a dash"),
        ("in.csv", "drop", "-' is a dash"),
        ("in.csv.rejects.csv", "keep", "'-' is a dash"),
    ]:
        load(name, None, "--apostrophes", choice, file=file)
        assert rows(name) == [(1, text)]


def test_its_files_replace_none_and_are_private(load, people):
    Path("in.csv.progress").write_text("precious")
    assert "in.csv.progress is in the way" in load(people, "id\nx\n", status=1)
    assert Path("in.csv.progress").read_text() == "precious"
    Path("in.csv.progress").unlink()
    load(people, None, status=FLAWED)
    assert Path("in.csv.rejects.csv").stat().st_mode & 0o077 == 0


def test_rejected_rows_are_mended_and_loaded(load, table, rows):
    name = table("k int PRIMARY KEY, n int, v text")
    content = (
        'k;v;n\n1;"a\nb";1\n2;=1+1;two\n;x;3\n4;5" pipe;4\n5;short\n6;ok;-6\n7;"open;7\n8;z;8\n'
    )
    said = load(name, content, status=FLAWED)
    assert "in.csv:4: column n: 'two' is not a valid int" in said
    assert "Rejected 6 rows. Mend in.csv.rejects.csv" in said
    header, *lines = rejects()
    assert header == ["manto_line", "manto_cause", "k", "v", "n"]
    assert [[line[0], *line[2:]] for line in lines] == [
        ["4", "2", "'=1+1", "two"],
        ["5", "", "x", "3"],
        ["6", "4", '5" pipe', "4"],
        ["7", "5", "short"],
        ["9", "7", '"open', "7"],
        ["10", "8", "z", "8"],
    ]
    causes = ["not a valid int", "part of the key", "quote", "2 fields", "never closed", "inside"]
    assert all(cause in line[1] for cause, line in zip(causes, lines, strict=True))

    mended = Path("in.csv.rejects.csv").read_text()
    mended = mended.replace(",two", ",2").replace(",,x", ",3,x").replace("short", "short,")
    load(name, mended, "--separator", ";", file="in.csv.rejects.csv")
    assert rows(name) == [
        *[(1, 1, "a\nb"), (2, 2, "=1+1"), (3, 3, "x"), (4, 4, '5" pipe'), (5, None, "short")],
        *[(6, -6, "ok"), (7, 7, '"open'), (8, 8, "z")],
    ]
    assert "in.csv.rejects.2.csv" in load(name, content, status=FLAWED)


def test_rejected_json_and_what_the_server_refuses(load, table, rows):
    name = table("k text PRIMARY KEY, v text")
    lines = ['{"k": "a", "v": {"x": [1]}}', '{"k": "b", "w": 1}', '{"k": ""}', "{broken", "7"]
    lines.append(json.dumps({"k": "large", "v": "x" * (17 << 20)}))
    load(name, "\n".join(lines), file="in.jsonl", status=FLAWED)
    rejected = Path("in.jsonl.rejects.jsonl").read_text().splitlines()
    assert [line.split(",")[0] for line in rejected] == [f'{{"manto_line":{n}' for n in range(2, 7)]
    assert "'w' is not a column" in json.loads(rejected[0])["manto_cause"]
    assert "Key may not be empty" in rejected[1]
    load(name, rejected[0].replace('"w"', '"v"'), file="mended")
    assert rows(name) == [("a", '{"x": [1]}'), ("b", "1")]


def test_a_file_that_stops_being_text_is_resumed_once_mended(load, table, rows):
    name = table("k int PRIMARY KEY, v text")
    lines = "k,v\n" + "".join(f"{n},{'é' * 1000}\n" for n in range(1500))
    good, last = lines.encode("utf-16"), "-1,x\n".encode("utf-16-le")
    said = load(name, good + b"\0\xdc" + last, "--encoding", "UTF-16", status=1)
    assert f"is not UTF-16 at byte {len(good)}" in said and "--resume" in said
    assert "Loaded 1501 rows" in load(name, good + last, "--encoding", "UTF-16", "--resume")
    assert rows(name, "k") == [(k,) for k in range(-1, 1500)]


def test_rows_that_would_lose_something_are_rejected(load, table, rows):
    name = table("k text PRIMARY KEY, v text")
    load(name, b"k,,v\na,,1\nk,,v\nb,2,3\nc,,\xe9\n", status=FLAWED)
    causes = Path("in.csv.rejects.csv").read_text(errors="replace")
    for cause in ("repeats the header", "a field without a name", "is not UTF-8"):
        assert cause in causes
    load(name, '{"k": "d", "v": "1", "V": "2"}\n', file="in.jsonl", status=FLAWED)
    assert "is named twice" in Path("in.jsonl.rejects.jsonl").read_text()
    assert rows(name) == [("a", "1")]


def test_an_import_that_cannot_begin_says_why(load, people, keyspace):
    assert "cannot open absent.csv" in load(people, None, file="absent.csv", status=1)
    assert "there is no table" in load(f"{keyspace}.absent", CLEAN, status=1)
    assert "there is no encoding" in load(people, CLEAN, "--encoding", "NONE", status=1)
    assert "nothing to resume" in load(people, CLEAN, "--resume", status=1)
    assert "--retry-for cannot be 'soon'" in load(people, CLEAN, "--retry-for", "soon", status=2)


def test_half_of_a_surrogate_pair_is_rejected_and_not_altered(load, table, rows):
    name = table("k int PRIMARY KEY, v list<text>")
    lines = [r'{"k": 1, "v": ["\ud83d\ude00"]}', r'{"k": 2, "v": ["\ud83d cut"]}']
    load(name, "\n".join(lines), file="in.jsonl", status=FLAWED)
    assert "half of a surrogate pair" in Path("in.jsonl.rejects.jsonl").read_text()
    load(name, 'k,v\n3,"[""\\ud83d cut""]"\n', status=FLAWED)
    assert "half of a surrogate pair" in Path("in.csv.rejects.csv").read_text()
    assert rows(name) == [(1, ["\U0001f600"])]


def test_rows_that_a_timestamp_cannot_tell_apart_are_not_merged(load, table, rows):
    name = table("k int, at timestamp, v int, PRIMARY KEY (k, at)")
    content = "".join(f"1,2024-01-01 00:00:00.{n},{n}\n" for n in ("0011", "0012", "0021", "0021"))
    assert "by less than a millisecond" in load(name, "k,at,v\n" + content, status=FLAWED)
    assert rows(name, "v") == [(11,), (21,)]


def test_a_hopeless_file_is_given_up(load, people):
    said = load(people, "id\n" + "x\n" * 50_000, status=1)
    assert "none of the first 1024 rows loads" in said


@pytest.mark.threads
def test_the_last_row_wins_and_lists_survive_lost_answers(host, table, rows):
    name = table("k int PRIMARY KEY, l list<int>")

    def key(n):
        return n % 100 if n % 2 else n

    content = "k,l\n" + "".join(f'{key(n)},"[{n},{n}]"\n' for n in range(2000))
    with Relay(host, lambda number: number % 3 == 0 and number < 20) as relay:
        manto("import", "-h", relay.address, "--threads", 2, name, "-", stdin=content)
    assert relay.executed > 20
    assert rows(name) == sorted({key(n): [n, n] for n in range(2000)}.items())


@pytest.mark.parametrize("kind", ["", "STATIC"])
def test_only_rows_that_meet_take_a_timestamp_each(load, table, rows, kind):
    name = table(f"k int, c decimal, v int {kind}, PRIMARY KEY (k, c)")
    # In a tie the greater value would win. The spellings are one key, and a static has no key.
    later = ("2", "3") if kind else ("1.0", "1.00")
    keys = [(k, c) for c in ("1", *later) for k in range(700)]
    load(name, "k,c,v\n" + "".join(f"{k},{c},{-n}\n" for n, (k, c) in enumerate(keys)))
    assert set(rows(name, "k, v")) == {(k, -1400 - k) for k in range(700)}
    assert len(set(rows(name, "writetime(v)"))) < 100


def test_counters_get_their_values_however_often_they_are_sent(host, table, rows):
    name = table("k int, c int, s counter STATIC, n counter, PRIMARY KEY (k, c)")
    content = "k,c,s,n\n1,1,5,9\n1,2,5,0\n2,,7,\n1,1,5,-3\n"
    with Relay(host, lambda number: number == 6) as relay:
        for _ in range(2):
            manto("import", "-h", relay.address, name, "-", stdin=content)
            assert rows(name) == [(1, 1, 5, -3), (1, 2, 5, 0), (2, None, 7, None)]
    empty_key = manto("import", "-h", host, name, "-", stdin="k,c,n\n0x,1,1\n3,1,1", check=False)
    assert empty_key.returncode == FLAWED and "Loaded 1 row " in empty_key.stderr


def test_a_killed_import_resumes_and_shows_a_bar(host, table, cql, rows):
    name = table("k int PRIMARY KEY")
    terminal, screen = pty.openpty()
    sent = ["k\n", "bad\n"]
    command = [BINARY, "import", "-h", host, name, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=screen, bufsize=0) as process:
        process.stdin.write("".join(sent).encode())

        def feed():
            sent.append(f"{len(sent)}\n")
            process.stdin.write(sent[-1].encode())
            return len(sent) > 9 and Path(f"{name}.progress").exists()

        wait_for(feed, "a checkpoint")
        process.kill()
        process.wait(PATIENCE_SECONDS)
    assert b" rows, " in os.read(terminal, 1 << 16)
    os.close(terminal)
    os.close(screen)

    cql.execute(f"DELETE FROM {name} WHERE k = 2")
    content = "".join(sent) + "-1\n"
    resume = ["import", "-h", host, "--resume", name, "-"]
    other = manto(*resume, stdin=content.replace("bad", "1"), check=False)
    assert other.returncode == 1 and "are not those that were loaded" in other.stderr
    other = manto(*resume, "--format", "postgres", stdin=content, check=False)
    assert other.returncode == 1 and "is of another transfer" in other.stderr
    result = manto(*resume, stdin=content, check=False)
    assert result.returncode == FLAWED and "Rejected 1 row before" in result.stderr
    assert f"Loaded {len(sent) - 1} rows" in result.stderr
    assert rows(name) == [(-1,), *((k,) for k in range(3, len(sent)))]
    assert os.listdir() == [f"{name}.rejects.csv"]


def test_each_row_goes_to_its_replica_and_a_dead_node_is_passed_over(tmp_path_factory):
    content = "k\n" + "".join(f"{k}\n" for k in range(2000))
    with running_cluster(tmp_path_factory, [UNREPAIRED] * 2) as (first, second):
        for factor in (1, 2):
            create_keyspace(first, f"ks{factor}", factor)
            first.session.execute(f"CREATE TABLE ks{factor}.t (k int PRIMARY KEY)")
        before = first.metric("internode_requests_sent")
        manto("import", "-h", first.address, "ks1.t", "-", stdin=content)
        assert first.metric("internode_requests_sent") - before < 500

        second.node.kill()
        hurried = ["-h", first.address, "--retry-for", "0s", "ks2.t", "-"]
        stopped = manto("import", *hurried, stdin=content, check=False)
        assert stopped.returncode == 1 and f"gave up on {first.address}" in stopped.stderr
        manto("import", *hurried, "--consistency", "ONE", stdin=content)
        exported = manto("export", *hurried, "--consistency", "ONE", "--verbatim").stdout
        assert sorted(exported.split()) == sorted(content.split())
