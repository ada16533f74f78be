"""Grade implementations of an environment against a rubric."""
