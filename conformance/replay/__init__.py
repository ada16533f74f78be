"""Episodes played again, to be looked at, and the other branches of their worlds."""
