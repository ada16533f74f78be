// Play the test vectors: node vectors.js [FOLDER]. It stops at the first difference, and exits 1.
const fs = require("node:fs");
const { Flight4D } = require("./engine.js");

function compare(actual, expected, tolerance, where) {
  if (typeof expected === "object") {
    if (Array.isArray(expected)) compare(actual?.length, expected.length, null, `${where}.length`);
    for (const key in expected) compare(actual?.[key], expected[key], tolerance, `${where}.${key}`);
  } else if (actual !== expected) {
    const margin = tolerance ? tolerance.absolute + tolerance.relative * Math.abs(expected) : 0;
    const close = [actual, expected].every(Number.isFinite) && Math.abs(actual - expected) <= margin;
    if (!close) throw new Error(`${where} is ${actual}, expected ${expected}`);
  }
}

const folder = process.argv[2] ?? `${__dirname}/../../spec/flight4d/vectors`;
for (const file of fs.readdirSync(folder).filter((name) => name.endsWith(".json"))) {
  const { tolerances, episodes } = JSON.parse(fs.readFileSync(`${folder}/${file}`, "utf8"));
  for (const { name, config, scenario, start, steps } of episodes) {
    const env = new Flight4D(config);
    [start, ...steps].forEach(({ action, ...expected }, step) => {
      const actual = { ...(step ? env.step(action) : env.reset({ scenario })), mask: env.actionMasks().map(Number) };
      for (const key in expected) compare(actual[key], expected[key], tolerances[key], `${name}, step ${step}: ${key}`);
    });
  }
  console.log(`${file}: ${episodes.length} episodes agree`);
}
