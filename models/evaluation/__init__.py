"""Splits, metrics and the search among candidates, for any algorithm."""
