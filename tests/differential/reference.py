"""Cassandra's answers, asked for once and then kept on disk under a digest of the questions."""

import hashlib
import pickle
import zlib
from contextlib import closing
from operator import attrgetter

from .player import Player, create_schema
from .protocol import Connection

# A busy machine causes these, so they say nothing about the statement.
ACCIDENTS = {"WriteTimeout", "ReadTimeout", "Overloaded", "CasWriteUnknown", "Unprepared"}


def _digest(workload, history):
    fields = attrgetter("text", "values", "is_prepared", "page_size", "timestamp", "now")
    statements = [fields(part) for whole in history.statements for part in (whole, *whole.parts)]
    questions = repr((workload.create_types, history.create, statements))
    return hashlib.sha256(questions.encode()).hexdigest()[:16]


class Reference:
    def __init__(self, address, cache):
        self.address, self.cache = address, cache
        self.keyspaces = set()
        cache.mkdir(parents=True, exist_ok=True)

    def close(self):
        """Dropping a table flushes all the others and so slows them: it waits for the end."""
        for keyspace in self.keyspaces:
            with closing(Connection(self.address)) as connection:
                connection.run(f"DROP KEYSPACE IF EXISTS {keyspace}")

    def _record(self, workload, histories):
        player = Player(histories)
        with closing(Connection(self.address)) as connection:
            self.keyspaces.add(workload.keyspace)
            create_schema(connection, workload, histories, 1)
            player.play(connection, max(len(history.statements) for history in histories))
        return player.answers

    def answers(self, workload):
        """A list for each history."""
        paths = {
            each.number: self.cache / f"{workload.seed}-{each.number}-{_digest(workload, each)}"
            for each in workload.histories
        }
        if missing := [each for each in workload.histories if not paths[each.number].exists()]:
            for history, answers in zip(missing, self._record(workload, missing), strict=True):
                if not any(each.outcome in ACCIDENTS for each in answers):
                    partial = paths[history.number].with_suffix(".partial")
                    partial.write_bytes(zlib.compress(pickle.dumps(answers), 1))
                    partial.rename(paths[history.number])
        if not all(path.exists() for path in paths.values()):
            raise TimeoutError("Cassandra was too busy to answer")
        return [pickle.loads(zlib.decompress(path.read_bytes())) for path in paths.values()]
