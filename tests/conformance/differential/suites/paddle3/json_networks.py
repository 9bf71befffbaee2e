"""Whole networks as JSON models."""

from differential.networks import cases

__all__ = ["cases"]
