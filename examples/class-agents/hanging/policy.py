"""Searches for a legal action, but never moves on from the first that it tries."""


class Policy:
    def predict(self, obs, deterministic=True):
        action = 35
        while obs[action - 36] == 0:
            pass
        return action, None
