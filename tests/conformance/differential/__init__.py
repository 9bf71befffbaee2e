"""Differential tests of Oarlock against PaddlePaddle."""
