"""The Data API over plain HTTP, with exact numbers."""

import json
from decimal import Decimal
from http.client import HTTPConnection

from harness import HTTP_PORT, PATIENCE_SECONDS, unique_name


def to_json(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(k)}:{to_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(to_json, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value)


class Endpoint:
    """One path, on one connection that those made from it share."""

    def __init__(self, address, path="/v1", connection=None):
        self.address = address
        self.path = path
        self.connection = connection or HTTPConnection(address, HTTP_PORT, PATIENCE_SECONDS)

    def __truediv__(self, name):
        return Endpoint(self.address, f"{self.path}/{name}", self.connection)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()

    @property
    def name(self):
        return self.path.rpartition("/")[2]

    def post(self, body, **headers):
        """The HTTP status and the envelope."""
        self.connection.request(
            "POST", self.path, body, {"Content-Type": "application/json"} | headers
        )
        response = self.connection.getresponse()
        return response.status, json.loads(response.read(), parse_float=Decimal)

    def send(self, command, **arguments):
        """The envelope, which may have errors."""
        status, reply = self.post(to_json({command: arguments}).encode())
        assert status == 200, reply
        return reply

    def run(self, command, **arguments):
        reply = self.send(command, **arguments)
        assert "errors" not in reply, reply
        return reply

    def refusal(self, command, **arguments):
        """The errorCode."""
        reply = self.send(command, **arguments)
        assert "errors" in reply, reply
        return reply["errors"][0]["errorCode"]

    def new_keyspace(self):
        name = unique_name("ks")
        self.run("createKeyspace", name=name)
        return self / name

    def new_collection(self, **options):
        name = unique_name("c")
        self.run("createCollection", name=name, options=options)
        return self / name

    def insert(self, documents):
        for start in range(0, len(documents), 100):
            self.run("insertMany", documents=documents[start : start + 100])
        return self

    def pages(self, **arguments):
        options = arguments.pop("options", {})
        while True:
            data = self.run("find", **arguments, options=options)["data"]
            yield data["documents"]
            if data["nextPageState"] is None:
                return
            options = options | {"pageState": data["nextPageState"]}

    def find(self, **arguments):
        return [document for page in self.pages(**arguments) for document in page]

    def ids(self, **arguments):
        return [document["_id"] for document in self.find(**arguments)]

    def get(self, identifier, **arguments):
        return self.run("findOne", filter={"_id": identifier}, **arguments)["data"]["document"]

    def count(self, condition=None):
        return self.run("countDocuments", filter=condition)["status"]["count"]
