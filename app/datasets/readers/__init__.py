"""One reader for each format, chosen in `formats`. Readers give cells as text, without types."""
