"""Durable jobs: what they are asked, their queue, their work, and the trainer that runs them."""
