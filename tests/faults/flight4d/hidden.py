"""The engine and its faults with their insides hidden, to be judged on their outputs alone.

As a candidate, `tests.faults.flight4d.hidden:NoFloor` is `hidden(NoFloor)`, and
`tests.faults.flight4d.hidden:NoFloorWithScenario` is `hidden(NoFloor, scenario=True)`.
The correct engine is named `Flight4D`.
"""

import pkgutil

import gymnasium

from tests.faults.flight4d.bank import PACKAGE, faults

WITH_SCENARIO = "WithScenario"


class Outputs:
    """Shows the two spaces, `reset`, `step` and `action_masks` of the environment inside it."""

    def __init__(self, **arguments):
        self._env = self._fault(**arguments)
        self.action_space = self._env.action_space
        self.observation_space = self._env.observation_space

    def reset(self, *, seed=None, options=None):
        if isinstance(self, gymnasium.Env):
            super().reset(seed=seed)  # Gymnasium's checker looks at the outer generator
        if options is None:
            return self._env.reset(seed=seed)
        return self._env.reset(seed=seed, options=options if self._scenario else {})

    def step(self, action):
        return self._env.step(action)

    def action_masks(self):
        return self._env.action_masks()

    def __reduce__(self):
        return _blank, (self._fault, self._scenario), vars(self)


def _blank(fault, scenario):
    return object.__new__(hidden(fault, scenario=scenario))


def hidden(fault, *, scenario=False):
    """A class that behaves as the class `fault` does, and shows only its outputs.

    With `scenario` it takes `reset(options={"scenario": ...})`. Without, it ignores the options,
    as the original does.
    """
    bases = (Outputs, gymnasium.Env) if issubclass(fault, gymnasium.Env) else (Outputs,)
    name = fault.__name__ + WITH_SCENARIO * scenario
    return type(name, bases, {"_fault": fault, "_scenario": scenario})


def hidden_name(candidate, *, scenario=False):
    """The name of a candidate's hidden form, from its name in `faults()`."""
    return f"{__name__}:{candidate.partition(':')[2]}{WITH_SCENARIO * scenario}"


def __getattr__(name):
    for candidate in (f"{PACKAGE}.engine:Flight4D", *faults()):
        if candidate.partition(":")[2] == name.removesuffix(WITH_SCENARIO):
            return hidden(pkgutil.resolve_name(candidate), scenario=name.endswith(WITH_SCENARIO))
    raise AttributeError(f"The bank has no fault named {name}.")
