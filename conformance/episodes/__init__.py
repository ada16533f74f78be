"""Playing whole episodes with a policy, and what an environment supplies for that."""
