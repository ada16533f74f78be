"""`flightspec replay`: show one record, and what another action would have led to."""
