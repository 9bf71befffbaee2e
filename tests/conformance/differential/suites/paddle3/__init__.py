"""The suites that run under PaddlePaddle 3."""
