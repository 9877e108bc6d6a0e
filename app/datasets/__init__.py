"""Bytes to a typed, stored table. Import the module that you need: most of them load Polars."""
