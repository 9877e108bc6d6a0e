"""Drift: a profile of the training rows, counts of new rows in its bins, and their comparison."""
