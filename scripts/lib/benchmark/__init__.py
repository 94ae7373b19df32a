"""What scripts/benchmark runs: the parts, and the means that they share."""
