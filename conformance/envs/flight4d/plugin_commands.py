"""The command that Flight4D brings: `flightspec calibrate`."""

from typing import Annotated

from flightspec.conformance.cli import options
from flightspec.conformance.cli.options import option


def calibrate(
    *,
    settings: options.Settings,
    worlds: options.Worlds,
    json: options.Json = None,
    policy: Annotated[
        list[str] | None, option("P", f"Also play this: {options.POLICY_HELP}. Repeatable.")
    ] = None,
    timeout: options.Timeout = None,
    sandbox: options.Sandbox = "auto",
    force: options.Force = False,
) -> None:
    """Size the terms of Flight4DEnv's reward against each other, and warn of bad weights."""
    from flightspec.conformance.envs.flight4d import calibration
    from flightspec.conformance.output.conclusion import conclude
    from flightspec.conformance.output.terminal import progress_bar, say
    from flightspec.spec.support.destinations import Kind, protect
    from flightspec.spec.support.files import write_json

    protect((json, Kind.CALIBRATE_REPORT), inputs=[worlds.seeds, *(policy or ())], force=force)
    plugin, config = settings.read("flight4d")
    chosen = worlds.read(plugin)
    with progress_bar("Playing") as progress:
        result = calibration.calibrate(config, chosen, progress, policy or (), timeout, sandbox)
    if json:
        write_json(json, result.to_json())
    say("\n".join(calibration.calibration_lines(result)))
    for caution in result.warnings:
        say(f"\nwarning: {caution.message}", "yellow")
    conclude(result.conclusion)


HEADING = "For a researcher"
COMMANDS = [calibrate]
