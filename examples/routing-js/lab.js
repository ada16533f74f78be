// The lab's six flights, as network data in the format that the engine reads.

const ROUTES = { "west-east": ["SFO", "JFK"], "east-west": ["JFK", "SFO"] };

const cancelled = { cancelled: true, dep_delay: null, arr_delay: null };
const late = (minutes) => ({ dep_delay: minutes, arr_delay: minutes });
const balanced = (id) => [
  cancelled,
  id === "F4" ? { diverted: true, div_delay: 50, div_airport: "DEN" } : late(180),
];
const rerouted = { diverted: true, reached: true, div_delay: 240 };

// Each profile's first rows for a flight. The rest of the ten run on schedule.
const PROFILES = {
  clear: () => [],
  balanced,
  storm: (id) => [...balanced(id), cancelled, rerouted, late(120), late(60)],
};

function labNetwork(scenario = "west-east", profile = "balanced") {
  if (!Object.hasOwn(ROUTES, scenario)) throw new RangeError(`no scenario ${scenario}`);
  if (!Object.hasOwn(PROFILES, profile)) throw new RangeError(`no profile ${profile}`);
  const [origin, destination] = ROUTES[scenario];
  const flights = [
    ["F1", origin, "ORD", 45, 160],
    ["F2", origin, "DEN", 90, 200],
    ["F3", origin, destination, 150, 480],
    ["F4", origin, destination, 300, 600],
    ["F5", "DEN", destination, 260, 470],
    ["F6", "DEN", destination, 440, 650],
  ].map(([id, origin, dest, depart, arrive]) => ({ id, origin, dest, depart, arrive, pool: id }));
  const rows = (id) =>
    Array.from({ length: 10 }, (_, i) => ({ id: `${id}-donor-${i}`, ...PROFILES[profile](id)[i] }));
  const pools = Object.fromEntries(flights.map(({ id }) => [id, { rows: rows(id) }]));
  return { slots: 8, request: { origin, destination }, flights, pools };
}

module.exports = { labNetwork };
