"""Flight4D for many lanes at once, compiled with Numba.

`env` and `sb3` are the two front ends, over one `batch`. The compiled code starts at `kernel`.
"""
