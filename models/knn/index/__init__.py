"""Indexes. Each proposes candidate rows among which are all of a query's true neighbours."""
