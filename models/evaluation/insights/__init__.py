"""What a model goes by, found in the same way for every algorithm: its features and its words."""
