"""Attention as protobuf models."""

from differential.attention import cases

__all__ = ["cases"]
