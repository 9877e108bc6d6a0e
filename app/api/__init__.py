"""HTTP: the middleware that every request passes, the routers, and their schemas."""
