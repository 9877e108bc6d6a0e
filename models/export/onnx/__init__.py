"""Writes a model's formula as an ONNX file."""
