"""Optimised networks as protobuf models."""

from differential.optimized import cases

__all__ = ["cases"]
