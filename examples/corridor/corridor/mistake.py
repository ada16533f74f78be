"""An implementation with a mistake, for the plug-in to find."""

from corridor.env import RIGHT, CorridorEnv


class Bounces(CorridorEnv):
    def move(self, action):
        return self.cell + 1 if action == RIGHT else abs(self.cell - 1)
