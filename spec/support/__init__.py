"""Helpers for files and messages. Every layer uses them, and none is part of a specification."""
