"""What the console asks of a node. scripts/test-console tests the page itself."""

import json
import re

import pytest
from logins import basic, http_request

from harness import ROOT


@pytest.mark.manto_only
def test_the_files_are_served_as_they_are_under_a_strict_policy(secured):
    for path in (ROOT / "src/http/console/page").iterdir():
        reply = http_request(secured.address, "GET", f"/static/{path.name}", {})
        assert reply.text == path.read_text()
        assert reply.getheader("Content-Type") != "application/json"
        policy = reply.getheader("Content-Security-Policy")
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert set(re.findall(r" ([^\s;]+)", policy.replace("; ", ";"))) == {
            "'none'",
            "'self'",
            "'script'",
        }
    assert http_request(secured.address, "GET", "/static/../files.c", {}).status == 401


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ([1], "must be a JSON object"),
        ({"cql": " -- nothing"}, "no statement"),
        ({"cql": 1}, "cql must be a string"),
        ({"cql": "USE a", "consistency": "MOST"}, "no consistency level"),
        ({"cql": "USE a", "paging_state": "*"}, "not base64"),
        ({"cql": 'CREATE TABLE t ("\udc00" int PRIMARY KEY)'}, "half of a surrogate pair"),
        ({"cql": "INSERT INTO t (k) VALUES ('\ud83d')"}, "half of a surrogate pair"),
    ],
)
def test_a_bad_request_is_told_why(node, body, complaint):
    reply = http_request(node.address, "POST", "/console/query", {}, body)
    assert reply.status == 400 and complaint in reply.text


@pytest.mark.manto_only
def test_a_statement_runs_as_its_caller_and_only_from_our_own_page(realm):
    table = f"{realm.keyspace()}.t"
    realm.root.run(
        f"CREATE TABLE {table} (k int PRIMARY KEY, v text MASKED WITH DEFAULT)",
        f"INSERT INTO {table} (k, v) VALUES (1, 'secret')",
    )
    login = basic(realm.role(f"SELECT ON {table}").name)

    def post(script, **headers):
        return http_request(realm.host, "POST", "/console/query", login | headers, {"cql": script})

    first = json.loads(post(f"SELECT k, v FROM {table}; TRUNCATE {table}").text)
    assert first["rows"] == [["1", "****"]]
    assert "no MODIFY permission" in json.loads(post(first["rest"]).text)["failure"]
    assert post("USE system", Origin="http://pages.example").status == 403
