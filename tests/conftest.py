"""Command-line options for the end-to-end tests."""


def pytest_addoption(parser):
    parser.addoption("--host", help="use the CQL server at this address; start none")
    parser.addoption("--logins", action="store_true", help="--host has logins: test only roles")
    parser.addoption("--shards", type=int, default=2, help="shards of each node (2)")


def needs_manto(item):
    return item.get_closest_marker("manto_only") or {"node", "new_node"} & set(item.fixturenames)


def pytest_collection_modifyitems(config, items):
    def is_left_out(item):
        return needs_manto(item) or ("realm" in item.fixturenames) != config.getoption("logins")

    if config.getoption("host"):
        config.hook.pytest_deselected(items=[item for item in items if is_left_out(item)])
        items[:] = [item for item in items if not is_left_out(item)]
