"""Batches, as text and as the protocol's message."""

import pytest
from cassandra import InvalidRequest
from cassandra.query import BatchStatement, BatchType

from queries import assert_invalid, rows, warnings_of

COLUMNS = "k int, c int, s int STATIC, v int, l list<int>, PRIMARY KEY (k, c)"


def batch(*statements, kind="", using=""):
    return f"BEGIN {kind} BATCH {using} {'; '.join(statements)}; APPLY BATCH"


@pytest.fixture(scope="module")
def t(table):
    return table(COLUMNS)


@pytest.fixture(scope="module")
def other(table):
    return table(COLUMNS)


@pytest.fixture(scope="module")
def counters(table):
    return table("k int PRIMARY KEY, n counter")


@pytest.mark.parametrize(("kind", "c"), [("", 0), ("UNLOGGED", 1)])
def test_a_batch_spans_tables_and_partitions_at_one_timestamp(cql, t, other, kind, c):
    places = [(name, k) for k in range(100, 106) for name in (t, other)]
    updates = [f"UPDATE {name} SET v = {k} WHERE k = {k} AND c = {c}" for name, k in places]
    cql.execute(batch(*updates, kind=kind))
    written = [
        rows(cql, f"SELECT v, writetime(v) FROM {name} WHERE k = {k} AND c = {c}")[0]
        for name, k in places
    ]
    assert written == [(k, written[0][1]) for _, k in places]


def test_a_prepared_batch_takes_its_timestamp_from_a_marker(cql, t):
    insert = f"INSERT INTO {t} (k, c, v) VALUES (1, ?, ?)"
    rows(cql, batch(insert, insert, using="USING TIMESTAMP ?"), [77, 0, 10, 1, 11])
    assert rows(cql, f"SELECT v, writetime(v) FROM {t} WHERE k = 1") == [(10, 77), (11, 77)]


def test_the_protocol_batch_mixes_prepared_and_text_statements_in_order(cql, t):
    append = cql.prepare(f"UPDATE {t} SET l = l + ? WHERE k = 2 AND c = 0")
    message = BatchStatement()
    for n in range(300):
        message.add(append, [[n]])
    message.add(f"UPDATE {t} SET l = [-1] + l WHERE k = 2 AND c = 0")
    cql.execute(message)
    assert rows(cql, f"SELECT l FROM {t} WHERE k = 2") == [(list(range(-1, 300)),)]


def test_statements_keep_their_order_among_many_partitions(cql, table):
    name = table(COLUMNS)
    append = cql.prepare(f"UPDATE {name} SET l = l + ? WHERE k = ? AND c = 0")
    message = BatchStatement(BatchType.UNLOGGED)
    for n in range(600):
        message.add(append, ([n], n % 200))
    assert any("covering 200 partitions" in text for text in warnings_of(cql, message))
    found = sorted(rows(cql, f"SELECT k, l FROM {name}"))
    assert found == [(k, [k, k + 200, k + 400]) for k in range(200)]


def test_an_empty_batch_does_nothing(cql):
    assert rows(cql, "BEGIN BATCH APPLY BATCH") == []
    assert list(cql.execute(BatchStatement())) == []


def test_increments_of_one_counter_all_count(cql, counters):
    add = cql.prepare(f"UPDATE {counters} SET n = n + ? WHERE k = ?")
    message = BatchStatement(BatchType.COUNTER)
    for values in [(1, 0), (10, 1), (1, 0), (-5, 0)]:
        message.add(add, values)
    cql.execute(message)
    assert rows(cql, f"SELECT n FROM {counters} WHERE k IN (0, 1)") == [(-3,), (10,)]


def test_one_bad_statement_stops_the_whole_batch(cql, t):
    statements = [f"UPDATE {t} SET {x} WHERE k = 3 AND c = 0" for x in ("v = 1", "l[4] = 1")]
    assert_invalid(cql, batch(*statements), "list which is null")
    assert rows(cql, f"SELECT * FROM {t} WHERE k = 3") == []


def test_a_conditional_batch_applies_whole_or_shows_each_checked_row(cql, t):
    def attempt(first, second):
        result = cql.execute(
            batch(
                f"UPDATE {t} SET v = 11 WHERE k = 4 AND c = 1 IF v = {first}",
                f"UPDATE {t} SET v = 10 WHERE k = 4 AND c = 0 IF v = {second}",
                f"DELETE FROM {t} WHERE k = 4 AND c > 1",
                f"UPDATE {t} SET s = 1 WHERE k = 4",
            )
        )
        return result.column_names, [tuple(row) for row in result]

    cql.execute(batch(*(f"INSERT INTO {t} (k, c, v) VALUES (4, {c}, {c})" for c in range(3))))
    assert attempt(1, 5) == (["[applied]", "k", "c", "v"], [(False, 4, 0, 0), (False, 4, 1, 1)])
    assert rows(cql, f"SELECT s, v FROM {t} WHERE k = 4") == [(None, 0), (None, 1), (None, 2)]
    assert attempt(1, 0) == (["[applied]"], [(True,)])
    assert rows(cql, f"SELECT s, v FROM {t} WHERE k = 4") == [(1, 10), (1, 11)]


def test_a_failed_existence_check_in_a_batch_shows_every_column(cql, t):
    cql.execute(f"INSERT INTO {t} (k, c, v) VALUES (5, 1, 7)")
    message = BatchStatement()
    for c in range(2):
        message.add(f"INSERT INTO {t} (k, c) VALUES (5, {c}) IF NOT EXISTS")
    assert [tuple(row) for row in cql.execute(message)] == [(False, 5, 1, None, None, 7)]


SET = "UPDATE {t} SET v = 1 WHERE k = 0 AND c = 0"
ADD = "UPDATE {counters} SET n += 1 WHERE k = 9"
INSERT = "INSERT INTO {t} (k, c) VALUES (0, 0) "


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (batch(SET, using="USING TTL 1"), "Global TTL on the BATCH statement is not supported"),
        (batch(INSERT + "USING TIMESTAMP 1", using="USING TIMESTAMP 1"), "either on BATCH or"),
        (batch(SET + " IF EXISTS", using="USING TIMESTAMP 1"), "for conditional BATCH"),
        (batch(ADD), "Cannot include a counter statement in a logged batch"),
        (batch(SET, kind="COUNTER"), "Cannot include non-counter statement in a counter batch"),
        (batch(SET, ADD, kind="UNLOGGED"), "cannot exist in the same batch"),
        (batch(SET + " IF EXISTS", "DELETE FROM {other} WHERE k = 0"), "span multiple tables"),
        (batch(SET + " IF EXISTS", "DELETE FROM {t} WHERE k = 9"), "span multiple partitions"),
        (batch(SET + " IF EXISTS", INSERT + "IF NOT EXISTS"), "Cannot mix IF EXISTS and IF NOT"),
        (batch(SET + " IF v = 1", INSERT + "IF NOT EXISTS"), "Cannot mix IF conditions and IF NOT"),
    ],
)
def test_a_batch_that_mixes_what_it_may_not_is_refused(cql, t, other, counters, text, phrase):
    assert_invalid(cql, text.format(t=t, other=other, counters=counters), phrase)


def test_only_a_batch_for_one_partition_may_be_large(cql, t):
    update = cql.prepare(f"UPDATE {t} SET l = ? WHERE k = ? AND c = ?")

    def write(*keys):
        message = BatchStatement()
        for c, k in enumerate(keys):
            message.add(update, [list(range(10_000)), k, c])
        cql.execute(message)

    with pytest.raises(InvalidRequest, match="Batch too large"):
        write(10, 11)
    write(11, 11)
    assert rows(cql, f"SELECT k, c FROM {t} WHERE k IN (10, 11)") == [(11, 0), (11, 1)]


def test_a_batch_holds_no_reads(cql, t):
    with pytest.raises(InvalidRequest, match="only UPDATE, INSERT and DELETE statements"):
        cql.execute(BatchStatement().add(f"SELECT * FROM {t}"))


@pytest.mark.manto_only
def test_a_write_that_an_earlier_deletion_will_shadow_draws_a_warning(cql, t):
    def warnings(deleted, using=""):
        deletion = f"DELETE FROM {t} {using} WHERE k = 6 {deleted}"
        return warnings_of(cql, batch(deletion, f"INSERT INTO {t} (k, c) VALUES (6, 1)"))

    for deleted in ("", "AND c = 1", "AND c > 0"):
        assert "the deletion wins" in warnings(deleted)[0]
    assert warnings("AND c > 1") == warnings("", "USING TIMESTAMP 1") == []


@pytest.mark.manto_only
def test_a_timestamp_in_a_conditional_batch_draws_a_warning(cql, t):
    insert = f"INSERT INTO {t} (k, c) VALUES "
    text = batch(insert + "(7, 0) IF NOT EXISTS", insert + "(7, 1) USING TIMESTAMP 1")
    assert warnings_of(cql, text) == ["USING TIMESTAMP has no effect in a batch with conditions"]
