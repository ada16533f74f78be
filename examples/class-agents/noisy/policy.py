"""The good team's agent, with its debugging left in."""

from agents import Sidestep


class Policy(Sidestep):
    def predict(self, obs, deterministic=True):
        action, state = super().predict(obs)
        print("chose", action)
        return action, state
