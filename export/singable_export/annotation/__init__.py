"""Train the annotators, and build the instruction model's graph."""
