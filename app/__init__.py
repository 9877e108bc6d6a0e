"""The Tellwhy service."""

VERSION = "0.1.0"
