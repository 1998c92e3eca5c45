"""Demonstrations: the type, a reader for each format, and recording."""
