"""Invariants of the `Miner`."""

from math import isfinite


def score_never_falls(info, previous_info):
    """Selling only adds to the score."""
    assert info["score"] >= previous_info["score"]


def moves_one_cell(observation, previous_observation, reach=1):
    return abs(observation["at"] - previous_observation["at"]) <= reach


def paid_at_the_end(reward, env):
    assert isfinite(reward)
    assert not reward or _is_at_the_end(env.unwrapped)


def _is_at_the_end(miner):
    return miner.at == miner.length - 1
