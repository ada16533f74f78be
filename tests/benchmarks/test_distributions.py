"""What the test of distributions costs, in `diff` and in the check of a port."""

import pytest

from tests.benchmarks.test_checking import children_cpu_seconds, command, report
from tools.distribution_power import CASES

PORT = ("flightspec", "check", "--cmd", "node examples/flight4d-js/adapter.js")


@pytest.mark.parametrize("mistake", CASES)
def test_a_small_mistake_in_a_cheap_environment(benchmark, mistake):
    name, arguments = CASES[mistake]
    words = ["flightspec", "diff", *[f"tests.anyenv.chance:{name}"] * 2, "--in-distribution"]
    words += [f"--set-b={key}={value}" for key, value in arguments.items()]
    assert benchmark.pedantic(command, words) == 1
    report(benchmark, "30 s")


def test_what_it_adds_to_the_check_of_a_port(benchmark):
    """In CPU time: a check of its rules alone, against what the whole check takes beyond that."""

    def cpu_seconds(*options):
        before = children_cpu_seconds()
        assert command(*PORT, *options) == 0
        return children_cpu_seconds() - before

    whole = benchmark.pedantic(cpu_seconds)
    added = cpu_seconds("--rule", "traffic.*") - cpu_seconds("--rule", "api.constructs")
    report(benchmark, "half", f"{added / (whole - added):.2f}, at {added:.1f} s of {whole:.1f} s")
