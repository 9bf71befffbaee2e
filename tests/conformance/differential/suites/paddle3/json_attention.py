"""Attention as JSON models."""

from differential.attention import cases

__all__ = ["cases"]
