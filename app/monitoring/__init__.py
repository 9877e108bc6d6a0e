"""What live models are asked and how they do: counts, kept predictions, outcomes and drift."""
