"""The suite as pytest runs it: one test a rule."""
