"""HTTP: the gate that every request passes, the routers, and their schemas."""
