"""Audio networks in protobuf models."""

from differential.functions.signals import networks as cases

__all__ = ["cases"]
