"""Grows the full tree by exact greedy splits of presorted columns. `grower` is the way in."""
