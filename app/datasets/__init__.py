"""Turns a file into a typed, stored table. Start at `ingest`.

`readers` split a file into cells, `inference` finds the columns' types, and `storage` keeps the
cells and reads them back. All three load Polars, so the API process calls them through `in_child`.
"""
