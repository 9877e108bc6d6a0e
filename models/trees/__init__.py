"""What every tree model shares: nodes as arrays, their storage, and the walk that predicts."""
