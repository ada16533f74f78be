"""A walker in a corridor, who must reach its far end in time."""
