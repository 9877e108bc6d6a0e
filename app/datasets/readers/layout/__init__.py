"""Finds the table in a text file or a sheet: its dialect, titles, header and footer."""
