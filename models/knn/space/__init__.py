"""What distance means for a table: its scaling, its feature weights and the metric."""
