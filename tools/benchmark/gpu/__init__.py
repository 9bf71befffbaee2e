"""The part of the GPU benchmark that travels in its kit. It imports nothing else of the project."""
