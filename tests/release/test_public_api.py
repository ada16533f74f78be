"""The API that we promise, and all that the first release promised, keep working."""

import pkgutil

import pytest

from tests.release.surface import (
    exported_names,
    parameters,
    pinned,
    require,
    require_calls_to_work,
    words,
)

PIN, FIRST_RELEASE = pinned("public-api.txt"), pinned("public-api-0.1.0.txt")


def broken(lines, require):
    found = {}
    for line in lines:
        try:
            require(line)
        except (AssertionError, AttributeError, ImportError, KeyError) as error:
            found[line] = repr(error)
    return found


def test_every_pinned_line_holds():
    assert broken(PIN, require) == {}


def test_every_line_of_the_first_release_holds():
    """Its lines give only the order of arguments. Members that leaked into it keep working."""

    def require_released(line):
        name, _, arguments = line.partition(": ")
        require(name)
        if arguments:
            now = [parameter.name for parameter in parameters(pkgutil.resolve_name(name))]
            assert [a for a in now if a in arguments.split()] == arguments.split()

    assert broken(FIRST_RELEASE, require_released) == {}


def test_every_export_command_and_rule_is_pinned():
    """Add its line to public-api.txt, by hand, with the members that the manual describes."""
    known = {line.partition("(")[0].partition(":")[0] for line in PIN + FIRST_RELEASE}
    assert [name for name in (*exported_names(), *words()) if name not in known] == []


@pytest.mark.parametrize(
    "now",
    [
        lambda a, b=2, *, c=3: 0,
        lambda b=1, a=0, *, c=3: 0,
        lambda a, b, *, c=3: 0,
        lambda a, *, b=1, c=3: 0,
        lambda a, x=0, b=1, *, c=3: 0,
        lambda a, b=1, *, c=3, d: 0,
        lambda a, b=1: 0,
    ],
)
def test_a_change_that_breaks_a_call_is_noticed(now):
    with pytest.raises((AssertionError, KeyError)):
        require_calls_to_work(parameters(lambda a, b=1, *, c=3: 0), parameters(now))
