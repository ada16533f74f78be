"""Does as the spec says."""

import envs


class Flight4DEnv(envs.Flight4DEnv):
    pass
