"""What jobs do: checking a request, then training, evaluating or scoring."""
