"""The service's processes: starting them, compiling kernels, logs and metrics."""
