"""The suite that PaddlePaddle 3.0 makes."""
