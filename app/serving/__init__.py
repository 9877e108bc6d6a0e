"""Loaded models, the rows sent to them, and their replies."""
