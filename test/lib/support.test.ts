// Every algorithm with every kind of policy and space. docs/support.md is made from the outcomes.
import { isDeepStrictEqual } from "node:util";
import { format, resolveConfig } from "prettier";
import { describe, expect, test } from "vitest";
import { ALGORITHMS, SteadyError, loadModel, makeVecEnv } from "steady-rl";
import { GIVEN } from "../../core/options/index.js";
import { featuresPolicy, headPolicy, noisyFeatures } from "../support/custom-networks.js";
import { withExpert } from "../support/experts.js";
import SpacesEnv, { ACTIONS, OBSERVATIONS } from "../support/spaces-env.js";
import { fitFor } from "../support/turns.js";

const CLASSES = Object.fromEntries(
  Object.values(ALGORITHMS).map((Class) => [Class.optionSchema.title, Class]),
);

/** A kind may need certain `observations`, or the algorithm's `usualActions`. */
const POLICIES = {
  MlpPolicy: { policy: "MlpPolicy" },
  CnnPolicy: { policy: "CnnPolicy", observations: "An image" },
  MultiInputPolicy: { policy: "MultiInputPolicy", observations: "Dict" },
  "Their `Ln` forms": { policy: "MlpLnPolicy" },
  "Their `Lstm` forms": { policy: "MlpLstmPolicy" },
  "Their `LnLstm` forms": { policy: "MultiInputLnLstmPolicy", observations: "Tuple" },
  "A GRU core": { policy: "MlpPolicy", core: "gru" },
  "A custom extractor": { policy: "MlpPolicy", extractor: noisyFeatures, observations: "Box" },
  "A custom policy that gives features": {
    policy: featuresPolicy,
    observations: "Box",
  },
  "A custom policy with its own head": {
    policy: headPolicy,
    observations: "Box",
    usualActions: true,
  },
};

const AXES = { kind: POLICIES, observations: OBSERVATIONS, actions: ACTIONS };

/** Each algorithm takes those that it has, and then updates every parameter within `TIMESTEPS`. */
const BRIEF = {
  seed: 0,
  threads: 1,
  nWorkers: 1,
  envsPerWorker: 2,
  nSteps: 3,
  batchSize: 6,
  nEpochs: 1,
  sequenceLength: 3,
  burnIn: 1,
  bufferSize: 32,
  learningStarts: 8,
  trainFreq: 2,
  targetUpdateInterval: 2,
  replayStart: 0,
  replayRatio: 1,
  coldIter: 1,
  kfacBlockSize: 8,
  cgMaxSteps: 3,
  nCriticUpdates: 1,
  nDelta: 2,
  simulations: 3,
};
const TIMESTEPS = 24;

const supportFile = (name) => new URL(`../support/${name}`, import.meta.url);

/** Looking at a module's spaces takes a process, so models that have workers share what was seen. */
const workersEnvs = {};

function envFor(Class, spaces) {
  if (!Class.takesEnvSource)
    return makeVecEnv(() => fitFor(Class, new SpacesEnv(spaces)), { nEnvs: 2 });
  const source = { module: supportFile("spaces-env.js"), options: spaces };
  return (workersEnvs[JSON.stringify(spaces)] ??= new Class("MlpPolicy", source).getEnv());
}

/** A3C's workers need the code of a network with a training mode. */
const networkFor = (Class, network) =>
  Class.name === "A3C" && typeof network === "function"
    ? {
        module: supportFile("custom-networks.js"),
        export: "byName",
        options: { name: network.name },
      }
    : network;

async function build(Class, { kind, observations, actions }) {
  const { core } = POLICIES[kind];
  const [policy, extractor] = ["policy", "extractor"].map((part) =>
    networkFor(Class, POLICIES[kind][part]),
  );
  const env = await envFor(Class, { observations, actions });
  const options = Object.entries(BRIEF).filter(([name]) => name in Class.optionSchema.properties);
  const policyKwargs = { netArch: [16], featuresDim: 16, lstmHiddenSize: 4, core, extractor };
  // As in a preset, some of these have no effect on some policies.
  return new Class(policy, env, {
    ...Object.fromEntries(options),
    ...withExpert(Class, env),
    policyKwargs,
    [GIVEN]: [],
  });
}

const refusalOf = (Class, setup) =>
  build(Class, setup).then(
    (model) => void model.dispose(),
    (error) => error,
  );

/** For each axis, the constructor's error at each value, or undefined. The other axes are plain. */
async function survey(Class) {
  const plain = { kind: "MlpPolicy", observations: "Box", actions: "Discrete" };
  if (await refusalOf(Class, plain)) plain.actions = "Box";
  const refusals = { kind: {}, observations: {}, actions: {} };
  for (const [axis, values] of Object.entries(AXES)) {
    for (const value of Object.keys(values)) {
      const setup = { ...plain, [axis]: value };
      setup.observations = POLICIES[setup.kind].observations ?? setup.observations;
      refusals[axis][value] = await refusalOf(Class, setup);
    }
  }
  return { refusals, usualActions: plain.actions };
}

/** Few setups that between them hold each value that was accepted, since each one is compiled. */
function setupsOf({ refusals, usualActions }) {
  const [kinds, observations, actions] = Object.values(refusals).map((ofAxis) =>
    Object.keys(ofAxis).filter((value) => !ofAxis[value]),
  );
  const setups = [];
  const untried = (axis, values) => values.find((one) => setups.every((s) => s[axis] !== one));
  const needed = kinds.map((kind) => POLICIES[kind].observations);
  const spare = observations.filter((one) => !needed.includes(one));
  while (untried("kind", kinds) ?? untried("observations", spare) ?? untried("actions", actions)) {
    const kind = untried("kind", kinds) ?? "MlpPolicy";
    setups.push({
      kind,
      observations: POLICIES[kind].observations ?? untried("observations", spare) ?? "Box",
      actions: POLICIES[kind].usualActions
        ? usualActions
        : (untried("actions", actions) ?? actions[setups.length % actions.length]),
    });
  }
  return setups;
}

const SURVEYS = {};
for (const [name, Class] of Object.entries(CLASSES)) SURVEYS[name] = await survey(Class);

describe.each(Object.keys(CLASSES))("%s", (name) => {
  // Starting a worker for each takes long, so those are trained by `npm run test:interop`.
  const isThisRuns =
    Boolean(CLASSES[name].takesEnvSource) === Boolean(process.env.STEADY_RL_TEST_WORKERS);
  test.runIf(isThisRuns).each(setupsOf(SURVEYS[name]))(
    "trains, saves, loads and predicts: $kind, from $observations to $actions",
    async (setup) => {
      const model = await build(CLASSES[name], setup);
      const before = model.getParameters();
      const after = (await model.learn(TIMESTEPS)).getParameters();
      // The batch norm in noisyFeatures cancels the bias before it.
      const learnable = Object.keys(before).filter((key) => !key.endsWith("hidden.bias"));
      expect(learnable.filter((key) => isDeepStrictEqual(before[key], after[key]))).toEqual([]);

      const loaded = await loadModel(await model.serialize());
      expect(isDeepStrictEqual(loaded.getParameters(), after)).toBe(true);
      const env = new SpacesEnv(setup);
      const { observation } = env.reset();
      const options = { state: null, actionMask: env.actionMask?.() };
      expect(loaded.inspect(observation, options)).toEqual(model.inspect(observation, options));
      const best = (each) => each.predict(observation, { ...options, deterministic: true });
      expect(best(loaded)).toEqual(best(model));
      env.step(best(loaded).action);
      for (const each of [model, loaded]) each.dispose();
    },
  );

  const refused = Object.entries(SURVEYS[name].refusals).flatMap(([axis, ofAxis]) =>
    Object.entries(ofAxis).flatMap(([value, error]) => (error ? { axis, value, error } : [])),
  );
  test.each(refused)("refuses $value ($axis), and names one that takes it", (refusal) => {
    const { axis, value, error } = refusal;
    expect(error).toBeInstanceOf(SteadyError);
    const able = Object.keys(CLASSES).filter((other) => !SURVEYS[other].refusals[axis][value]);
    expect(error.message).toMatch(new RegExp(`\\b(${able.join("|")})\\b`));
  });
});

const INTRO = `# What each algorithm takes

<!-- Made by a test. Update it with: npx vitest run lib/support --update -->

With each ✓, a test trains the algorithm, saves it, loads it and predicts. A blank is refused by
the constructor, with an error that says what to use instead. [Policies](policies.md) explains the rows.`;

const HEADINGS = { kind: "Policies", observations: "Observations", actions: "Actions" };

test("docs/support.md is current", async () => {
  const names = Object.keys(CLASSES);
  const sections = Object.entries(AXES).map(([axis, values]) => {
    const rows = Object.keys(values).map((value) => [
      value.replace(/^[A-Z]\w\w+(?= with|$)/, "`$&`"),
      ...names.map((name) => (SURVEYS[name].refusals[axis][value] ? "" : "✓")),
    ]);
    const lines = [["", ...names], ["-", ...names.map(() => ":-:")], ...rows];
    return `## ${HEADINGS[axis]}\n\n${lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}`;
  });
  const style = { ...(await resolveConfig(import.meta.filename)), parser: "markdown" };
  const page = await format([INTRO, ...sections].join("\n\n"), style);
  await expect(page).toMatchFileSnapshot("../../docs/support.md");
});
