"""Stand-ins for PaddlePaddle's and Paddle-Lite's Python APIs, which run models on Oarlock."""

from ._finder import install

__all__ = ["install"]
