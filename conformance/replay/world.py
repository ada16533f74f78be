"""One world, and the branches played in it. Branches share their steps until they part."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from flightspec.conformance.records.engines import ReferenceEngine
from flightspec.conformance.records.recorder import Recorder
from flightspec.conformance.records.task import Json, Policy, Task
from flightspec.conformance.replay.viewer import Moment, Outcome, viewer_for
from flightspec.reference.actions import read_action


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
    outcome: Outcome
    offered: bool = False
    """Played in case a reader clicks it, and not because it was asked for."""


class World:
    """Everything here is played on the reference."""

    def __init__(self, task: Task, start: Json) -> None:
        self.task, self.start, self.viewer = task, start, viewer_for(task.spec)
        self._engine = ReferenceEngine(task)
        self._engine.reset(start)
        self.nodes = [Node(0, self.viewer.opening(self._engine.env))]
        self.branches: list[Branch] = []

    def play(
        self, name: str, actions: Sequence[int], then: Policy | None = None, offered: bool = False
    ) -> Branch:
        """Add a branch: these actions, and then a policy's until the episode ends."""
        recorder = Recorder(self.task, self.start, self._engine.reset(self.start))
        nodes, taken = self.nodes[:1], []
        for action in self._steer(recorder, actions, then):
            step = recorder.add(action, next(self._engine.steps([action])))
            nodes.append(nodes[-1].children.get(action) or self._grow(nodes[-1], step))
            taken.append(action)
        result = recorder.result()
        branch = Branch(name, nodes, taken, result, self.viewer.outcome(result), offered)
        self.branches.append(branch)
        return branch

    def offer_choices(self, at_least: int = 0) -> None:
        """Play every choice along the branches so far, and along new ones up to `at_least`."""
        asked, finisher = len(self.branches), self.task.policy(self.viewer.finisher)
        for place, branch in enumerate(self.branches):  # grows as it goes
            if place >= asked and len(self.branches) >= at_least:
                return
            for node in branch.nodes:
                for action in node.moment.choices:
                    if action not in node.offers:
                        self._offer(node, [*branch.actions[: node.step], action], finisher)

    def _offer(self, node: Node, actions: list[int], finisher: Policy) -> None:
        taken = self.viewer.name_action(node.moment, actions[-1])
        name = f"Back to step {node.step}: {taken}, then {self.viewer.finisher}"
        node.offers[actions[-1]] = len(self.branches)
        self.play(name, actions, finisher, offered=True)

    def _steer(
        self, recorder: Recorder, actions: Sequence[int], then: Policy | None
    ) -> Iterator[int]:
        for action in actions:
            if not recorder.frame.ended:
                yield action
        if then is not None:
            then.begin(self.start.get("seed", 0))
            while not recorder.frame.ended:
                yield read_action(then.act(recorder.frame), self.task.n_actions)

    def _grow(self, parent: Node, step: Json) -> Node:
        moment = self.viewer.after(self._engine.env, parent.moment, step["action"])
        terms = step["terms"]
        totals = {name: parent.totals.get(name, 0.0) + term for name, term in terms.items()}
        node = Node(len(self.nodes), moment, parent.step + 1, step["reward"], terms, totals)
        parent.children[step["action"]] = node
        self.nodes.append(node)
        return node
