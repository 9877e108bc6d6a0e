"""Real processes for tests and benchmarks."""
