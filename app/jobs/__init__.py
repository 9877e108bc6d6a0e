"""The durable job queue, and the trainer process that works through it."""
