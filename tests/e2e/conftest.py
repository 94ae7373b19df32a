"""Fixtures. With --host, tests that need only CQL run against a server that is already up."""

from contextlib import ExitStack

import pytest
from logins import WITH_SUPERUSER, Realm

from harness import Node, connect, unique_name

# scripts/test-console, test-drivers and test-cluster run these.
collect_ignore = ["console", "drivers", "faults"]


@pytest.fixture(scope="session")
def shards(pytestconfig):
    return pytestconfig.getoption("shards")


@pytest.fixture(scope="session")
def shared_node(pytestconfig, tmp_path_factory, shards):
    """The node behind `host`, or None with --host."""
    if pytestconfig.getoption("host"):
        yield None
        return
    node = Node(tmp_path_factory.mktemp("shared"), shards=shards, memory="1G")
    try:
        yield node.start()
    finally:
        node.close()


@pytest.fixture(autouse=True)
def _shared_node_survives(request):
    """Blame a crash on the test that caused it."""
    names = {"shared_node", "secured"} & set(request.fixturenames)
    nodes = [request.getfixturevalue(name) for name in names]
    yield
    for node in filter(None, nodes):
        node.check()


@pytest.fixture(scope="session")
def node(shared_node):
    """The shared node, to flush or compact. Do not stop it: use `new_node` for that."""
    return shared_node


@pytest.fixture
def new_node(tmp_path_factory, shards):
    """new_node(*serve_options, start=True, **node_options) gives a node for this test alone."""
    with ExitStack() as stack:

        def create(*options, start=True, **node_options):
            node = Node(
                tmp_path_factory.mktemp("node"), *options, **({"shards": shards} | node_options)
            )
            stack.callback(node.close)
            return node.start() if start else node

        yield create


@pytest.fixture(scope="session")
def host(pytestconfig, shared_node):
    """The address of the server that the tests share."""
    return pytestconfig.getoption("host") or shared_node.address


@pytest.fixture(scope="session")
def cql(host):
    """A shared session. It keeps no schema metadata, which makes DDL quick."""
    session = connect(host, schema_metadata_enabled=False)
    yield session
    session.cluster.shutdown()


@pytest.fixture
def new_session(host):
    """new_session(**cluster_options) gives a session for this test alone."""
    with ExitStack() as stack:

        def create(**options):
            session = connect(host, **options)
            stack.callback(session.cluster.shutdown)
            return session

        yield create


@pytest.fixture(scope="module")
def keyspace(cql):
    """The name of a keyspace that the tests of one file share."""
    name = unique_name("ks")
    cql.execute(
        f"CREATE KEYSPACE {name} WITH replication = "
        "{'class': 'SimpleStrategy', 'replication_factor': 1}"
    )
    yield name
    cql.execute(f"DROP KEYSPACE {name}")


@pytest.fixture(scope="module")
def table(cql, keyspace):
    """table("k int PRIMARY KEY, v int", "WITH ...") creates one and gives its qualified name."""

    def create(columns, options=""):
        name = f"{keyspace}.{unique_name('t')}"
        cql.execute(f"CREATE TABLE {name} ({columns}) {options}")
        return name

    return create


@pytest.fixture(scope="session")
def secured(pytestconfig, tmp_path_factory, shards):
    """A shared node that requires logins, or None with --host."""
    if pytestconfig.getoption("host"):
        yield None
        return
    directory = tmp_path_factory.mktemp("secured")
    node = Node(directory, "--auth", shards=shards, environment=WITH_SUPERUSER)
    try:
        yield node.start()
    finally:
        node.close()


@pytest.fixture(scope="module")
def realm(pytestconfig, secured):
    """Roles on that node, or on a --host that takes Cassandra's default login."""
    host = pytestconfig.getoption("host")
    with Realm(host, "cassandra") if host else Realm(secured.address) as opened:
        yield opened
