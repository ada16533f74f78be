"""Everything particular to judging the routing environment."""
