"""The differential tester, with a Manto node that is left in peace in Cassandra's place."""

from contextlib import closing
from dataclasses import replace

import pytest

from differential.answers import Answer
from differential.datatypes import sized
from differential.indexed import FIRST_INDEXED_SEED, IndexedWorkload
from differential.reference import Reference
from differential.report import Report
from differential.subject import actual_answers
from differential.workload import SCHEMA_HISTORY, Workload


@pytest.fixture(scope="module")
def workload():
    return Workload(1, [*range(6), SCHEMA_HISTORY], 250)


@pytest.fixture(scope="module")
def expected(node, workload, tmp_path_factory):
    with closing(Reference(node.address, tmp_path_factory.mktemp("answers"))) as reference:
        return reference.answers(workload)


def report_on(workload, expected, actual):
    report = Report(1)
    for sides in zip(workload.histories, expected, actual, strict=True):
        report.add(workload.seed, *sides)
    return report


def test_pages_flushes_and_restarts_change_no_answer(workload, expected):
    report = report_on(workload, expected, actual_answers(workload, expected, 1))
    total = sum(len(history.statements) for history in workload.histories)
    assert report.counts["agreed"] == total > 1500, dict(report.differences)
    assert report.counts["paged"] > 100


def with_another_last_value(answer):
    *values, last = (value for row in answer.table() for value in row)
    return answer._replace(rows=b"".join(map(sized, [*values, (last or b"") + b"0"])))


@pytest.mark.parametrize(
    "spoil",
    [
        with_another_last_value,
        lambda answer: Answer("Invalid", message="no"),
        lambda answer: Answer("ServerError", message="no"),
        lambda answer: answer._replace(rows=b"", row_count=0),
        lambda answer: answer._replace(rows=answer.rows * 2, row_count=answer.row_count * 2),
        lambda answer: answer._replace(metadata=answer.metadata[:10] + b"X" + answer.metadata[11:]),
    ],
)
def test_no_rule_excuses_a_wrong_answer_to_a_read(workload, expected, spoil):
    for history, answers in zip(workload.histories, expected, strict=True):
        for statement, answer in zip(history.statements, answers, strict=True):
            if statement.is_read and answer.row_count:
                report = Report(1)
                report.add(1, replace(history, statements=[statement]), [answer], [spoil(answer)])
                assert report.failures == 1, statement


def test_no_rule_excuses_a_crash_or_taking_what_is_invalid(workload, expected):
    for history, answers in zip(workload.histories, expected, strict=True):
        for statement, answer in zip(history.statements, answers, strict=True):
            for outcome in ("ServerError", "done") if answer.is_error else ():
                report = Report(1)
                report.add(1, replace(history, statements=[statement]), [answer], [Answer(outcome)])
                assert report.failures == 1, statement


def test_indexed_queries_are_held_to_a_scan(node, tmp_path):
    workload = IndexedWorkload(FIRST_INDEXED_SEED, range(2), 400)
    with closing(Reference(node.address, tmp_path)) as reference:
        expected = reference.answers(workload)
    report = report_on(workload, expected, actual_answers(workload, expected, 1))
    assert report.failures == 0, dict(report.differences)
    assert report.counts["indexed and agreed"] == report.counts["scanned"] > 200

    # Where both sides lose the same rows, only the scan shows it.
    emptied = [
        [
            answer._replace(rows=b"", row_count=0) if statement.question else answer
            for statement, answer in zip(history.statements, answers, strict=True)
        ]
        for history, answers in zip(workload.histories, expected, strict=True)
    ]
    assert report_on(workload, emptied, emptied).failures > 100
