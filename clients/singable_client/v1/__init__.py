"""The stubs of `singable.v1`, written by clients/generate.py."""
