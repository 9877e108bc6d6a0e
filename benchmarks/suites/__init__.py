"""Each module is a suite: it has `RACES`, or a `main(only)` that prints its own table, or both."""
