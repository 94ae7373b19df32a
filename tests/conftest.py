"""Command-line options for the end-to-end tests."""


def pytest_addoption(parser):
    parser.addoption("--host", help="use the CQL server at this address; start none")
    parser.addoption("--shards", type=int, default=2, help="shards of each node (2)")


def needs_manto(item):
    return item.get_closest_marker("manto_only") or {"node", "new_node"} & set(item.fixturenames)


def pytest_collection_modifyitems(config, items):
    if config.getoption("host"):
        config.hook.pytest_deselected(items=[item for item in items if needs_manto(item)])
        items[:] = [item for item in items if not needs_manto(item)]
