"""`flightspec handout`: what students get to start their work and to check it."""
