"""Writes a model's formula as one `SELECT`."""
