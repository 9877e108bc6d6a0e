"""What is stored, on SQLite or Postgres. A function that takes a session never commits it."""
