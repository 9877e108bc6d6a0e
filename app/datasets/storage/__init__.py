"""Stores a dataset's cells and reads them back. Only this package knows how they are packed."""
