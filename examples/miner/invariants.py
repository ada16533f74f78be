def score_never_falls(info, previous_info):
    """Selling ore only adds to the score."""
    assert info["score"] >= previous_info["score"]


def paid_only_at_the_far_end(reward, observation, env):
    assert reward == 0 or observation["cell"] == env.unwrapped.length - 1
