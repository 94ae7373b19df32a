"""What filters and sorts mean, on plain values, and random ones to try."""

from decimal import Decimal
from functools import cmp_to_key

MISSING = object()
DATES = [{"$date": -5}, {"$date": 0}, {"$date": 1700000000000}]
NUMBERS = [-1, 0, 1, Decimal("1.0"), Decimal("1.5"), 2, 10, Decimal("1E+30")]
STRINGS = ["", "a", "a\0", "a\1b", "ab", "b", "é", "\uffee", "\U0001f600"]
SCALARS = [None, True, False, *DATES, *NUMBERS, *STRINGS]
PATHS = ["a", "b", "c", "a.x", "a.0", "b.x.y", "d&.e", "n", "rare", "_id"]
RANGES = {"$gt": (1,), "$gte": (0, 1), "$lt": (-1,), "$lte": (-1, 0)}


def rank(value):
    """A key that orders scalars; () for anything else."""
    if value is None:
        return (1,)
    if isinstance(value, bool):
        return (4, value)
    if isinstance(value, int | Decimal):
        return (2, value)
    if isinstance(value, str):
        return (3, value.encode("utf-16-be"))
    return (5, value["$date"]) if isinstance(value, dict) and "$date" in value else ()


def identity(value):
    if rank(value) or value is MISSING:
        return rank(value)
    if isinstance(value, list):
        return ("array", [identity(item) for item in value])
    return ("object", [(key, identity(item)) for key, item in value.items()])


def compare(a, b):
    return (a > b) - (a < b)


def at(value, path):
    for name in path.replace("&.", "\r").split("."):
        if isinstance(value, list) and name.isdigit() and int(name) < len(value):
            value = value[int(name)]
        elif isinstance(value, dict):
            value = value.get(name.replace("\r", "."), MISSING)
        else:
            return MISSING
    return value


def has(value, wanted):
    candidates = [value, *value] if isinstance(value, list) else [value]
    return identity(wanted) in map(identity, candidates)


def equals(value, wanted):
    return has(value, wanted) if rank(wanted) else identity(value) == identity(wanted)


def holds(value, operator, operand):
    if operator in RANGES:
        is_alike = rank(value)[:1] == rank(operand)[:1]
        return is_alike and compare(rank(value), rank(operand)) in RANGES[operator]
    return {
        "$eq": lambda: equals(value, operand),
        "$ne": lambda: not equals(value, operand),
        "$in": lambda: any(has(value, item) for item in operand),
        "$nin": lambda: not any(has(value, item) for item in operand),
        "$all": lambda: all(has(value, item) for item in operand),
        "$exists": lambda: (value is not MISSING) == operand,
        "$size": lambda: isinstance(value, list) and len(value) == operand,
    }[operator]()


def matches(document, condition):
    def passes(key, test):
        if key == "$not":
            return not matches(document, test)
        if key in ("$and", "$or"):
            return (all if key == "$and" else any)(matches(document, part) for part in test)
        return all(holds(at(document, key), *operation) for operation in test.items())

    return all(passes(key, test) for key, test in condition.items())


def in_order(documents, sort):
    fields = [*sort.items(), ("_id", 1)]

    def order(a, b):
        steps = (way * compare(rank(at(a, path)), rank(at(b, path))) for path, way in fields)
        return next((step for step in steps if step), 0)

    return sorted(documents, key=cmp_to_key(order))


def random_value(rng, depth=0):
    roll = rng.random()
    if roll < 0.7 or depth == 2:
        return rng.choice(SCALARS)
    if roll < 0.85:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return {key: random_value(rng, depth + 1) for key in rng.sample("xy", rng.randrange(3))}


def random_document(rng, identifier):
    document = {"_id": identifier, "n": rng.randrange(1000), "c": rng.randrange(3)}
    document |= {key: random_value(rng) for key in ("a", "b", "d.e") if rng.random() < 0.8}
    return document | ({"rare": rng.random() < 0.5} if rng.random() < 0.05 else {})


def random_test(rng, path):
    values = [random_value(rng) for _ in range(rng.choice([1, 2, 12]))]
    if path == "_id":
        values = [rng.randrange(200) for _ in range(rng.choice([1, 3, 40]))]
    bounds = {"n": range(1000), "_id": range(200)}.get(path, SCALARS[1:])
    choices = [{name: rng.choice(bounds) for name in rng.sample(list(RANGES), rng.choice([1, 2]))}]
    choices += [{name: values[0]} for name in ("$eq", "$ne")]
    choices += [{name: values} for name in ("$in", "$nin")]
    choices += [{"$all": values[:2]}, {"$exists": rng.random() < 0.5}, {"$size": rng.randrange(3)}]
    return rng.choice([choices[0], *choices])


def random_filter(rng, depth=0, paths=PATHS):
    roll = rng.random() if depth < 2 else 1
    if roll < 0.1:
        return {"$not": random_filter(rng, depth + 1, paths)}
    if roll < 0.25:
        return {"$or": [random_filter(rng, depth + 1, PATHS[:-1]) for _ in range(2)]}
    if roll < 0.35:
        return {"$and": [random_filter(rng, depth + 1, paths) for _ in range(2)]}
    return {path: random_test(rng, path) for path in rng.sample(paths, rng.choice([0, 1, 1, 1, 2]))}


def random_sort(rng):
    return {path: rng.choice([1, -1]) for path in rng.sample(PATHS, rng.choice([0, 1, 1, 2, 3]))}


def check_random_finds(rng, collection, documents, rounds):
    for _ in range(rounds):
        condition, sort = random_filter(rng), random_sort(rng)
        expected = in_order([d for d in documents.values() if matches(d, condition)], sort)
        options = {}
        if sort and rng.random() < 0.4:
            options = {"skip": rng.randrange(30), "limit": rng.randrange(1, 50)}
            expected = expected[options["skip"] :][: options["limit"]]
        found = collection.find(filter=condition, sort=sort, options=options)
        found = found if sort else in_order(found, {})
        assert list(map(identity, found)) == list(map(identity, expected)), (
            condition,
            sort,
            options,
        )


def churn(rng, collection, documents, count):
    """Replace and delete some, which leaves stale entries in the index."""
    for identifier in rng.sample(sorted(documents), count):
        if rng.random() < 0.3:
            collection.run("deleteOne", filter={"_id": documents.pop(identifier)["_id"]})
        else:
            documents[identifier] = new = random_document(rng, identifier)
            collection.run("findOneAndReplace", filter={"_id": identifier}, replacement=new)
