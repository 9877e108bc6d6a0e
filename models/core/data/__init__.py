"""Tables, and their encoding as the arrays that algorithms take."""
