"""Grade agents in the Flight4D competition."""
