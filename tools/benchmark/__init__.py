"""The peer benchmark. tools/benchmark/run.sh installs what it needs and runs it."""
