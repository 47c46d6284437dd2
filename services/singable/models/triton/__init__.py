"""The client of a Triton Inference Server."""
