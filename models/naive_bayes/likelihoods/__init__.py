"""P(value | class) for each kind of feature: how it is estimated, with and without one row."""
