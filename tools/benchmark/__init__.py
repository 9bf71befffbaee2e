"""The peer benchmark. tools/benchmark.sh installs what it needs and runs it."""
