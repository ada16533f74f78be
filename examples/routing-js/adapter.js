// Speaks flightspec's protocol (docs/protocol.md) for engine.js:
//
//   flightspec check --spec routing --cmd "node examples/routing-js/adapter.js"

const readline = require("node:readline");
const engine = require("./engine.js");

const WORLDS = 2 ** 31;
const instances = new Map();

function info(trip) {
  const { reason, airport, clock, attempts, world, leg, outcome, booked } = trip;
  const bookable = engine.bookable(trip);
  const reward_terms = engine.rewardTerms(trip);
  return { reason, airport, clock, attempts, world, bookable, leg, outcome, reward_terms, booked };
}

function mask({ request, trip }) {
  const { slots } = request.network;
  const full = engine.bookable(trip).length;
  const data = Array.from({ length: slots }, (_, slot) => slot < full);
  return { $type: "array", dtype: "bool", shape: [slots], data };
}

function reset(instance, seed) {
  // An unseeded reset has to follow from the last seed, so Math.random will not do.
  instance.resets = seed === null ? instance.resets + 1 : 0;
  instance.seed = seed ?? instance.seed;
  const world = seed ?? engine.hash(instance.seed, `reset:${instance.resets}`);
  instance.trip = engine.start(instance.request, world % WORLDS);
  return [null, info(instance.trip)];
}

function step(instance, slot) {
  const trip = (instance.trip = engine.step(instance.trip, slot));
  const { deadline, arrival, earliness } = engine.rewardTerms(trip);
  return [null, deadline + arrival + earliness, trip.reason !== "in_progress", false, info(trip)];
}

function make({ on, kwargs }) {
  const request = engine.makeRequest(kwargs);
  instances.set(on, { request, seed: Date.now(), resets: 0 });
  return { action_space: { type: "Discrete", n: request.network.slots } };
}

function attempt(action) {
  try {
    return { value: action() };
  } catch (error) {
    return { error: { type: error.name, message: error.message, traceback: error.stack } };
  }
}

function* answer(call) {
  const instance = instances.get(call.on);
  const watched = (reply) =>
    "value" in reply && call.watch.includes("mask")
      ? { ...reply, mask: attempt(() => mask(instance)) }
      : reply;

  if (call.op === "start") {
    yield { value: { protocol: 1, lacks: ["observation"] } };
  } else if (call.op === "make") {
    yield attempt(() => make(call));
  } else if (call.op === "reset") {
    yield watched(attempt(() => reset(instance, call.seed)));
  } else if (call.op === "step") {
    for (const slot of call.actions) {
      const reply = watched(attempt(() => step(instance, slot)));
      const halt = "error" in reply || reply.value[2];
      yield { ...reply, halt };
      if (halt) return;
    }
  } else {
    yield attempt(() => ({ action_masks: mask, step })[call.method](instance, ...call.args));
  }
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  for (const reply of answer(JSON.parse(line))) console.log(JSON.stringify(reply));
});
