"""Runs `add`, `identify` and `group` on a Ray cluster. Only `cluster` imports Ray."""
