"""The twins as protobuf models."""

from differential.twins import cases

__all__ = ["cases"]
