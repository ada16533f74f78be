// A routing engine: pure functions from a trip to the next one. It knows nothing of flightspec.

const { labNetwork } = require("./lab.js");

const DEFAULTS = { ready: 0, deadline: 540, horizon: 960, buffer: 30, max_attempts: 4 };
const LIMITS = {
  ready: [0, 1440],
  deadline: [1, 1440],
  horizon: [60, 1440],
  buffer: [0, 1440],
  max_attempts: [1, 6],
  rebook_delay: [1, 1440],
};
const OTHER_ARGUMENTS = ["origin", "destination", "itinerary"];
const ON_SCHEDULE = {
  cancelled: false,
  diverted: false,
  reached: false,
  dep_delay: 0,
  arr_delay: 0,
  div_delay: null,
  div_elapsed: null,
  div_airport: null,
};

function makeRequest({ scenario, profile, network = labNetwork(scenario, profile), ...given }) {
  const request = { ...DEFAULTS, ...network.request, ...given };
  const limits = { ...LIMITS, ...network.limits };
  for (const [name, value] of Object.entries(request)) {
    if (OTHER_ARGUMENTS.includes(name)) continue;
    if (!Object.hasOwn(limits, name)) throw new RangeError(`no argument ${name}`);
    const [low, high] = limits[name];
    if (!Number.isInteger(value) || value < low || value > high) {
      throw new RangeError(`${name} must be a whole number from ${low} to ${high}`);
    }
  }
  if (request.deadline <= request.ready || request.deadline > request.horizon) {
    throw new RangeError("the deadline must be after the ready time, and by the horizon");
  }
  return { ...request, network };
}

function hash(world, key) {
  let value = 0x811c9dc5;
  for (const byte of Buffer.from(`${world}:${key}`)) value = Math.imul(value ^ byte, 0x01000193);
  value = Math.imul(value ^ (value >>> 16), 0x7feb352d);
  value = Math.imul(value ^ (value >>> 15), 0x846ca68b);
  return (value ^ (value >>> 16)) >>> 0;
}

function start(request, world) {
  const { origin: airport, ready: clock, itinerary: booked = [] } = request;
  const nothingYet = { attempts: 0, leg: null, outcome: null };
  return { request, world, airport, clock, booked, reason: "in_progress", ...nothingYet };
}

function bookable({ request, airport, clock, booked, reason }) {
  if (reason !== "in_progress") return [];
  return request.network.flights
    .filter((f) => (booked.length ? f.id === booked[0] : f.origin === airport))
    .filter((f) => f.depart >= clock + request.buffer && f.depart <= request.horizon)
    .sort((a, b) => a.depart - b.depart || a.arrive - b.arrive || (a.id < b.id ? -1 : 1))
    .slice(0, request.network.slots);
}

function step(trip, slot) {
  const { network } = trip.request;
  if (trip.reason !== "in_progress") throw new Error("the trip has ended");
  if (!Number.isInteger(slot) || slot < 0 || slot >= network.slots) {
    throw new RangeError(`no slot ${slot}`);
  }
  const flights = bookable(trip);
  if (slot >= flights.length) {
    const reason = flights.length ? "invalid_action" : "no_candidates";
    return { ...trip, reason, leg: null, outcome: null };
  }
  const flight = flights[slot];
  const { rows } = network.pools[flight.pool];
  const drawn = rows[Math.floor((hash(trip.world, flight.id) / 2 ** 32) * rows.length)];
  const outcome = { ...ON_SCHEDULE, ...drawn };
  const leg = fly(flight, outcome, network);
  const tried = { ...trip, leg, outcome, attempts: trip.attempts + 1, booked: trip.booked.slice(1) };
  return settle(tried, flight);
}

function fly(flight, row, network) {
  const untimed = { flight: flight.id, departure: null, arrival: null, resolved_airport: null };
  if (row.cancelled) return { ...untimed, resolved_airport: flight.origin };
  if (row.dep_delay === null) return untimed;
  const departure = flight.depart + row.dep_delay;
  const delay = row.diverted ? row.div_delay : row.arr_delay;
  const elapsed = row.diverted ? row.div_elapsed : null;
  const arrival =
    delay !== null ? flight.arrive + delay : elapsed !== null ? departure + elapsed : null;
  const lost = row.diverted && !row.reached;
  const needsArrival = !lost || network.untimed_diversion !== "unresolved_diversion";
  if (arrival === null && needsArrival) return untimed;
  return { ...untimed, departure, arrival, resolved_airport: lost ? row.div_airport : flight.dest };
}

function settle(trip, flight) {
  const { horizon, rebook_delay } = trip.request;
  const { departure, arrival } = trip.leg;
  const end = (reason, clock) => ({ ...trip, reason, clock: Math.min(clock, horizon) });
  if (trip.outcome.cancelled) {
    if (rebook_delay === undefined) return end("cancelled", flight.depart);
    return carryOn({ ...trip, booked: [], clock: Math.min(flight.depart + rebook_delay, horizon) });
  }
  if (departure === null) return end("invalid_outcome", flight.depart);
  if (departure < trip.clock) return end("missed_departure", trip.clock);
  if (arrival === null) return end("unresolved_diversion", departure);
  if (arrival <= departure) return end("invalid_outcome", departure);
  if (trip.outcome.diverted && !trip.outcome.reached) return end("unresolved_diversion", arrival);
  if (arrival > horizon) return end("horizon", horizon);
  return carryOn({ ...trip, airport: flight.dest, clock: arrival });
}

function carryOn(trip) {
  const { destination, horizon, max_attempts, buffer, network } = trip.request;
  const next = network.flights.find((flight) => flight.id === trip.booked[0]);
  const end = (reason) => ({ ...trip, reason });
  if (trip.airport === destination) return end("arrived");
  if (trip.clock === horizon) return end("horizon");
  if (trip.attempts >= max_attempts) return end("max_attempts");
  if (next && trip.clock + buffer > next.depart) return end("missed_connection");
  return bookable(trip).length ? trip : end("no_candidates");
}

function rewardTerms({ reason, clock, request: { ready, deadline, horizon } }) {
  if (reason !== "arrived") return { deadline: 0, arrival: 0, earliness: 0 };
  const earliness = (0.1 * (horizon - clock)) / (horizon - ready);
  return { deadline: clock <= deadline ? 0.8 : 0, arrival: 0.1, earliness };
}

module.exports = { makeRequest, hash, start, bookable, step, rewardTerms };
