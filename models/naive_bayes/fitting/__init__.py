"""From training rows to a fitted state. `learning.py` is the entry point."""
