"""Audio networks in JSON models."""

from differential.functions.signals import networks as cases

__all__ = ["cases"]
