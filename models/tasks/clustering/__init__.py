"""Sorting rows into groups of similar ones, with no target."""
