"""The Tellwhy service."""
