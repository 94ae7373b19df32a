"""Comparing answers, and summing up by kind what differs."""

import re
from collections import Counter, defaultdict
from itertools import zip_longest

from .case import Case
from .deliberate import excuse

WIDTH = 700


def _gist(message):
    """An error's text without the names and values that change from statement to statement."""
    message = re.sub(r"'[^']*'|\"[^\"]*\"|\S*\d\S*|[(\[{<].*", "_", message, flags=re.DOTALL)
    return " ".join(message.split()[:9])


def _first_unequal(left, right):
    return next((i, a, b) for i, (a, b) in enumerate(zip_longest(left, right)) if a != b)


def _show(value):
    if isinstance(value, list):
        return "[" + ", ".join(map(_show, value)) + "]"
    if not isinstance(value, bytes):
        return str(value)
    text = value.decode(errors="replace")
    return repr(text) if text.isprintable() and "\ufffd" not in text else f"0x{value.hex()}"


def _shape(name):
    return " ".join(re.findall(r"[a-z_]+(?=\()| [-+*/%] |\.\.|\[json", name)[:2])


def _columns_difference(what, expected, actual):
    _, left, right = _first_unequal(expected, actual)
    if left is None or right is None:
        return f"number of {what}", str(expected), str(actual)
    part = ("table", "name", "type")[_first_unequal(left, right)[0]]
    return f"{part} of {what} {_shape(left[1])}", str(left), str(right)


def _rows_difference(expected, actual):
    index, left, right = _first_unequal(expected.table(), actual.table())
    if expected.row_count != actual.row_count:
        sides = ((expected, left), (actual, right))
        return "number of rows", *(f"{a.row_count} rows; row {index}: {_show(r)}" for a, r in sides)
    position, left, right = _first_unequal(left, right)
    _, name, kind = expected.columns()[position]
    where = f"row {index}, {name}: "
    label = f"value of {_shape(name)} {kind.split('<')[0].split('(')[0]}"
    if kind == "text" and left and right:
        start = max(0, _first_unequal(left, right)[0] - 60)
        left, right = (repr(side[start:].decode(errors="replace")) for side in (left, right))
    return label, where + _show(left), where + _show(right)


def difference(expected, actual, rows_count=True):
    """Its kind, what Cassandra said and what Manto said; or None."""
    if expected.outcome != actual.outcome:
        gist = _gist(expected.message or actual.message)
        sides = (f"{answer.outcome} {answer.message}" for answer in (expected, actual))
        return f"{expected.outcome}, not {actual.outcome}: {gist}", *sides
    if expected.prepared and actual.prepared and expected.prepared != actual.prepared:
        names = ("variables", "key variables", "prepared columns")
        for name, left, right in zip(names, expected.signature(), actual.signature(), strict=True):
            if left != right and name == "key variables":
                return name, str(left), str(right)
            if left != right:
                return _columns_difference(name, left, right)
    if expected.metadata != actual.metadata and expected.columns() != actual.columns():
        return _columns_difference("columns", expected.columns(), actual.columns())
    if rows_count and (expected.row_count, expected.rows) != (actual.row_count, actual.rows):
        return _rows_difference(expected, actual)
    return None


def describe(statement):
    if statement.batch_kind is not None:
        return f"{statement.text} batch of " + " | ".join(map(describe, statement.parts))
    text = ("prepared " if statement.is_prepared else "") + repr(statement.text)[1:-1]
    if statement.values:
        text += f" with {_show(list(statement.values))}"
    if statement.page_size:
        text += f" in pages of {statement.page_size}"
    return text.replace("\\'", "'")


class Report:
    def __init__(self, node_count):
        self.node_count = node_count
        self.counts, self.verbs, self.valid, self.excused = (Counter() for _ in range(4))
        self.differences = defaultdict(list)

    def add(self, seed, history, expected, actual):
        """After a write has gone astray the table's rows are no longer compared, or counted."""
        in_step, writes, census = True, [], None
        for index, statement in enumerate(history.statements):
            theirs, ours = expected[index], actual[index]
            self._count(statement, theirs)
            census = ours if statement.is_census else census
            judge, name = "Cassandra:", None
            due = statement.question and statement.question.answer_from(census)
            if found := due and difference(due, ours):
                judge = "A scan:   "
            elif found := theirs != ours and difference(theirs, ours, in_step):
                name = excuse(Case(history, statement, theirs, ours))
            self.counts["scanned"] += bool(due)
            self.counts["indexed and agreed"] += bool(due) and not found
            if name:
                self.excused[name] += 1
            elif found:
                kind, *sides = found
                lines = [f"--seeds {seed} --tables {history.number}, statement {index}"]
                if statement.is_census:
                    kind, lines = "contents of a table", lines + list(map(describe, writes))
                lines += [describe(statement), f"{judge} {sides[0]}", f"Manto:     {sides[1]}"]
                self.differences[kind].append(lines)
            else:
                self.counts["agreed" if in_step else "not compared"] += 1
            if statement.is_census:
                in_step, writes = in_step and not found, []
            elif not statement.is_read:
                writes += [statement] * (not theirs.is_error)
                in_step = in_step and (theirs.is_error == ours.is_error or bool(name))

    def _count(self, statement, answer):
        self.verbs[statement.verb] += 1
        self.valid[statement.verb] += not answer.is_error
        self.counts["prepared"] += statement.is_prepared
        self.counts["bound"] += bool(statement.values) and not statement.is_prepared
        if statement.is_read and answer.row_count:
            self.counts["reads with rows"] += 1
            self.counts["rows"] += answer.row_count
            self.counts["paged"] += answer.row_count > statement.page_size > 0
        elif answer.row_count:
            self.counts["conditions"] += 1
            self.counts["applied"] += answer.rows[4]

    @property
    def failures(self):
        return sum(map(len, self.differences.values())) + self.counts["not compared"]

    def print(self, examples):
        counts, total = self.counts, self.verbs.total()
        print(f"== {self.node_count} node(s)")
        for kind, cases in sorted(self.differences.items(), key=lambda item: -len(item[1])):
            print(f"\n{len(cases)} x {kind}")
            for lines in sorted(cases, key=lambda lines: sum(map(len, lines)))[:examples]:
                print("\n".join(f"    {line[:WIDTH]}" for line in lines))
        print(f"\n{total:,} statements: {counts['agreed']:,} agreed, ", end="")
        print(f"{self.excused.total():,} differed on purpose, ", end="")
        print(f"{self.failures - counts['not compared']:,} differed, ", end="")
        print(f"{counts['not compared']:,} followed a write that differed")
        for name, count in self.excused.most_common():
            print(f"  {count:9,} {name}")
        print(f"{self.valid.total():,} valid, {counts['prepared']:,} prepared, ", end="")
        print(f"{counts['bound']:,} unprepared with bound values")
        for verb, count in self.verbs.most_common():
            print(f"  {count:9,} {verb}, {self.valid[verb] / count:.0%} valid")
        print(f"{counts['reads with rows']:,} reads gave {counts['rows']:,} rows, ", end="")
        print(f"{counts['paged']:,} of them in several pages")
        print(f"{counts['applied']:,} of {counts['conditions']:,} conditional writes applied")
        if counts["scanned"]:
            print(f"{counts['scanned']:,} indexed queries were compared with a scan, ", end="")
            print(f"and {counts['indexed and agreed']:,} also gave Cassandra's answer")
