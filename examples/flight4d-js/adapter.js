// Speaks flightspec's protocol (docs/protocol.md) for engine.js:
//
//   flightspec check --cmd "node examples/flight4d-js/adapter.js"
//
// The engine takes a scenario, so its outputs are enough. With --state it shows its aircraft too.

const readline = require("node:readline");
const { Flight4D } = require("./engine.js");

const SHOWS_STATE = process.argv.includes("--state");
const STATE = "x y altitude velocity heading hold_left pulse_left t_target t_exit_actual".split(" ");
const instances = new Map();

const array = (dtype, data) => ({ $type: "array", dtype, shape: [data.length], data });
const mask = (env) => array("bool", env.actionMasks());
const state = (env) => env.aircraft().map((aircraft) => STATE.map((name) => aircraft[name]));

function typed(info) {
  const [dt_exit, d_alt_exit] = [info.dt_exit, info.d_alt_exit].map((data) => array("float64", data));
  return { ...info, dt_exit, d_alt_exit };
}

function make({ on, kwargs }) {
  const env = new Flight4D(kwargs);
  instances.set(on, env);
  return {
    action_space: { type: "Discrete", n: env.nActions },
    observation_space: { type: "Box", dtype: "float32", shape: [env.observationSize], low: -1, high: 1 },
  };
}

function reset(env, { seed, options }) {
  const { observation, info } = env.reset({ seed, scenario: options?.scenario });
  return [array("float32", observation), typed(info)];
}

function step(env, action) {
  const { observation, reward, terminated, truncated, info } = env.step(action);
  return [array("float32", observation), reward, terminated, truncated, typed(info)];
}

const METHODS = { action_masks: mask, set_n_range: (env, lo, hi) => env.setNRange(lo, hi) ?? null };

function attempt(action) {
  try {
    return { value: action() };
  } catch (error) {
    // A RangeError is what Python calls a ValueError.
    const bases = error instanceof RangeError ? ["ValueError"] : [];
    return { error: { type: error.name, bases, message: error.message, traceback: error.stack } };
  }
}

function* answer(call) {
  const env = instances.get(call.on);
  function transition(move) {
    const reply = attempt(move);
    if ("error" in reply) return reply;
    if (call.watch.includes("mask")) reply.mask = attempt(() => mask(env));
    if (call.watch.includes("state") && SHOWS_STATE) reply.state = attempt(() => state(env));
    return reply;
  }

  if (call.op === "start") {
    yield { value: { protocol: 1, lacks: [] } };
  } else if (call.op === "make") {
    yield attempt(() => make(call));
  } else if (call.op === "reset") {
    yield transition(() => reset(env, call));
  } else if (call.op === "step") {
    for (const action of call.actions) {
      const reply = transition(() => step(env, action));
      const halt = "error" in reply || reply.value[2] || reply.value[3];
      yield { ...reply, halt };
      if (halt) return;
    }
  } else {
    yield attempt(() => METHODS[call.method](env, ...call.args));
  }
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  for (const reply of answer(JSON.parse(line))) console.log(JSON.stringify(reply));
});
