"""From training rows to a fitted model: derived columns, bags, early stopping and the blend."""
