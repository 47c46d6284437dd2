"""How well the annotators explain lines."""
