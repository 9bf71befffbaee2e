"""Whole networks as protobuf models."""

from differential.networks import cases

__all__ = ["cases"]
