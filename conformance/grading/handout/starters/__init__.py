"""For each environment: its starter, and a file that says what of it students may have."""
