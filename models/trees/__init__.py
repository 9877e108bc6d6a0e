"""What every tree model shares: nodes as arrays, their storage, and the ways to predict."""
