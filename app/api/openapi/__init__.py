"""The OpenAPI specs of the service and of each model."""
