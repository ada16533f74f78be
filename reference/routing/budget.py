"""How much work an exact answer may take, and the error for one that would take more."""

from flightspec.spec import InputError

PLANNING_STEPS = 400_000_000
EXPECTATION_STEPS = 10_000_000


class OverBudgetError(InputError):
    """An exact plan or expectation is refused because it would take too much work."""

    def __init__(self, work: str, network: str, budget: int) -> None:
        super().__init__(work, network, budget)
        self.work, self.network, self.budget = work, network, budget

    def __str__(self) -> str:
        return (
            f"{self.work} on {self.network!r} is over its budget of {self.budget:,} steps. "
            "Lower max_attempts, bring ready and the horizon closer, or use a smaller network."
        )
