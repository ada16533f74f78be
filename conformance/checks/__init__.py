"""What every environment shares: scripts, traces, the common rules, and verdicts."""
