"""Broken Flight4D implementations: edits of the reference, under the rule that must lead."""

from typing import NamedTuple


class Fault(NamedTuple):
    rule: str
    edits: list[tuple[str, str, str]]


FAULTS = {}


def fault(rule, name, *edits):
    """Each edit is three arguments: the file, its text, and the wrong text."""
    assert name not in FAULTS
    FAULTS[name] = Fault(rule, list(zip(edits[::3], edits[1::3], edits[2::3], strict=True)))


def method(text):
    """An edit that adds or replaces methods of the environment."""
    last = '"exit_miss": total_miss / self.n_flights,\n        }\n'
    return "env", last, last + "".join(f"    {line}\n" for line in text.splitlines())


def before(name, anchor, line):
    """An edit that puts a line in front of another, at the same indentation."""
    return name, anchor, anchor[: len(anchor) - len(anchor.lstrip())] + f"{line}\n{anchor}"


def formula(old, new):
    return "formulas.toml", f'expression = "{old}"', f'expression = "{new}"'


def constant(name, old, new):
    return "constants.toml", f"\n{name} = {{ value = {old},", f"\n{name} = {{ value = {new},"


SEEDING = "super().reset(seed=seed)"
STEPPING = "        advance(sector, self.hold_steps)"
RESETTING = "        self._ended = False\n        deviations"
RETURNING = "        return seen, -sum(self.costs), terminated"
STEP_RESULT = "seen, -sum(self.costs), terminated, truncated, self._info(deviations)"
OBSERVATION = "observation.assemble(features, self._shown_mask)"
MASK = "legal_actions(self.sector, self.hold_steps)"
SPACES = "        self.n_actions = count_actions(self.n_flights)"
FULL_HOLD = formula("hold_steps", "hold_steps + 1")
COUNTING = "    sector.congestion_total += len(congested)"
CONGESTED = "pairs_within(sector.sim.flights, D_SEP, ALT_MIN_SEP)"
MID_AIR = "pairs_within(sector.sim.flights, COLLISION_RADIUS, DALT)"
BOTH_INSIDE = "if not (sector.strips[p[0]].exited or sector.strips[p[1]].exited)"

# fmt: off

# The interface, and the traps that environments commonly fall into

fault("api.loads", "missing import", "env", "import gymnasium\n", "import gymnasium, gymnasion\n")
fault("api.responsive", "exits on a mid-air",
      *before("env", RETURNING, "terminated and __import__('os')._exit(3)"))
fault("api.constructs", "constructor raises", *before("env", SPACES, "raise RuntimeError('no')"))
fault("api.no-exceptions", "masked action raises",
      "env", "self.sector.n_invalids += 1", "raise ValueError('illegal')")
fault("api.action-space", "one action too many",
      "env", "Discrete(self.n_actions)", "Discrete(self.n_actions + 1)")
fault("api.reset-returns", "reset without info",
      "env", "deviations), self._info(deviations)\n\n    def step", "deviations)\n\n    def step")
fault("api.step-returns", "four-value step",
      "env", STEP_RESULT, "seen, -sum(self.costs), self._ended, self._info(deviations)")
fault("api.fresh-buffers", "reused observation", "env", OBSERVATION, f"self._reuse({OBSERVATION})",
      *method("def _reuse(self, new):\n    old = vars(self).setdefault('_old', new)\n"
              "    old[:] = new\n    return old"))
fault("api.fresh-buffers", "reused mask", "env", MASK, f"self._reuse({MASK})",
      *method("def _reuse(self, new):\n    old = vars(self).setdefault('_old', new)\n"
              "    old[:] = new\n    return old"))
fault("api.fresh-buffers", "reused info array", "env", "np.array(late)", "self._reuse(late)",
      *method("def _reuse(self, new):\n    old = vars(self).setdefault('_old', np.array(new))\n"
              "    old[:] = new\n    return old"))
fault("api.fresh-buffers", "reused info dict",
      *method("_fresh = _info\ndef _info(self, d):\n    old = vars(self).setdefault('_old', {})\n"
              "    old.update(self._fresh(d))\n    return old"))
fault("api.global-generators", "global generator",
      "env", SEEDING, f"{SEEDING}; seed is None or np.random.seed(seed % 2**32)",
      "scenario", "rng.integers(0, SCENARIO_SEEDS)", "np.random.randint(SCENARIO_SEEDS)")
fault("api.deterministic", "unseeded scenario",
      "scenario", "default_rng(rng.integers(0, SCENARIO_SEEDS))", "default_rng()")
fault("api.seed-zero", "seed 0 as no seed", "env", SEEDING, "super().reset(seed=seed or None)")
fault("api.unseeded-resets", "unseeded reset leaves the stream",
      "env", SEEDING, "self.np_random = np.random.default_rng(seed)")
fault("api.resets-differ", "reseeds on every reset",
      "env", SEEDING, "self._seed = getattr(self, '_seed', None) if seed is None else seed; "
                      "super().reset(seed=self._seed)")
fault("api.reset-forgets", "invalids survive a reset",
      "env", "self._sector = Sector(sim)", "old, self._sector = self._sector, Sector(sim); "
      "self._sector.n_invalids = old.n_invalids if old else 0")
fault("api.isolated", "generator shared by the class",
      "env", "draw_scenario(self.np_random,", "draw_scenario(Flight4DEnv.rng,",
      "env", SEEDING, f"{SEEDING}; Flight4DEnv.rng = getattr(Flight4DEnv, 'rng', self.np_random) "
                      "if seed is None else self.np_random")
fault("api.same-in-any-process", "hash of a string",
      "scenario", "rng.integers(0, SCENARIO_SEEDS)", "rng.integers(9999) + abs(hash('sector'))")
fault("api.action-types", "refuses arrays", "actions", "np.ndarray | np.generic", "np.generic")
fault("api.action-types", "NumPy integers idle",
      "actions", "action.item()", "0 if isinstance(action, np.generic) else action.item()")
fault("api.gymnasium-env", "no base class",
      "env", "class Flight4DEnv(gymnasium.Env[Observation, Any]):",
      "class Plain:\n    np_random = None\n    def reset(self, seed):\n"
      "        if seed is not None or self.np_random is None:\n"
      "            self.np_random = np.random.default_rng(seed)\nclass Flight4DEnv(Plain):")
fault("api.check-env", "reset takes no options",
      "env", "self, *, seed: int | None = None, options: dict[str, Any] | None = None",
      "self, *, seed=None", "env", "        if options and", "        options = None\n        if options and")
fault("mask.well-formed", "mask of floats", "env", "self._shown_mask = self.action_masks()", "self._shown_mask = self._mask()",
      *method("_mask = action_masks\ndef action_masks(self):\n    return self._mask() * 1.0"))
fault("mask.read-only", "asking for the mask is counted",
      *method("_mask = action_masks\ndef action_masks(self):\n    self.n_invalids += "
              "__import__('sys')._getframe(1).f_code.co_name != '_observe'\n    return self._mask()"))
fault("mask.idle", "idle masked on the last step",
      "mask", "bytearray([True])", "bytearray([sector.step_idx != 50])")
fault("mask.masked-not-flown", "masked climb is flown",
      "env", "self.sector.n_invalids += 1",
      "self.sector.n_invalids += 1; self.sim.flights[(action - 1) // 7].altitude += 12 * (action % 7 == 2)")
fault("termination.by-horizon", "horizon one late",
      "env", "step_idx >= self.max_steps", "step_idx > self.max_steps",
      *formula("t_cpa / (t_cpa + look_ahead)", "t_cpa / (t_cpa + abs(look_ahead))"))
fault("info.schema", "key dropped", "env", '            "invalids": sector.n_invalids,\n', "")
fault("info.schema", "count as a float", "env", '"m": self.m,', '"m": float(self.m),')
fault("info.arrays", "list for an array", "env", "np.array(off)", "off")
fault("observation.space", "float64 space", "env", "observation.DTYPE.type", "np.float64")
fault("observation.in-space", "float64 observation", "env", OBSERVATION, f"{OBSERVATION}.astype(float)")
fault("observation.in-space", "not clipped", "observation", "np.frombuffer(packed, DTYPE), HIGH", "np.frombuffer(packed, DTYPE), 9 * HIGH")
fault("observation.in-space", "NaN with no conflict", "observation", "[1.0] * n_flights", "[np.nan] * n_flights")
fault("observation.mask-tail", "stale mask in the observation",
      "env", "self._shown_mask = self.action_masks()",
      "old = self._shown_mask if sector.step_idx else self.action_masks(); self._shown_mask = self.action_masks()",
      "env", OBSERVATION, "observation.assemble(features, old)")
fault("reward.finite", "NaN on a mid-air", "env", "self.collision_charge() if", "np.nan if")

# The scenario

fault("scenario.split", "m one short", "env", "sim.n, sim.m", "sim.n, max(sim.m - 1, 0)")
fault("scenario.n-range", "set_n_range ignored", "env", 'self.n_lo, self.n_hi = config["n_range"]', "pass")
fault("scenario.n-range", "refused range is kept",
      *before("env", '        config = SPEC.configure({"n_flights"', "self.n_lo, self.n_hi = (hi, hi) if lo > hi else (self.n_lo, self.n_hi)"))
fault("scenario.n-uniform", "top of the range never drawn", "scenario", "n_hi + 1", "max(n_hi, n_lo + 1)")
fault("scenario.set-n-range", "range is clamped, not refused",
      "env", '"n_range": (lo, hi)', '"n_range": (lo, min(hi, self.n_flights))')
fault("scenario.reset-seed-decides", "constructor seed mixed in",
      "env", SEEDING, "super().reset(seed=seed and seed + (self.constructor_seed or 0))")
fault("scenario.levels", "background between levels", "traffic", "speed, level, *point", "speed, level + 6, *point")
fault("scenario.speeds", "a speed over the rail", "traffic", "speed = _pick(SPEEDS, rng)", "speed = _pick(SPEEDS, rng) + 1")
fault("scenario.starts-inside", "opens on an empty sector", *constant("MAX_SHIFT", 200, 0))
fault("scenario.converging", "nothing converges", *constant("JITTER_SHARE", 0.001, 0.6))
fault("scenario.exit-slot", "slot rounded to a step",
      "sector", "s.distance_left / s.planned_speed", "s.distance_left / s.planned_speed // 2 * 2")
fault("scenario.seed-for-seed", "background may start on the hotspot",
      "traffic", "< HOTSPOT_SHARE * limit:", "< 0:")
fault("scenario.seed-for-seed", "seeds cut to 32 bits", "env", SEEDING, "super().reset(seed=seed and seed % 2**32)")
fault("scenario.lost", "lost scenario drawn again",
      "scenario", "further away\n", "further away\n"
      "    while any(max(abs(f.x), abs(f.y)) >= 10000 for f in sim.flights) and n_flights < 13:\n"
      "        sim = CollisionCourseSimulator(n, n_flights - n, rng=own_rng)\n")
fault("scenario.empty-sector", "empty range accepted",
      *before("env", '        config = SPEC.configure({"n_flights"', "lo = max(lo, 1)"))
fault("scenario.constructor-seed", "constructor seed seeds",
      *before("env", SPACES, "super().reset(seed=seed)"))

# Dynamics

fault("dynamics.straight-track", "a pulse turns the aircraft",
      "sector", "strip.pulse_direction = clearance.change", "strip.pulse_direction = clearance.change; flight.heading += 0.01")
fault("dynamics.motion", "one second a step", "simulator", "flight.advance_clock(DT)", "flight.advance_clock(1)")
fault("dynamics.level-change", "climb and descend swapped",
      "sector", '== "level":\n        flight.change_altitude(', '== "level":\n        flight.change_altitude(-')
fault("dynamics.two-level-step", "hold from the entry level",
      "sector", '== "hold":\n', '== "hold":\n        flight.altitude = strip.planned_level\n')
fault("dynamics.hold-length", "hold ignores hold_steps", *formula("hold_steps", "5"))
fault("dynamics.hold-returns", "hold never returns",
      "sector", "back_to_plan(sector.sim.flights[aircraft], sector.strips[aircraft])", "pass")
fault("dynamics.resume", "resume goes one level only",
      "sector", 'else:\n        back_to_plan(flight, strip)',
      'else:\n        flight.altitude += DALT * np.sign(strip.planned_level - flight.altitude)')
fault("dynamics.pulse-neutral", "pulse counter one short", *formula("2 * hold_steps + 1", "2 * hold_steps"))
fault("dynamics.pulse-neutral", "pulse is never paid back", "sector", "- strip.pulse_direction * DVEL", "")
fault("dynamics.pulse-length", "pulse counter starts high",
      "sector", 'FORMULA["pulse_counter"](hold_steps)', 'FORMULA["pulse_counter"](hold_steps) + 1',
      "sector", "if left == hold_steps:", "if left == hold_steps + 1:",
      "sector", "elif left == 0:", "elif left == 1:")
fault("dynamics.pulse-shape", "pulses swapped",
      "sector", "velocity(clearance.change * DVEL)\n        strip.pulse_direction = clearance.change",
      "velocity(-clearance.change * DVEL)\n        strip.pulse_direction = -clearance.change")
fault("dynamics.pulse-at-rail", "top rail at 530", "flight", "self.velocity + delta, VEL_MIN)", "min(self.velocity + delta, 530), VEL_MIN)")
fault("dynamics.level-steady", "exit restores the level",
      "sector", "strip.exited = True", "strip.exited = True; flight.altitude += (strip.planned_level - flight.altitude) * (sector.hold_left[aircraft] == 0) * (strip.received > 6)")
fault("dynamics.speed-steady", "a climb costs speed",
      "sector", '== "level":\n', '== "level":\n        flight.change_velocity(-1 * (strip.received == 7))\n')
fault("dynamics.exit-time", "exit rounded to the step", *formula("now - overshoot / speed", "now"))
fault("dynamics.short-hold", "full hold", *FULL_HOLD)
fault("dynamics.floor-pulse", "no floor", "flight", "max(self.velocity + delta, VEL_MIN)", "self.velocity + delta")
fault("dynamics.ceiling-pulse", "a ceiling", "flight", "self.velocity + delta, VEL_MIN)", "min(self.velocity + delta, 515), VEL_MIN)")
fault("dynamics.pulse-resets-level", "pulse keeps the level",
      "sector", "elif left == 0:\n                back_to_plan(flight, strip)", "elif left == 0:\n                flight.velocity = strip.planned_speed")
fault("dynamics.lockstep", "slot of a lost aircraft", "flight", "else 2 * limit", "else limit")

# The mask

fault("mask.busy", "pulsing aircraft take clearances", "mask", "if holds[i] or pulses[i]:", "if holds[i] or pulses[i] > 1:")
fault("mask.busy", "stale mask",
      "env", STEPPING, f"        self._stale = {MASK} if issued else None\n{STEPPING}",
      "env", RESETTING, f"        self._stale = None\n{RESETTING}",
      "env", f"return {MASK}", f"return {MASK} if self._stale is None else self._stale.copy()")
fault("mask.level-rails", "top level out of reach", "mask", "* DALT <= ALT_MAX)", "* DALT < ALT_MAX)")
fault("mask.two-level-headroom", "one level of headroom",
      "mask", "level + clearance.change * DALT", "level + np.sign(clearance.change) * DALT")
fault("mask.resume", "resume always legal", "mask", "legal.append(off_plan)", "legal.append(True)")
fault("mask.speed-rails", "no speed rails", "mask", " and VEL_MIN <= speed + clearance.change * DVEL <= VEL_MAX", "")
fault("mask.dead-end", "no dead ends", "mask", "if strip.exited or time_left <= 0:", "if True:")
fault("mask.slot-reachable", "episode clock for the slot", "mask", "t_target[i] - now", "100 - now")
fault("mask.after-exit", "only climbs after the exit",
      *before("mask", "    return np.frombuffer", "mask[1::7] = bytes(m and not s.exited for m, s in zip(mask[1::7], sector.strips))"))
fault("mask.floor-pulse", "floor pulse masked", "mask", "legal.append(may_pulse and", "legal.append(may_pulse and speed > VEL_MIN and")
fault("mask.ceiling-pulse", "ceiling pulse masked", "mask", "legal.append(may_pulse and", "legal.append(may_pulse and speed < VEL_MAX and")
fault("mask.speed-after-exit", "no pulse after the exit", "mask", "return True  #", "return False  #")
fault("mask.lockstep", "pulse legal a moment too long", *formula("2 * hold_steps * DT", "2 * hold_steps * DT - 0.05"))

# Termination

fault("termination.limits-truncate", "time limit as termination",
      "env", "-sum(self.costs), terminated, truncated", "-sum(self.costs), self._ended, False")
fault("termination.mid-air", "mid-air one level apart", "sector", "COLLISION_RADIUS, DALT)", "COLLISION_RADIUS, DALT + 1)")
fault("termination.mid-air", "mid-air at 100.5 m", "sector", "COLLISION_RADIUS, DALT)", "100.5, DALT)")
fault("termination.mid-air", "mid-air at 99.5 m", "sector", "COLLISION_RADIUS, DALT)", "99.5, DALT)")
fault("termination.horizon", "horizon one early", "env", "step_idx >= self.max_steps", "step_idx >= self.max_steps - 1")
fault("termination.budget", "masked actions spend the budget",
      "env", "sector.n_clearances >= self", "sector.n_clearances + sector.n_invalids >= self")
fault("termination.lockstep", "mid-air hides truncation", "env", "terminated, truncated, self._info", "terminated, truncated and not terminated, self._info")
fault("termination.lockstep", "no mid-air outside the box", "sector", MID_AIR, f"[p for p in {MID_AIR} {BOTH_INSIDE}]")

# Info

fault("info.congestion-events", "congested two levels apart", "sector", "D_SEP, ALT_MIN_SEP)", "D_SEP, ALT_MIN_SEP + 1)")
fault("info.congestion-events", "congested at 1000.5 m", "sector", "D_SEP, ALT_MIN_SEP)", "1000.5, ALT_MIN_SEP)")
fault("info.congestion-events", "congested at 999.5 m", "sector", "D_SEP, ALT_MIN_SEP)", "999.5, ALT_MIN_SEP)")
fault("info.congestion-total", "total counts steps", "sector", "total += len(congested)", "total += bool(congested)")
fault("info.clearances", "masked actions count", "env", '"clearances": sector.n_clearances', '"clearances": sector.n_clearances + sector.n_invalids')
fault("info.invalids", "invalids not counted", "env", "n_invalids += 1", "n_invalids = 1")
fault("info.aircraft-involved", "seventh clearance counts again", "sector", "strip.received == 0", "strip.received in (0, 6)")
fault("info.collided", "collided lost on the last step", "env", '"collided": sector.collided', '"collided": sector.collided and sector.step_idx < self.max_steps')
fault("info.dt-exit-projected", "projected at the planned speed", "sector", "strip.distance_left, flight.velocity)\n        late", "strip.distance_left, strip.planned_speed)\n        late")
fault("info.dt-exit-frozen", "phantom delay after the exit",
      "sector", "if not strip.exited:\n            t_exit[i] = projected_exit(now, strip.distance_left,",
      "if True:\n            t_exit[i] = projected_exit(now, max(strip.distance_left, 0),")
fault("info.d-alt-exit", "deviation without its sign", *formula("(level - planned_level) / DALT", "abs(level - planned_level) / DALT"))
fault("info.exit-miss", "miss is summed", "env", '"exit_miss": total_miss / self.n_flights', '"exit_miss": total_miss')
fault("info.float64", "float32 arrays", "env", "np.array(late)", "np.array(late, np.float32)")
fault("info.level-after-exit", "level frozen at the exit",
      "sector", "    exited: bool = False", "    exited: bool = False\n    last_level: float = 0",
      "sector", "strip.exited = True", "strip.exited, strip.last_level = True, flight.altitude",
      "sector", "levels_off(flight.altitude,", "levels_off(strip.last_level if strip.exited else flight.altitude,")
fault("info.quiet-start", "congestion counted at reset",
      "sector", "self.congestion_events = 0", "self.congestion_events = len(pairs_within(sim.flights, D_SEP, ALT_MIN_SEP))")
fault("info.lockstep", "no congestion outside the box",
      "sector", "    sector.congestion_events = len(congested)\n" + COUNTING,
      f"    sector.congestion_events = len([p for p in congested {BOTH_INSIDE}])\n    sector.congestion_total += sector.congestion_events")

# The observation

fault("observation.layout", "bounds of 2", "env", "observation.HIGH.item(),", "2.0,")
fault("observation.position", "x and y swapped", "spaces.toml", '"x", "y"', '"y", "x"')
fault("observation.level", "level over ten levels", *formula("(level - ALT_MIN) / ((N_ALTS - 1) * DALT)", "(level - ALT_MIN) / (N_ALTS * DALT)"))
fault("observation.speed", "speed not rescaled", *formula("rescale(norm_vel(speed))", "norm_vel(speed)"))
fault("observation.heading", "heading components swapped", "observation", "flight.ux,\n            flight.uy,", "flight.uy,\n            flight.ux,")
fault("observation.dt-exit", "lateness over ten seconds", *formula("tanh(dt_exit / (hold_steps * DT))", "tanh(dt_exit / 10)"))
fault("observation.d-alt", "deviation in altitude units", *formula("tanh(d_alt_exit / 2)", "tanh(d_alt_exit * 6)"))
fault("observation.clearance-count", "count saturates at 7", *constant("CLEARANCE_SATURATION", 6, 7))
fault("observation.manoeuvre", "countdown is a flag", *formula("rescale(max(hold_left, pulse_left) / (2 * hold_steps))", "rescale(min(max(hold_left, pulse_left), 1) / 2)"))
fault("observation.severity", "last conflict, not the worst", "observation", "conflict.severity > worst[aircraft]", "True")
fault("observation.severity", "linear credit for one level", *formula("exp(-d_cpa / radius) * exp(-d_alt / ALT_MIN_SEP)", "exp(-d_cpa / radius) * (1 - d_alt / ALT_MIN_SEP)"))
fault("observation.t-conflict", "no conflict reads -1", "observation", "[1.0] * n_flights", "[0.0] * n_flights")
fault("observation.active", "active is 0", *formula("1.0", "0.0"))
fault("observation.clock", "clock over 50 steps", *formula("rescale(step / max_steps)", "rescale(step / 50)"))
fault("observation.budget", "budget spent, not left", *formula("rescale(1 - clearances / max_clearances)", "rescale(clearances / max_clearances)"))
fault("observation.free-last-step", "conflicts seen on the last step", *formula("(max_steps - step) * DT", "max(max_steps - step, 0.01) * DT"))
fault("observation.lockstep", "time to entry, not to closest approach", "observation", "nearness(conflict.t_cpa", "nearness(conflict.t_enter")

# The reward

fault("reward.quiet-is-free", "a cost for living", "env", "-sum(self.costs), term", "-sum(self.costs) - 0.001, term")
fault("reward.safety", "worst conflict only", "env", "sum([conflict.severity for conflict in conflicts])", "max([0] + [c.severity for c in conflicts])")
fault("reward.deviation", "deviation not shared out", *formula("w_safe / n_flights * total_deviation", "w_safe * total_deviation"))
fault("reward.terms-add", "only the greater cost", "env", "-sum(self.costs), term", "-max(self.costs[:2]) * 0.9 ** all(c > 1e-6 for c in self.costs[:2]) - sum(self.costs[2:]), term")
fault("reward.clearance", "clearance cost tied to w_safe", "env", "(issued, self.w_clearance)", "(issued, self.w_safe / 20)")
fault("reward.clearance", "resume is free", "env", "self.hold_steps)\n        return True", "self.hold_steps)\n        return clearance != 6")
fault("reward.masked-is-free", "masked action is charged", "env", "n_invalids += 1\n            return False", "n_invalids += 1\n            return True")
fault("reward.mid-air-charge", "flat charge", *formula("collision_rate * w_safe * (max_steps - step)", "collision_rate * w_safe * max_steps"))
fault("reward.mid-air-charge", "charge one step too many", *formula("collision_rate * w_safe * (max_steps - step)", "collision_rate * w_safe * (max_steps - step + 1)"))
fault("reward.collision-charge-method", "charge as a reward", "env", "self.collision_charge() if", "-self.collision_charge() if", "env", "return charge", "return -charge")
fault("reward.free-last-step", "last step is charged",
      "env", "sum([conflict.severity for conflict in conflicts])", "sum(c.severity for c in self.sim.predict_conflicts(self._look_ahead() or 0.01))")
fault("reward.lockstep", "deviation over ten levels", "formulas.toml", "d_alt_exit / (N_ALTS - 1)", "d_alt_exit / N_ALTS")
fault("reward.lockstep", "deviation not capped", "formulas.toml", "min(1.0, hypot(", "min(1.001, hypot(")

# The surface

fault("surface.arguments", "no gamma", "env", '        gamma: float = DEFAULT["gamma"],\n', "", "env", "given = locals()", "given = locals() | {'gamma': 0.99}")
fault("surface.defaults", "budget of 39", "parameters.toml", "default = 40", "default = 39")
fault("surface.defaults", "collision rate of 2", "parameters.toml", 'collision_rate]\ntype = "number"\ndefault = 3.0', 'collision_rate]\ntype = "number"\ndefault = 2.0')
fault("surface.whole-range", "one aircraft refused", *before("env", SPACES, "assert n_flights > 1"))
fault("surface.state", "no pulse_left", "env", "    pulse_left = OfSector[NDArray[np.int_]]()\n", "")
fault("surface.attributes", "gamma not kept", "env", 'config["gamma"]', "0.99")
fault("surface.constants", "wrong D_SEP attribute", "env", "D_SEP = constants.D_SEP", "D_SEP = 500.0")
fault("surface.module-constants", "names out of order", "__init__", "__all__ =", "FEATURE_NAMES = sorted(FEATURE_NAMES)\n__all__ =")
fault("surface.argument-order", "steps and hold swapped",
      "env", '        max_steps: int = DEFAULT["max_steps"],\n', "",
      "env", '        w_safe: float = DEFAULT', '        max_steps: int = DEFAULT["max_steps"],\n        w_safe: float = DEFAULT')
fault("surface.simulator", "always shifts once",
      "simulator", "        for _ in range(max_shift):\n", "        self.shifts = getattr(self, 'shifts', 0) + 1\n        self.shifts == 3 and self.advance_clock()\n        for _ in range(max_shift):\n")
fault("surface.flight", "dict keyed backwards", "flight", "zip(self.TUPLE5KEYS,", "zip(self.TUPLE5KEYS[::-1],")
fault("surface.scalings", "denorm is no inverse", "simulator", "share * (VEL_MAX - VEL_MIN)", "share * VEL_MAX")
fault("surface.conflict-records", "conflict without a duration", "conflicts", "    duration: float", "    length: float")
fault("surface.heading-order", "compass headings", "flight", "self.velocity, self.heading\n", "self.velocity, 90 - self.heading\n")
fault("surface.original-attributes", "no step_idx", "env", "    step_idx = OfSector[int]()\n", "")
fault("surface.original-flight", "short key names", "flight", '"altitude", "velocity", "heading")', '"alt", "vel", "hdg")')
fault("surface.original-conflicts", "formations never conflict", "conflicts", "if excess > 0:", "if True:")
fault("surface.original-congestion", "one entry a pair", "simulator", "[[flights[i], *others] for i, others in later.items()]", "[[flights[i], o] for i, others in later.items() for o in others]")
fault("surface.original-scalings", "heading over 180", "simulator", "heading / FULL_TURN", "heading / 180")
fault("surface.original-simulator", "jitter ignores the limit", "traffic", "JITTER_SHARE * limit", "10")
