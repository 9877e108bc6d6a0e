"""The kernels that grow trees on binned rows."""
