"""Printing, HTML rendering and output files, which every product shares."""
