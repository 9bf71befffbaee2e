"""Each module has `write(name, corpus, prefix)`, which writes a model and returns its inputs."""
