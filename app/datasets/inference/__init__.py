"""Type inference: the rules that parse a cell, and each column's type, profile and warnings."""
