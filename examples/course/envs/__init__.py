"""A Flight4DEnv that needs nothing of flightspec's. The example submissions build on it."""

from envs.flight_4d import Flight4DEnv

__all__ = ["Flight4DEnv"]
