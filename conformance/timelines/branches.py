"""One world, and the branches played in it. Branches share their steps until they part."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from flightspec.conformance.episodes.engines import ReferenceEngine
from flightspec.conformance.episodes.loop import play_episode
from flightspec.conformance.episodes.recorder import actions_of
from flightspec.conformance.episodes.task import Json, PolicyAdapter, Record, Task
from flightspec.conformance.episodes.viewer import Ending, Moment
from flightspec.conformance.plugins.registry import get_plugin
from flightspec.spec import InputError


@dataclass(eq=False)
class Node:
    """Where one run of actions leads."""

    index: int
    moment: Moment
    step: int = 0
    reward: float = 0.0
    terms: dict[str, float] = field(default_factory=dict)
    totals: dict[str, float] = field(default_factory=dict)
    """Each term, summed over the steps so far."""
    children: dict[int, "Node"] = field(default_factory=dict, repr=False)
    offers: dict[int, int] = field(default_factory=dict)
    """For an action that a reader may click, the index of the branch that it opens."""


@dataclass
class Branch:
    name: str
    nodes: list[Node]
    actions: list[int]
    result: Json
    outcome: Ending
    offered: bool = False
    """Played in case a reader clicks it, and not because it was asked for."""
    chosen: Sequence[int] = ()
    """The steps whose actions its name gives."""
    dispute: str = ""
    """Why the record that it replays was rejected."""

    @property
    def opens_at(self) -> int:
        return next((node.step for node in self.nodes if node.moment.decisive), 0)


class World:
    """One world and its branches, all played on the reference."""

    def __init__(self, task: Task, start: Json) -> None:
        self.task, self.start, self.viewer = task, start, get_plugin(task.spec.name).viewer
        self._engine = ReferenceEngine(task)
        self._engine.reset(start)
        self.nodes = [Node(0, self.viewer.opening(self._engine.env))]
        self.branches: list[Branch] = []

    @classmethod
    def of_record(cls, task: Task, record: Record, dispute: str = "") -> "World":
        """The world of a true record, whose first branch is the recorded one.

        With a `dispute`, the record is the replay of a rejected one, as far as that went.
        """
        world, policy = cls(task, record["start"]), record.get("policy")
        name = "The true episode" if dispute else "As recorded"
        branch = world.play(f"{name} ({policy:.80})" if policy else name, actions_of(record))
        branch.dispute = dispute
        return world

    def play(self, name: str, actions: Sequence[int], then: PolicyAdapter | None = None) -> Branch:
        """Add a branch: these actions, and then a policy's until the episode ends."""
        nodes, taken = self.nodes[:1], []

        def follow(step: Json) -> None:
            nodes.append(nodes[-1].children.get(step["action"]) or self._grow(nodes[-1], step))
            taken.append(step["action"])

        result = play_episode(self._engine, self.start, actions, then, follow).result()
        branch = Branch(name, nodes, taken, result, self.viewer.outcome(result))
        self.branches.append(branch)
        return branch

    def fork(
        self, parent: Branch, step: int, actions: Sequence[int], then: PolicyAdapter | None, by: str
    ) -> Branch:
        """Add a branch: `step` steps of `parent`, then `actions`, and then the policy `then`.

        Its name reads `Back to step 0: F2, then at step 1: F6, then BY`. Where several policies
        play, it gives every step up to the change, since they may share the way there.
        """
        branch = self.play("", [*parent.actions[:step], *actions], then)
        if sum(not other.chosen for other in self.branches if other is not branch) > 1:
            branch.chosen = range(step + 1)
        else:
            branch.chosen = [*(earlier for earlier in parent.chosen if earlier < step), step]
        choices = (
            f"step {n}: {self.viewer.name_action(branch.nodes[n].moment, branch.actions[n])}"
            for n in branch.chosen
        )
        branch.name = f"Back to {', then at '.join(choices)}, then {by}"
        return branch

    def offer_choices(self, at_least: int = 0) -> None:
        """Play every choice along the branches so far, and along new ones up to `at_least`.

        A rejected record's replay stops where it is disputed, so it offers none.
        """
        if (name := self.viewer.finisher) is None or self.branches[0].dispute:
            return
        asked, finisher = len(self.branches), self.task.policy(name)
        with suppress(InputError):  # a finisher that is over its budget costs only the offers
            for place, branch in enumerate(self.branches):  # grows as it goes
                if place >= asked and len(self.branches) >= at_least:
                    return
                for node in branch.nodes:
                    for action in node.moment.choices:
                        if action not in node.offers:
                            self.fork(branch, node.step, [action], finisher, name).offered = True
                            node.offers[action] = len(self.branches) - 1

    def _grow(self, parent: Node, step: Json) -> Node:
        moment = self.viewer.after(self._engine.env, parent.moment, step["action"])
        terms = step["terms"] or {}
        totals = {name: parent.totals.get(name, 0.0) + term for name, term in terms.items()}
        node = Node(len(self.nodes), moment, parent.step + 1, step["reward"], terms, totals)
        parent.children[step["action"]] = node
        self.nodes.append(node)
        return node
