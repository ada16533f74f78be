"""Everything particular to judging the routing model."""
