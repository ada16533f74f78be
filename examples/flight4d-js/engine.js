// Flight4D in JavaScript, following spec/flight4d/ chapter by chapter. It knows nothing of flightspec.
// The state is one array for each quantity, and the generator is its own, so its seeds give other
// scenarios than the original's.

// constants.toml
const DT = 2;
const DALT = 12;
const ALT_MIN = 290;
const N_ALTS = 10;
const ALT_MIN_SEP = 24;
const DVEL = 35;
const VEL_MIN = 200;
const VEL_MAX = 515;
const AIRSPACE = 10000;
const D_SEP = 1000;
const COLLISION_RADIUS = 100;
const CLEARANCE_SATURATION = 6;
const FULL_TURN = 360;
const HOTSPOT_SHARE = 0.1;
const BACKGROUND_SHARE = 0.9;
const JITTER_SHARE = 0.001;
const BACKGROUND_DELAYS = 10;
const MAX_SHIFT = 200;
const PARALLEL = 1e-12;
const FORMATION = 1e-12;
const SLOT_SLACK = 1e-6;

// clearances.toml
const CLEARANCES = [
  { kind: "level", change: -1 },
  { kind: "level", change: 1 },
  { kind: "hold", change: -2 },
  { kind: "hold", change: 2 },
  { kind: "pulse", change: -1 },
  { kind: "pulse", change: 1 },
  { kind: "resume", change: 0 },
];

// parameters.toml
const DEFAULTS = {
  n_flights: 5,
  n_range: [2, 4],
  max_steps: 50,
  hold_steps: 5,
  w_safe: 3,
  w_clearance: 0.15,
  collision_rate: 3,
  gamma: 0.99,
  max_clearances: 40,
  seed: null,
};

// spaces.toml
const N_FEATURES = 13;
const N_GLOBALS = 2;

const range = (count) => Array.from({ length: count }, (_, i) => i);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rescale = (share) => 2 * share - 1;

// 1. The scenario

const LEVELS = range(N_ALTS).map((i) => ALT_MIN + i * DALT);
const SPEEDS = range((VEL_MAX - VEL_MIN) / DVEL + 1).map((i) => VEL_MIN + i * DVEL);
const TOP_LEVEL = LEVELS.at(-1);

/** SplitMix64. A seed is a whole number, a BigInt or its digits, taken modulo 2^64. */
class Random {
  constructor(seed) {
    this.state = BigInt.asUintN(64, BigInt(seed));
  }

  uniform(low, high) {
    let z = (this.state = BigInt.asUintN(64, this.state + 0x9e3779b97f4a7c15n));
    z = BigInt.asUintN(64, (z ^ (z >> 30n)) * 0xbf58476d1ce4e5b9n);
    z = BigInt.asUintN(64, (z ^ (z >> 27n)) * 0x94d049bb133111ebn);
    return low + ((high - low) * Number((z ^ (z >> 31n)) >> 11n)) / 2 ** 53;
  }

  pick(options) {
    return options[Math.floor(this.uniform(0, options.length))];
  }

  point(reach) {
    return [this.uniform(-reach, reach), this.uniform(-reach, reach)];
  }
}

function direction(heading) {
  const angle = (heading * 2 * Math.PI) / FULL_TURN;
  return [Math.cos(angle), Math.sin(angle)];
}

function distanceToRun(x, y, ux, uy) {
  const along = (p, u) => (Math.abs(u) >= PARALLEL ? [(AIRSPACE - p) / u, (-AIRSPACE - p) / u] : []);
  const ahead = [...along(x, ux), ...along(y, uy)].filter((distance) => distance > 0);
  return ahead.length ? Math.min(...ahead) : 2 * AIRSPACE;
}

/** Move a flight, which is [x, y, level, speed, heading], by some ticks; back if negative. */
function fly(flight, ticks) {
  const [, , , speed, heading] = flight;
  direction(heading).forEach((u, axis) => (flight[axis] += ticks * speed * DT * u));
}

function rewind(group) {
  const ticks = group.map(([x, y, , speed, heading]) => {
    const [ux, uy] = direction(heading);
    return Math.ceil(distanceToRun(x, y, -ux, -uy) / (speed * DT));
  });
  for (const flight of group) fly(flight, 1 - Math.max(...ticks));
}

function drawScenario(random, [lo, hi], nFlights) {
  const n = lo + random.pick(range(hi - lo + 1));
  const hotspot = random.point(HOTSPOT_SHARE * AIRSPACE);
  const sharedLevel = random.pick(LEVELS);
  const flights = range(n).map(() => {
    const heading = random.uniform(0, FULL_TURN);
    return [...hotspot, sharedLevel, random.pick(SPEEDS), heading];
  });
  rewind(flights);
  for (const flight of flights) {
    random.point(JITTER_SHARE * AIRSPACE).forEach((nudge, axis) => (flight[axis] += nudge));
  }
  while (flights.length < nFlights) flights.push(drawBackground(random, hotspot, sharedLevel));

  const isOutside = ([x, y]) => Math.abs(x) >= AIRSPACE || Math.abs(y) >= AIRSPACE;
  for (let ticks = 0; ticks < 2 * MAX_SHIFT && flights.some(isOutside); ticks++) {
    for (const flight of flights) fly(flight, 1);
  }
  return { n, flights };
}

function drawBackground(random, hotspot, sharedLevel) {
  let x, y;
  do [x, y] = random.point(BACKGROUND_SHARE * AIRSPACE);
  while (Math.hypot(x - hotspot[0], y - hotspot[1]) < HOTSPOT_SHARE * AIRSPACE);
  const level = random.pick(LEVELS.filter((other) => other !== sharedLevel));
  const flight = [x, y, level, random.pick(SPEEDS), random.uniform(0, FULL_TURN)];
  rewind([flight]);
  fly(flight, -random.pick(range(BACKGROUND_DELAYS)));
  return flight;
}

function checkedScenario({ flights, n }, nFlights) {
  const isFlight = (flight) =>
    flight?.length === 5 &&
    flight.every(Number.isFinite) &&
    LEVELS.includes(flight[2]) &&
    VEL_MIN <= flight[3] &&
    flight[3] <= VEL_MAX;
  if (!Array.isArray(flights) || flights.length !== nFlights || !flights.every(isFlight)) {
    throw new RangeError(
      `A scenario needs ${nFlights} flights, each [x, y, altitude, velocity, heading], ` +
        "on a level and between the speed rails.",
    );
  }
  n ??= nFlights;
  if (!range(nFlights + 1).includes(n)) throw new RangeError(`n must be from 0 to ${nFlights}.`);
  return { n, flights };
}

class Flight4D {
  #random = new Random(Math.floor(Math.random() * 2 ** 53));
  #running = false;

  /** `config` has any of the arguments in parameters.toml. */
  constructor(config = {}) {
    const unknown = Object.keys(config).find((name) => !Object.hasOwn(DEFAULTS, name));
    if (unknown) throw new RangeError(`There is no parameter ${unknown}.`);
    this.config = { ...DEFAULTS, ...config };
    this.setNRange(...this.config.n_range);
    this.nActions = 1 + CLEARANCES.length * this.config.n_flights;
    this.observationSize = N_FEATURES * this.config.n_flights + N_GLOBALS + this.nActions;
  }

  /** Change the range of converging aircraft, from the next reset on. */
  setNRange(lo, hi) {
    if (![lo, hi].every(Number.isInteger) || lo < 1 || lo > hi || hi > this.config.n_flights) {
      throw new RangeError("n_range must satisfy 1 <= lo <= hi <= n_flights.");
    }
    this.config.n_range = [lo, hi];
  }

  /** Start an episode from `scenario`, or else draw one. Returns { observation, info }. */
  reset({ seed, scenario } = {}) {
    const { n_flights, n_range } = this.config;
    const given = scenario && checkedScenario(scenario, n_flights);
    if (seed !== undefined && seed !== null) this.#random = new Random(seed);
    const { n, flights } = given ?? drawScenario(this.#random, n_range, n_flights);

    const each = (value) => Float64Array.from(flights, (_, i) => value(i));
    [this.x, this.y, this.level, this.speed, this.heading] = range(5).map((column) =>
      each((i) => flights[i][column]),
    );
    [this.ux, this.uy] = range(2).map((axis) => each((i) => direction(this.heading[i])[axis]));
    this.plannedLevel = this.level.slice();
    this.plannedSpeed = this.speed.slice();
    this.distanceLeft = each((i) => distanceToRun(this.x[i], this.y[i], this.ux[i], this.uy[i]));
    this.tTarget = each((i) => this.distanceLeft[i] / this.speed[i]);
    this.tExit = each(() => NaN);
    this.holdLeft = new Int32Array(n_flights);
    this.pulseLeft = new Int32Array(n_flights);
    this.pulseChange = new Int32Array(n_flights);
    this.received = new Int32Array(n_flights);

    this.n = n;
    this.steps = this.clearances = this.invalids = this.congestionEvents = this.congestionTotal = 0;
    this.collided = false;
    this.#running = true;
    return { observation: this.#observe(this.#conflicts()), info: this.#info() };
  }

  /** Each aircraft's state, under the names of the Python surface. The exit time may be null. */
  aircraft() {
    return this.#all().map((i) => ({
      x: this.x[i],
      y: this.y[i],
      altitude: this.level[i],
      velocity: this.speed[i],
      heading: this.heading[i],
      ux: this.ux[i],
      uy: this.uy[i],
      hold_left: this.holdLeft[i],
      pulse_left: this.pulseLeft[i],
      t_target: this.tTarget[i],
      t_exit_actual: this.#hasLeft(i) ? this.tExit[i] : null,
    }));
  }

  get now() {
    return this.steps * DT;
  }

  #all() {
    if (!this.x) throw new Error("Call reset() first.");
    return range(this.x.length);
  }

  #hasLeft(i) {
    return !Number.isNaN(this.tExit[i]);
  }

  /** The pairs whose levels are less than ALT_MIN_SEP apart, in order, each with that gap. */
  *#pairsNearInLevel() {
    for (let i = 0; i < this.x.length; i++) {
      for (let j = i + 1; j < this.x.length; j++) {
        const gap = Math.abs(this.level[i] - this.level[j]);
        if (gap < ALT_MIN_SEP) yield [i, j, gap];
      }
    }
  }

  // 2. A step

  /** Fly one step. Returns { observation, reward, terminated, truncated, info }. */
  step(action) {
    if (!this.#running) throw new Error("No episode is under way. Call reset() first.");
    if (!Number.isInteger(action) || action < 0 || action >= this.nActions) {
      throw new RangeError(`An action is a whole number from 0 to ${this.nActions - 1}.`);
    }
    const issued = this.#takeAction(action);
    this.#countDown();
    this.#move();
    this.#recordExits();
    this.#watchSeparation();

    const { max_steps, max_clearances } = this.config;
    const terminated = this.collided;
    const truncated = this.steps >= max_steps || this.clearances >= max_clearances;
    this.#running = !terminated && !truncated;
    const conflicts = this.#conflicts();
    const reward = this.#reward(conflicts, issued);
    return { observation: this.#observe(conflicts), reward, terminated, truncated, info: this.#info() };
  }

  #setSpeed(i, speed) {
    this.speed[i] = Math.max(speed, VEL_MIN);
  }

  #restorePlan(i) {
    this.level[i] = this.plannedLevel[i];
    this.speed[i] = this.plannedSpeed[i];
  }

  #takeAction(action) {
    if (action === 0) return false;
    const i = Math.floor((action - 1) / CLEARANCES.length);
    const clearance = CLEARANCES[(action - 1) % CLEARANCES.length];
    if (!this.#isLegal(i, clearance)) {
      this.invalids += 1;
      return false;
    }
    this.clearances += 1;
    this.received[i] += 1;
    const { kind, change } = clearance;
    if (kind === "level" || kind === "hold") this.level[i] += change * DALT;
    if (kind === "hold") this.holdLeft[i] = this.config.hold_steps;
    if (kind === "resume") this.#restorePlan(i);
    if (kind === "pulse") {
      this.#setSpeed(i, this.speed[i] + change * DVEL);
      this.pulseLeft[i] = 2 * this.config.hold_steps + 1;
      this.pulseChange[i] = change;
    }
    return true;
  }

  #countDown() {
    for (const i of this.#all()) {
      if (this.holdLeft[i] > 0 && --this.holdLeft[i] === 0) this.#restorePlan(i);
      if (this.pulseLeft[i] > 0) {
        const left = --this.pulseLeft[i];
        if (left === 0) this.#restorePlan(i);
        if (left === this.config.hold_steps) {
          this.#setSpeed(i, this.plannedSpeed[i] - this.pulseChange[i] * DVEL);
        }
      }
    }
  }

  #move() {
    this.steps += 1;
    for (const i of this.#all()) {
      const distance = this.speed[i] * DT;
      this.x[i] += distance * this.ux[i];
      this.y[i] += distance * this.uy[i];
      this.distanceLeft[i] -= distance;
    }
  }

  #recordExits() {
    for (const i of this.#all()) {
      const overshoot = -this.distanceLeft[i];
      if (!this.#hasLeft(i) && overshoot >= 0) this.tExit[i] = this.now - overshoot / this.speed[i];
    }
  }

  #watchSeparation() {
    this.congestionEvents = 0;
    for (const [i, j, gap] of this.#pairsNearInLevel()) {
      const distance = Math.hypot(this.x[j] - this.x[i], this.y[j] - this.y[i]);
      if (distance <= D_SEP) this.congestionEvents += 1;
      if (distance <= COLLISION_RADIUS && gap < DALT) this.collided = true;
    }
    this.congestionTotal += this.congestionEvents;
  }

  // 3. The mask

  /** One boolean for each action: whether it is legal now. */
  actionMasks() {
    return [true, ...this.#all().flatMap((i) => CLEARANCES.map((c) => this.#isLegal(i, c)))];
  }

  #isLegal(i, { kind, change }) {
    if (this.holdLeft[i] > 0 || this.pulseLeft[i] > 0) return false;
    if (kind === "resume") {
      return this.level[i] !== this.plannedLevel[i] || this.speed[i] !== this.plannedSpeed[i];
    }
    if (kind === "pulse") {
      const speed = this.speed[i] + change * DVEL;
      return VEL_MIN <= speed && speed <= VEL_MAX && this.#passesSlotTest(i);
    }
    const level = this.level[i] + change * DALT;
    return ALT_MIN <= level && level <= TOP_LEVEL;
  }

  #passesSlotTest(i) {
    const timeLeft = this.tTarget[i] - this.now;
    const pulse = 2 * this.config.hold_steps * DT;
    const timeAfter = timeLeft - pulse;
    const distanceAfter = Math.max(this.distanceLeft[i] - this.speed[i] * pulse, 0);
    if (this.#hasLeft(i) || timeLeft <= 0) return true;
    if (timeAfter <= 0) return timeAfter >= -SLOT_SLACK;
    return (
      VEL_MIN * timeAfter - SLOT_SLACK <= distanceAfter &&
      distanceAfter <= VEL_MAX * timeAfter + SLOT_SLACK
    );
  }

  // 4. Predicted conflicts

  #conflicts() {
    const horizon = (this.config.max_steps - this.steps) * DT;
    if (horizon <= 0) return [];
    const conflicts = [];
    for (const [i, j, gap] of this.#pairsNearInLevel()) {
      const [rx, ry] = [this.x, this.y].map((position) => position[j] - position[i]);
      const [vx, vy] = [this.ux, this.uy].map((u) => this.speed[j] * u[j] - this.speed[i] * u[i]);
      const tCpa = closestApproach(rx, ry, vx, vy, horizon);
      if (tCpa === null) continue;
      const dCpa = Math.hypot(rx + vx * tCpa, ry + vy * tCpa);
      const severity = Math.exp(-dCpa / D_SEP) * Math.exp(-gap / ALT_MIN_SEP);
      conflicts.push({ i, j, severity, nearness: tCpa / (tCpa + horizon) });
    }
    return conflicts;
  }

  // 5. Outputs

  #dtExit(i) {
    const projected = this.now + this.distanceLeft[i] / this.speed[i];
    return (this.#hasLeft(i) ? this.tExit[i] : projected) - this.tTarget[i];
  }

  #dAltExit(i) {
    return (this.level[i] - this.plannedLevel[i]) / DALT;
  }

  #reward(conflicts, issued) {
    const { n_flights, max_steps, w_safe, w_clearance, collision_rate } = this.config;
    const deviation = (i) =>
      Math.min(1, Math.hypot(this.#dtExit(i) / (max_steps * DT), this.#dAltExit(i) / (N_ALTS - 1)));
    return -sum([
      w_safe * sum(conflicts.map((conflict) => conflict.severity)),
      (w_safe / n_flights) * sum(this.#all().map(deviation)),
      issued ? w_clearance : 0,
      this.collided ? collision_rate * w_safe * (max_steps - this.steps) : 0,
    ]);
  }

  #observe(conflicts) {
    const { hold_steps, max_steps, max_clearances } = this.config;
    const worst = this.#all().map(() => ({ severity: 0, nearness: 1 }));
    for (const conflict of conflicts) {
      for (const i of [conflict.i, conflict.j]) {
        if (conflict.severity > worst[i].severity) worst[i] = conflict;
      }
    }
    const features = this.#all().flatMap((i) => [
      this.x[i] / AIRSPACE,
      this.y[i] / AIRSPACE,
      rescale((this.level[i] - ALT_MIN) / (TOP_LEVEL - ALT_MIN)),
      rescale((this.speed[i] - VEL_MIN) / (VEL_MAX - VEL_MIN)),
      this.ux[i],
      this.uy[i],
      Math.tanh(this.#dtExit(i) / (hold_steps * DT)),
      Math.tanh(this.#dAltExit(i) / 2),
      rescale(Math.min(this.received[i] / CLEARANCE_SATURATION, 1)),
      rescale(Math.max(this.holdLeft[i], this.pulseLeft[i]) / (2 * hold_steps)),
      rescale(worst[i].severity),
      rescale(worst[i].nearness),
      1,
    ]);
    const globals = [rescale(this.steps / max_steps), rescale(1 - this.clearances / max_clearances)];
    const values = [...features, ...globals, ...this.actionMasks().map(Number)];
    return values.map((value) => Math.fround(clamp(value, -1, 1)));
  }

  #info() {
    const { n_flights, hold_steps } = this.config;
    const late = this.#all().map((i) => this.#dtExit(i));
    const off = this.#all().map((i) => this.#dAltExit(i));
    const miss = (i) => Math.abs(late[i]) / (hold_steps * DT) + Math.abs(off[i]);
    return {
      n: this.n,
      m: n_flights - this.n,
      congestion_events: this.congestionEvents,
      congestion_total: this.congestionTotal,
      clearances: this.clearances,
      invalids: this.invalids,
      aircraft_involved: this.received.filter((count) => count > 0).length,
      collided: this.collided,
      dt_exit: late,
      d_alt_exit: off,
      exit_miss: sum(this.#all().map(miss)) / n_flights,
    };
  }
}

/** When a pair with this relative position and velocity is closest, or null with no conflict. */
function closestApproach(rx, ry, vx, vy, horizon) {
  const excess = rx * rx + ry * ry - D_SEP * D_SEP;
  const speedSquared = vx * vx + vy * vy;
  if (speedSquared < FORMATION) return excess <= 0 ? 0 : null;
  const closest = -(rx * vx + ry * vy) / speedSquared;
  const square = closest * closest - excess / speedSquared;
  if (square <= 0) return null;
  const tEnter = Math.max(closest - Math.sqrt(square), 0);
  const tLeave = Math.min(closest + Math.sqrt(square), horizon);
  return tLeave <= tEnter ? null : clamp(closest, tEnter, tLeave);
}

module.exports = { Flight4D };
