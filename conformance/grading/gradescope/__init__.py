"""Build a Gradescope autograder, and run as one."""
