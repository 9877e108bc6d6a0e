"""Tellwhy's only import name. Importing it loads nothing of the service."""
