"""Finds the slang and the idioms in a line, and puts the line in plain words."""

from singable.annotation.glossary.lookup import Glossary, Reading

__all__ = ["Glossary", "Reading"]
