"""Rank agents in an environment's competition."""
