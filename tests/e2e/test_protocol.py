"""The native protocol, byte by byte."""

import random
import socket
import struct
from contextlib import ExitStack

import pytest

import wire
from harness import unique_name, wait_for
from wire import integer, short, sized, string

MIB = 1 << 20
every_version = pytest.mark.parametrize("version", [3, 4, 5])
every_format = pytest.mark.parametrize(
    ("version", "compression"),
    [(3, None), (4, None), (4, "lz4"), (4, "snappy"), (5, None), (5, "lz4")],
)


@pytest.fixture
def dial(host):
    with ExitStack() as stack:

        def create(version=4, address=host):
            connection = wire.Connection(address, version)
            stack.callback(connection.close)
            return connection

        yield create


@pytest.fixture(scope="module")
def blobs(table):
    return table("k int PRIMARY KEY, v blob")


def assert_serves(connection):
    assert connection.query("SELECT key FROM system.local").rows()[1] == [[b"local"]]


@every_version
def test_options_before_and_after_startup(dial, version):
    connection = dial(version)
    body = connection.call(wire.OPTIONS, stream=7).body(wire.SUPPORTED)
    supported = {body.string(): body.strings() for _ in range(body.short())}
    assert supported["CQL_VERSION"] == ["3.4.7"]
    assert set(supported["COMPRESSION"]) == {"lz4", "snappy"}
    assert connection.start().call(wire.OPTIONS, stream=32767).opcode == wire.SUPPORTED


@pytest.mark.parametrize("version", [0x41, 0x42, 7])
def test_an_unknown_version_is_refused_in_a_known_one(dial, version):
    response = dial(version).call(wire.OPTIONS, stream=3)
    assert response.version == 5
    assert "Invalid or unsupported protocol version" in response.error(wire.PROTOCOL_ERROR)


@pytest.mark.manto_only
@pytest.mark.parametrize("greeting", [b"\x02\0\1\x05\0\0\0\0", b"GET / HTTP/1.1\r\n\r\n"])
def test_other_protocols_are_turned_away(dial, greeting):
    connection = dial()
    connection.socket.sendall(greeting)
    assert "unsupported protocol version" in connection.receive().error(wire.PROTOCOL_ERROR)
    assert connection.is_closed()


@every_format
def test_values_of_every_size_come_back(dial, blobs, version, compression):
    connection = dial(version).start(compression)
    insert = connection.prepare(f"INSERT INTO {blobs} (k, v) VALUES (0, ?)")
    select = connection.prepare(f"SELECT v FROM {blobs} WHERE k = 0")
    for size in (0, 600, 131000, 131071, 700_000):
        for value in (random.Random(size).randbytes(size), b"x" * size):
            connection.execute(insert, value).body(wire.RESULT)
            assert connection.execute(select).rows()[1] == [[value]]


@pytest.mark.threads
@every_format
def test_pipelined_requests_are_each_answered_once(dial, blobs, version, compression):
    connection = dial(version).start(compression)
    insert = connection.prepare(f"INSERT INTO {blobs} (k, v) VALUES (?, ?)")
    select = connection.prepare(f"SELECT v FROM {blobs} WHERE k = ?")
    streams = range(1, 301)

    def pipeline(body_of):
        envelopes = (connection.envelope(wire.EXECUTE, body_of(n), n) for n in streams)
        connection.socket.sendall(connection.framed(b"".join(envelopes)))
        responses = {r.stream: r for r in (connection.receive() for _ in streams)}
        assert sorted(responses) == list(streams)
        return responses

    pipeline(lambda n: connection.execute_body(insert, integer(n), short(n) * version))
    for n, response in pipeline(lambda n: connection.execute_body(select, integer(n))).items():
        assert response.rows()[1] == [[short(n) * version]]


@pytest.mark.manto_only
def test_a_client_that_has_finished_sending_still_gets_its_answer(dial, blobs):
    connection = dial().start()
    text = f"INSERT INTO {blobs} (k) VALUES (-1)"
    connection.send(wire.QUERY, sized(text) + connection.parameters())
    connection.socket.shutdown(socket.SHUT_WR)
    connection.receive().body(wire.RESULT)
    assert connection.is_closed()


@pytest.mark.parametrize(
    ("version", "opcode", "body", "phrase"),
    [
        (4, wire.QUERY, sized("USE system") + b"\0\1\0", "expecting STARTUP or OPTIONS"),
        (4, wire.STARTUP, short(0), "Missing value CQL_VERSION"),
        (
            4,
            wire.STARTUP,
            wire.string_map({"CQL_VERSION": "3.0.0", "COMPRESSION": "zip"}),
            "Unknown compression algorithm: zip",
        ),
        (
            5,
            wire.STARTUP,
            wire.string_map({"CQL_VERSION": "3.0.0", "COMPRESSION": "snappy"}),
            "Snappy compression is not supported in protocol V5",
        ),
    ],
)
def test_bad_beginnings(dial, version, opcode, body, phrase):
    assert phrase in dial(version).call(opcode, body).error(wire.PROTOCOL_ERROR)


@pytest.mark.manto_only
@pytest.mark.parametrize(
    ("opcode", "flags", "body", "phrase"),
    [
        (wire.QUERY, 0, integer(99) + b"USE", "text (at byte 0 of the 7-byte QUERY body)"),
        (wire.QUERY, 0, sized(b"USE \xff") + b"\0\1\0", "as UTF8 (at byte 8 "),
        (wire.QUERY, 0, sized("USE x") + b"\0\x63\0", "code 99 for a consistency level"),
        (wire.QUERY, 0, sized("USE x") + b"\0\1\1\0\1" + integer(-3), "Invalid length -3"),
        (wire.QUERY, 0, sized("USE x") + b"\0\1\4" + integer(0), "page size cannot be 0"),
        (wire.QUERY, wire.COMPRESSED, b"abc", "STARTUP asked for no compression"),
        (wire.QUERY, wire.CUSTOM_PAYLOAD, short(9), "read the custom payload"),
        (wire.BATCH, 0, b"\7\0\0\0\1\0", "Invalid BATCH message type 7"),
        (wire.BATCH, 0, b"\0\0\1\2\0\0", "Must be 0 or 1 but got 2"),
        (wire.REGISTER, 0, short(1) + string("WEATHER"), "Invalid value 'WEATHER'"),
        (wire.STARTUP, 0, wire.string_map({"CQL_VERSION": "3"}), "already initialized"),
        (wire.AUTH_RESPONSE, 0, integer(0), "Unexpected message AUTH_RESPONSE"),
        (wire.RESULT, 0, b"", "Unknown opcode 8"),
    ],
)
def test_a_malformed_body_is_explained_and_the_connection_goes_on(
    dial, opcode, flags, body, phrase
):
    connection = dial().start()
    assert phrase in connection.call(opcode, body, 9, flags).error(wire.PROTOCOL_ERROR)
    assert_serves(connection)


def test_the_version_cannot_change(dial):
    connection = dial(4).start()
    connection.socket.sendall(wire.header(3, wire.OPTIONS, 0))
    assert "Invalid message version" in connection.receive().error(wire.PROTOCOL_ERROR)


@pytest.mark.manto_only
@pytest.mark.parametrize(("position", "phrase"), [(1, "header's CRC24"), (8, "payload's CRC32")])
def test_a_damaged_frame_ends_only_its_connection(dial, position, phrase):
    bystander, connection = dial(5).start(), dial(5).start()
    frame = bytearray(connection.framed(connection.envelope(wire.OPTIONS)))
    frame[position] ^= 0x10
    connection.socket.sendall(frame)
    message = connection.receive().error(wire.PROTOCOL_ERROR)
    assert phrase in message and "near byte 31 of the connection" in message
    assert connection.is_closed()
    assert_serves(bystander)


@pytest.mark.manto_only
@pytest.mark.parametrize("version", [4, 5])
def test_an_oversized_request_is_refused_before_it_has_arrived(dial, version):
    connection = dial(version).start()
    data = connection.framed(connection.envelope(wire.QUERY, bytes(16 * MIB + 1), stream=5))
    connection.socket.sendall(data[:140_000])
    response = connection.receive()
    assert response.stream == 5
    assert "16777217 exceeds maximum allowed length 16777216" in response.error(wire.INVALID)
    connection.socket.sendall(data[140_000:])
    assert_serves(connection)


@pytest.mark.manto_only
@pytest.mark.parametrize(
    ("compression", "body", "code", "phrase"),
    [
        ("lz4", integer(1 << 30) + b"\0", wire.INVALID, "Request is too big"),
        ("lz4", integer(100) + b"\xff\xff", wire.PROTOCOL_ERROR, "not valid lz4 data"),
        ("snappy", b"\x80\x80\x80\x80\x04", wire.INVALID, "Request is too big"),
        ("snappy", b"\x64\xff\xff", wire.PROTOCOL_ERROR, "not valid snappy data"),
    ],
)
def test_bad_compressed_bodies(dial, compression, body, code, phrase):
    connection = dial().start(compression)
    connection.socket.sendall(wire.header(4, wire.QUERY, len(body), 0, wire.COMPRESSED) + body)
    assert phrase in connection.receive().error(code)
    assert_serves(connection)


def test_a_custom_payload_is_accepted(dial):
    connection = dial().start()
    body = short(1) + string("key") + sized("value")
    body += sized("SELECT key FROM system.local") + connection.parameters()
    assert connection.call(wire.QUERY, body, flags=wire.CUSTOM_PAYLOAD).rows()[1] == [[b"local"]]


@every_version
def test_an_unknown_id_comes_back_in_the_error(dial, version):
    ids = string(bytes(range(16))) * (2 if version == 5 else 1)
    body = dial(version).start().execute(ids).body(wire.ERROR)
    assert body.integer() == wire.UNPREPARED
    body.string()
    assert body.short_bytes() == bytes(range(16))


def test_named_values_keyspace_timestamp_and_time(dial, table):
    keyspace, name = table("k int PRIMARY KEY, v int").split(".")
    connection = dial(5).start()
    now = 2_000_000_000

    def at(seconds):
        return string(keyspace) + integer(seconds)

    values = short(2) + string("v") + sized(integer(2)) + string("k") + sized(integer(1))
    place = wire.KEYSPACE | wire.NOW_IN_SECONDS
    connection.query(
        f"INSERT INTO {name} (k, v) VALUES (:k, :v) USING TTL 100",
        wire.VALUES | wire.NAMES | wire.TIMESTAMP | place,
        values + struct.pack(">q", 77) + at(now),
    ).body(wire.RESULT)
    select = f"SELECT v, writetime(v), ttl(v) FROM {name} WHERE k = 1"
    assert connection.query(select, place, at(now + 40)).rows()[1] == [
        [integer(2), struct.pack(">q", 77), integer(60)]
    ]
    assert connection.query(select, place, at(now + 100)).rows()[1] == []


@pytest.mark.parametrize("version", [4, 5])
def test_metadata_is_left_out_on_request(dial, blobs, version):
    connection = dial(version).start()
    select = connection.prepare(f"SELECT v FROM {blobs} WHERE k = -5")
    assert connection.execute(select, flags=wire.SKIP_METADATA).rows()[0] & wire.NO_METADATA
    assert not connection.execute(select).rows()[0] & wire.NO_METADATA


@pytest.mark.parametrize("version", [pytest.param(4, marks=pytest.mark.manto_only), 5])
def test_a_client_with_old_metadata_gets_the_new(dial, cql, table, version):
    name = table("k int PRIMARY KEY, v int")
    connection = dial(version).start()
    select = connection.prepare(f"SELECT * FROM {name}")
    cql.execute(f"ALTER TABLE {name} ADD a int")
    cql.execute(f"INSERT INTO {name} (k, a, v) VALUES (1, 2, 3)")
    dial(version).start().prepare(f"SELECT * FROM {name}")
    flags, rows = connection.execute(select, flags=wire.SKIP_METADATA).rows()
    assert not flags & wire.NO_METADATA
    assert bool(flags & wire.METADATA_CHANGED) == (version == 5)
    assert rows == [[integer(1), integer(2), integer(3)]]


@pytest.mark.threads
def test_schema_events_reach_those_that_registered(dial, cql, keyspace):
    listeners = [dial(version).start() for version in (3, 4, 5, 5)]
    for listener in listeners:
        listener.call(wire.REGISTER, short(1) + string("SCHEMA_CHANGE")).body(wire.READY)
    other = dial().start()
    other.call(wire.REGISTER, short(1) + string("STATUS_CHANGE")).body(wire.READY)
    name = unique_name("t")
    cql.execute(f"CREATE TABLE {keyspace}.{name} (k int PRIMARY KEY)")
    cql.execute(f"DROP TABLE {keyspace}.{name}")
    for listener in listeners:
        changes = []
        while len(changes) < 2:
            event = listener.receive()
            body = event.body(wire.EVENT)
            assert (event.stream, body.string()) == (-1, "SCHEMA_CHANGE")
            change, target = body.string(), body.string()
            if target == "TABLE" and (body.string(), body.string()) == (keyspace, name):
                changes.append(change)
        assert changes == ["CREATED", "DROPPED"]
    assert_serves(other)


@pytest.mark.manto_only
def test_a_client_that_does_not_read_holds_up_only_itself(dial, blobs):
    stalled = dial().start()
    value = random.Random(1).randbytes(MIB)
    insert = stalled.prepare(f"INSERT INTO {blobs} (k, v) VALUES (-2, ?)")
    stalled.execute(insert, value).body(wire.RESULT)
    select = stalled.execute_body(stalled.prepare(f"SELECT v FROM {blobs} WHERE k = -2"))
    streams = range(100)
    stalled.socket.sendall(b"".join(stalled.envelope(wire.EXECUTE, select, n) for n in streams))
    for _ in range(4):
        assert dial().start().call(wire.EXECUTE, select).rows()[1] == [[value]]

    responses = [stalled.receive() for _ in streams]
    assert sorted(response.stream for response in responses) == list(streams)
    for response in responses:
        if response.opcode == wire.ERROR:
            assert "has yet to read" in response.error(wire.OVERLOADED)
        else:
            assert response.rows()[1] == [[value]]


@pytest.mark.manto_only
def test_deep_nesting_is_refused_and_the_connection_goes_on(dial):
    connection = dial().start()
    for opening in ("(", "[", "{", "- ", "1 + ", "(int)", "now("):
        response = connection.query(f"SELECT {opening * 50_000}")
        assert "more than 100 levels" in response.error(wire.SYNTAX_ERROR)
    assert_serves(connection)


@pytest.mark.manto_only
def test_intake_stops_when_answers_are_not_read(dial):
    connection = dial().start()
    requests = connection.envelope(wire.OPTIONS) * 10_000
    connection.socket.settimeout(1)
    with pytest.raises(TimeoutError):
        for _ in range(1000):
            connection.socket.sendall(requests)
    assert_serves(dial().start())


def test_limits_can_be_set(dial, new_node):
    node = new_node(
        environment={
            "MANTO_NATIVE_TRANSPORT_MAX_CONCURRENT_CONNECTIONS": "2",
            "MANTO_NATIVE_TRANSPORT_MAX_FRAME_SIZE": "2KiB",
        }
    )

    def admitted():
        connection = dial(address=node.address)
        if connection.call(wire.OPTIONS).opcode == wire.SUPPORTED:
            return connection
        connection.close()
        return None

    first, second = wait_for(admitted, "a connection"), wait_for(admitted, "a connection")
    surplus = dial(address=node.address)
    assert "Too many connections" in surplus.call(wire.OPTIONS).error(wire.OVERLOADED)
    assert surplus.is_closed()
    assert "allowed length 2048" in first.start().query(" " * 2048).error(wire.INVALID)
    second.close()
    assert_serves(wait_for(admitted, "the freed place").start())
