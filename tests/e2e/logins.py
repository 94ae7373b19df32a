"""Clients of a node that requires logins. A driver session for each role would be too slow."""

import base64
import http.client
import json
from contextlib import ExitStack, closing

import pytest
from cassandra.protocol import ErrorMessage, ProtocolHandler

import wire
from harness import HTTP_PORT, PATIENCE_SECONDS, unique_name

SUPERUSER = "cassandra"
SUPERUSER_PASSWORD = "first-Secret"
WITH_SUPERUSER = {"MANTO_SUPERUSER_PASSWORD": SUPERUSER_PASSWORD}
PASSWORD = "opensesame"
# Of PASSWORD, at bcrypt's lowest cost.
HASH = "$2a$04$abcdefghijklmnopqrstuuFuhxWRTXIsURoluSTZ1N4tYaWGn9oOi"
AUTHENTICATE, AUTH_SUCCESS = 3, 16
BAD_CREDENTIALS, UNAUTHORIZED = 0x0100, 0x2100
SIMPLE = "{'class': 'SimpleStrategy', 'replication_factor': 1}"


class Refusal(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code:#x}: {message}")
        self.code, self.message = code, message


def decode(response):
    message = ProtocolHandler.decode_message(
        4, {}, response.stream, response.flags, response.opcode, response.data, None, None
    )
    if isinstance(message, ErrorMessage):
        raise Refusal(message.code, message.message)
    return message


def refusal(code, action, *arguments):
    """The message with which action(*arguments) fails."""
    with pytest.raises(Refusal) as caught:
        action(*arguments)
    assert caught.value.code == code, caught.value
    return caught.value.message


def token(name, password):
    return wire.sized(f"\0{name}\0{password}")


class Client(wire.Connection):
    """One v4 connection, which has been asked to log in."""

    def __init__(self, host, source=None):
        super().__init__(host, 4, source)
        reply = self.call(wire.STARTUP, wire.string_map({"CQL_VERSION": "3.0.0"}))
        assert reply.body(AUTHENTICATE).string().endswith("auth.PasswordAuthenticator")
        self.name = None

    def log_in(self, name, password=PASSWORD):
        assert decode(self.call(wire.AUTH_RESPONSE, token(name, password))).opcode == AUTH_SUCCESS
        self.name = name
        return self

    def ask(self, text, flags=0, fields=b""):
        return decode(self.query(text, flags, fields))

    def run(self, *statements):
        """The rows of the last, or None if it has none to give."""
        results = [self.ask(text) for text in statements]
        return results[-1].parsed_rows

    def denied(self, text):
        return refusal(UNAUTHORIZED, self.run, text)

    def invalid(self, text):
        return refusal(wire.INVALID, self.run, text)


class Realm(ExitStack):
    """A server, its superuser's connection, and whatever a test has opened."""

    def __init__(self, host, superuser_password=SUPERUSER_PASSWORD):
        super().__init__()
        self.host = host
        self.root = self.connect().log_in(SUPERUSER, superuser_password)

    def connect(self, source=None):
        return self.enter_context(closing(Client(self.host, source)))

    def role(self, *grants, options=""):
        """A new role's connection. A grant is as in "SELECT ON ks.t", or a role's name."""
        name = unique_name("r")
        self.root.run(
            f"CREATE ROLE {name} WITH LOGIN = true AND HASHED PASSWORD = '{HASH}' {options}",
            *(f"GRANT {grant} TO {name}" for grant in grants),
        )
        return self.connect().log_in(name)

    def keyspace(self):
        name = unique_name("ks")
        self.root.run(f"CREATE KEYSPACE {name} WITH replication = {SIMPLE}")
        return name


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def basic(name, password=PASSWORD):
    return {"Authorization": f"Basic {encoded(f'{name}:{password}')}"}


def data_token(name, password=PASSWORD):
    return {"Token": f"Cassandra:{encoded(name)}:{encoded(password)}"}


def http_request(host, method, path, headers, body=None):
    """The response, with its text as .text."""
    with closing(http.client.HTTPConnection(host, HTTP_PORT, timeout=PATIENCE_SECONDS)) as link:
        link.request(method, path, body and json.dumps(body), headers)
        response = link.getresponse()
        response.text = response.read().decode()
        return response


def audit_lines(node, file):
    lines = (node.data / "audit" / file).read_text().splitlines()
    return [json.loads(line) for line in lines]
