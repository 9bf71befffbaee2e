"""The twins as JSON models."""

from differential.twins import cases

__all__ = ["cases"]
