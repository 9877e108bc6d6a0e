"""The Python client of Tellwhy. Importing it loads nothing of the service."""

from tellwhy.client import Client
from tellwhy.errors import Busy, JobFailed, Refused, TellwhyError, TellwhyWarning, Unreachable
from tellwhy.model import Model
from tellwhy.replies import Dataset

__all__ = [
    "Busy",
    "Client",
    "Dataset",
    "JobFailed",
    "Model",
    "Refused",
    "TellwhyError",
    "TellwhyWarning",
    "Unreachable",
]
