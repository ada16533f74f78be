"""Whose work each submission is: course systems' downloads, rosters and adjustments."""
