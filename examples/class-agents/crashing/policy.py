"""Has no plan for a sector with four aircraft in conflict."""

from agents import N_FLIGHTS, Sidestep
from envs.flight_4d import FEATURE_NAMES, N_FEATS

MOODS = ["calm", "calm", "wary", "busy"]


class Policy(Sidestep):
    def predict(self, obs, deterministic=True):
        severities = obs[FEATURE_NAMES.index("severity") : N_FLIGHTS * N_FEATS : N_FEATS]
        self.mood = MOODS[(severities > -1).sum()]
        return super().predict(obs)
