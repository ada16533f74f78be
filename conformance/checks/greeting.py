"""First contact: does the candidate load, which arguments does it take, and what does it lack?"""

from flightspec.conformance.candidates import Breakdown
from flightspec.conformance.checks.findings import HELD, require
from flightspec.conformance.checks.script import Make, Reset, Restart
from flightspec.conformance.checks.stage import RunStopped, Stage
from flightspec.conformance.checks.trace import Event, Trace
from flightspec.spec import NAMES, InputError, load


def greet(stage: Stage) -> None:
    """Raises `RunStopped` if there is nothing to play with."""
    loads = stage.ledger.tallies()["api.loads"]
    try:
        stage.connection.start()
    except Breakdown as breakdown:
        message = f"loading {stage.connection.candidate.name} {breakdown.message}"
        nothing = Event(Trace(stage.environment), 0, Restart(), {})
        loads.add(require(False, nothing, message, breakdown.details))
        raise RunStopped from None
    loads.add(HELD)

    _refuse_other_environment(stage)
    if "arguments" in stage.lacks:
        stage.refused.update(stage.environment.spec.parameters)
    else:
        _find_refused_arguments(stage)
    stage.lacks.update(stage.environment.find_lacks(stage))


def _refuse_other_environment(stage: Stage) -> None:
    """Tell the caller if the info dict is plainly another spec's."""
    trace = stage.run([Make("env"), Reset("env", seed=1)])
    if not trace.made:
        raise RunStopped
    keys = trace.episodes[0].frames[0].info.keys() if trace.episodes else set()
    found = {
        name: len(keys & load(name).file("info.schema.json")["properties"].keys()) for name in NAMES
    }
    likeliest = max(found, key=lambda name: found[name])
    if found[likeliest] and not found[stage.environment.spec.name]:
        raise InputError(
            f"{stage.connection.candidate.name} looks like an implementation of {likeliest}, not "
            f"of {stage.environment.spec.name}. Add `--spec {likeliest}`, or under pytest "
            f"`--impl-spec {likeliest}`."
        )


def _find_refused_arguments(stage: Stage) -> None:
    """A missing argument fails one rule. After that, scripts do without it."""
    whole = stage.complete({})
    stage.run([Make("env", {name: whole[name] for name in stage.environment.essential_arguments})])
    if not stage.run([Make("env", whole)]).made:
        for name, value in whole.items():
            if not stage.run([Make("env", {name: value})], judged=False).made:
                stage.refused.add(name)
