"""The suites that run under PaddlePaddle 2.6."""
