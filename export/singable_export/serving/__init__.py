"""A repository for Triton: its configuration for each target, and TensorRT engines."""
