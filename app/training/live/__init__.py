"""A new version and the live one: what it inherits, repeating its recipe, and replacing it."""
