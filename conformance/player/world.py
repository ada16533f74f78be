"""One world, and the branches played in it. Branches share their steps until they part."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from flightspec.conformance.episodes.engines import ReferenceEngine
from flightspec.conformance.episodes.loop import play_episode
from flightspec.conformance.episodes.recorder import actions_of
from flightspec.conformance.episodes.task import Json, PolicyAdapter, Record, Task
from flightspec.conformance.episodes.viewer import Ending, Moment
from flightspec.conformance.plugins.registry import get_plugin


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
    """ShardResult in case a reader clicks it, and not because it was asked for."""


class World:
    """Everything here is played on the reference."""

    def __init__(self, task: Task, start: Json) -> None:
        self.task, self.start, self.viewer = task, start, get_plugin(task.spec.name).viewer
        self._engine = ReferenceEngine(task)
        self._engine.reset(start)
        self.nodes = [Node(0, self.viewer.opening(self._engine.env))]
        self.branches: list[Branch] = []

    @classmethod
    def of_record(cls, task: Task, record: Record) -> "World":
        """The world of a true record, whose first branch is the recorded one."""
        world, policy = cls(task, record["start"]), record.get("policy")
        world.play(f"As recorded ({policy:.80})" if policy else "As recorded", actions_of(record))
        return world

    def play(
        self,
        name: str,
        actions: Sequence[int],
        then: PolicyAdapter | None = None,
        offered: bool = False,
    ) -> Branch:
        """Add a branch: these actions, and then a policy's until the episode ends."""
        nodes, taken = self.nodes[:1], []

        def follow(step: Json) -> None:
            nodes.append(nodes[-1].children.get(step["action"]) or self._grow(nodes[-1], step))
            taken.append(step["action"])

        result = play_episode(self._engine, self.start, actions, then, follow).result()
        branch = Branch(name, nodes, taken, result, self.viewer.outcome(result), offered)
        self.branches.append(branch)
        return branch

    def offer_choices(self, at_least: int = 0) -> None:
        """Play every choice along the branches so far, and along new ones up to `at_least`."""
        if self.viewer.finisher is None:
            return
        asked, finisher = len(self.branches), self.task.policy(self.viewer.finisher)
        for place, branch in enumerate(self.branches):  # grows as it goes
            if place >= asked and len(self.branches) >= at_least:
                return
            for node in branch.nodes:
                for action in node.moment.choices:
                    if action not in node.offers:
                        self._offer(node, [*branch.actions[: node.step], action], finisher)

    def _offer(self, node: Node, actions: list[int], finisher: PolicyAdapter) -> None:
        taken = self.viewer.name_action(node.moment, actions[-1])
        name = f"Back to step {node.step}: {taken}, then {self.viewer.finisher}"
        node.offers[actions[-1]] = len(self.branches)
        self.play(name, actions, finisher, offered=True)

    def _grow(self, parent: Node, step: Json) -> Node:
        moment = self.viewer.after(self._engine.env, parent.moment, step["action"])
        terms = step["terms"] or {}
        totals = {name: parent.totals.get(name, 0.0) + term for name, term in terms.items()}
        node = Node(len(self.nodes), moment, parent.step + 1, step["reward"], terms, totals)
        parent.children[step["action"]] = node
        self.nodes.append(node)
        return node
