"""The Tellwhy service."""

VERSION = "0.2.0"
