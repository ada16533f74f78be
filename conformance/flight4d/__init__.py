"""What is particular to judging Flight4DEnv."""
