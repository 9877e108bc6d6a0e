"""One reader per format. Each gives cells as text, and leaves their types to the survey."""
