"""The Python client of a Singable gateway."""
