"""Moving data to the service and back."""
