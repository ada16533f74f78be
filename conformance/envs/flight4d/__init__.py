"""What Flight4D supplies to the judge: its probes, checks and plays."""
