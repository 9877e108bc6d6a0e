"""A dataset's stored parts, and reading them back."""
