def swing(observation):
    """Push a mountain car the way that it is rolling, which takes it up both slopes."""
    return [1.0 if observation[1] >= 0 else -1.0]
