"""Search an environment in this process."""

from flightspec.conformance.core.candidates.worker.spaces import cast, describe_space
from flightspec.conformance.core.explorer.outcome import search_for
from flightspec.conformance.core.explorer.player import Target
from flightspec.conformance.core.explorer.search import Settings
from flightspec.conformance.core.explorer.snapshots import Snapshots
from flightspec.conformance.core.spaces import ActionSpace


def action_space_of(space):
    return ActionSpace(describe_space(space))


def search_in_process(env, budget, seed="0", comparisons=None):
    target = Target(
        lambda seed: env.reset(seed=seed),
        lambda action: env.step(cast(action, env.action_space)),
        action_space_of(env.action_space),
    )
    target.comparisons = comparisons or target.comparisons
    target.snapshots = Snapshots(env)
    return search_for(target, Settings(seed, budget, 5_000, 5_000), lambda steps: None)


def returns_of(env, ways):
    for seed, actions in ways:
        env.reset(seed=seed)
        yield sum(env.step(cast(action, env.action_space))[1] for action in actions)
