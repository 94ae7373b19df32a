"""Running queries and comparing what they give."""

import re

import pytest
from cassandra import InvalidRequest
from cassandra.query import SimpleStatement


def rows(cql, query, values=None, page_size=None):
    """All pages, as tuples. With `values` the query is prepared; without `page_size`, unpaged."""
    statement = SimpleStatement(query) if values is None else cql.prepare(query).bind(values)
    statement.fetch_size = page_size
    return [tuple(row) for row in cql.execute(statement)]


def pages(cql, query, page_size):
    """Each page as a list of tuples."""
    result = cql.execute(SimpleStatement(query, fetch_size=page_size))
    while True:
        yield [tuple(row) for row in result.current_rows]
        if not result.has_more_pages:
            return
        result.fetch_next_page()


def run(cql, *statements):
    for statement in statements:
        cql.execute(statement)


def warnings_of(cql, statement):
    return cql.execute(statement).response_future.warnings or []


def assert_invalid(cql, query, phrase, values=None):
    with pytest.raises(InvalidRequest, match=re.escape(phrase)):
        rows(cql, query, values)


def storage_stages(node, table):
    """Yields with the table as written, flushed and compacted; with --host, only as written."""
    yield "written"
    if node is not None:
        node.flush(*table.split("."))
        yield "flushed"
        node.compact(*table.split("."))
        yield "compacted"


def trace_of(cql, statement):
    return cql.execute(statement, trace=True).get_query_trace()


def assert_in_order(trace, *phrases):
    """Each phrase is in a later step than the one before it. A step reads "source: activity"."""
    steps = [f"{event.source}: {event.description}" for event in trace.events]
    rest = iter(steps)
    for phrase in phrases:
        assert any(phrase in step for step in rest), "\n".join([f"no {phrase!r} in", *steps])
