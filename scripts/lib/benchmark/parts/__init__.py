"""Each part measures one thing, and prints its tables."""
