"""What is stored, on SQLite or Postgres. Functions that take a session only flush."""
