"""Today's models, with what PaddlePaddle computes for them. See docs/performance/zoo.md."""
