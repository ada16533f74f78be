"""Pure-Python engines and policies that behave as the spec says."""
