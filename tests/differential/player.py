"""Sending histories to a server and collecting its answers.

A conversation is a generator that yields requests, is sent their responses and returns an Answer.
Each round trip carries a request of every conversation under way: for each table, one write or a
run of reads.
"""

from . import protocol
from .answers import OUTCOMES, ROWS, Answer, error_answer, split_page
from .deliberate import WITHHELD, is_withheld
from .protocol import BATCH, ERROR, EXECUTE, INTEGER, PREPARE, QUERY, SHORT

ONE_PAGE = 5000
MOST_PAGES = 2000
ATTEMPTS = 5


def _prepare(text, prepared):
    """Gives the statement's id, its result's id and its metadata; or an Answer if it is refused."""
    if text not in prepared:
        opcode, body = yield PREPARE, protocol.long_string(text) + INTEGER.pack(0)
        if opcode == ERROR:
            return error_answer(body)
        middle = 6 + SHORT.unpack_from(body, 4)[0]
        end = middle + 2 + SHORT.unpack_from(body, middle)[0]
        prepared[text] = body[4:middle], body[middle:end], body[end:]
    return prepared[text]


def _opening(statement, prepared):
    """Gives the opcode, the body up to the parameters and the prepared metadata; or an Answer."""
    if statement.batch_kind is not None:
        body = bytes([statement.batch_kind]) + SHORT.pack(len(statement.parts))
        for part in statement.parts:
            if part.is_prepared:
                handle = yield from _prepare(part.text, prepared)
                if isinstance(handle, Answer):
                    return handle
                body += b"\1" + handle[0]
            else:
                body += b"\0" + protocol.long_string(part.text)
            body += protocol.values_field(part.values)
        return BATCH, body, b""
    if not statement.is_prepared:
        return QUERY, protocol.long_string(statement.text), b""
    handle = yield from _prepare(statement.text, prepared)
    return handle if isinstance(handle, Answer) else (EXECUTE, handle[0] + handle[1], handle[2])


def _pages(statement, page_size, prepared, metadata):
    opening = yield from _opening(statement, prepared)
    if isinstance(opening, Answer):
        return opening
    request, start, signature = opening
    state, pages, total = None, [], 0
    while len(pages) < MOST_PAGES:
        opcode, body = yield request, start + protocol.parameters(statement, page_size, state)
        if opcode == ERROR:
            return error_answer(body, signature)
        if (kind := INTEGER.unpack_from(body)[0]) != ROWS:
            return Answer(OUTCOMES[kind], prepared=signature)
        latest, state, count, rows = split_page(body, metadata)
        if pages and latest != metadata:
            return Answer("metadata changed between pages")
        if count > page_size > 0:
            return Answer("page too long")
        metadata, total = latest, total + count
        pages.append(rows)
        if state is None:
            return Answer("rows", metadata, total, b"".join(pages), signature)
    return Answer("endless pages")


def _converse(statement, page_size, prepared, metadata):
    for _ in range(ATTEMPTS):
        answer = yield from _pages(statement, page_size, prepared, metadata)
        if answer.outcome != "Unprepared":
            break
        for part in statement.parts or [statement]:
            prepared.pop(part.text, None)
    if statement.verb == "ALTER":
        prepared.clear()
    return answer


class Player:
    """Without `expected` answers it records the reference's, and asks for each result in one page.

    That is cheaper, and shows that Manto's pages join up to the whole. ORDER BY keeps its page
    size, on which it depends whether the statement is valid.
    """

    def __init__(self, histories, expected=None):
        self.histories, self.expected = histories, expected
        self.answers = [[] for _ in histories]
        self.prepared = [{} for _ in histories]
        self.under_way = []

    def _page_size(self, statement):
        if self.expected or "ORDER BY" in statement.text:
            return statement.page_size
        return statement.page_size and ONE_PAGE

    def _begin(self, lane, until):
        """The conversations that can start now that the lane is idle."""
        statements, answers = self.histories[lane].statements, self.answers[lane]
        begun = []
        for index in range(len(answers), min(until, len(statements))):
            statement = statements[index]
            if begun and not statement.is_read:
                break
            hint = b""
            if self.expected:
                theirs = self.expected[lane][index]
                hint = theirs.metadata
                if is_withheld(self.histories[lane], statement, theirs):
                    answers.append(WITHHELD)
                    continue
            talk = _converse(statement, self._page_size(statement), self.prepared[lane], hint)
            answers.append(None)
            begun.append((lane, index, talk, next(talk)))
            if not statement.is_read:
                break
        return begun

    def play(self, connection, until):
        """Bring each history up to statement `until`."""
        lanes = range(len(self.histories))
        while True:
            busy = {lane for lane, *_ in self.under_way}
            for lane in lanes:
                if lane not in busy:
                    self.under_way += self._begin(lane, until)
            if not self.under_way:
                return
            responses = connection.exchange([request for *_, request in self.under_way])
            talks, self.under_way = self.under_way, []
            for (lane, index, talk, _), response in zip(talks, responses, strict=True):
                try:
                    self.under_way.append((lane, index, talk, talk.send(response)))
                except StopIteration as end:
                    self.answers[lane][index] = end.value


def create_schema(connection, workload, histories, replicas):
    replication = f"{{'class': 'SimpleStrategy', 'replication_factor': {replicas}}}"
    connection.run(f"DROP KEYSPACE IF EXISTS {workload.keyspace}")
    connection.run(f"CREATE KEYSPACE {workload.keyspace} WITH replication = {replication}")
    for text in workload.create_types + [history.create for history in histories]:
        connection.run(text)
