"""Optimised networks as JSON models."""

from differential.optimized import cases

__all__ = ["cases"]
