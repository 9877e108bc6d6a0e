"""A model as a formula over one row, and writers that turn it into SQL or ONNX."""
