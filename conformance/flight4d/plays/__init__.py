"""Flight4D's seeded scripts and directed play."""

from flightspec.conformance.checks.environment import Play
from flightspec.conformance.flight4d.plays import calls, edges, encounters, seeded

PLAYS: tuple[Play, ...] = (
    seeded.default_sector,
    seeded.other_configurations,
    seeded.extreme_configurations,
    seeded.large_counts,
    seeded.rare_scenarios,
    encounters.survey_and_steer,
    edges.level_rails,
    edges.around_the_exit,
    edges.coinciding_endings,
    edges.masked_against_idle,
    calls.change_range,
    calls.seed_the_constructor,
    calls.read_the_surface,
    calls.use_the_simulator,
    seeded.pinned_cases,
    seeded.pinned_worlds,
)
