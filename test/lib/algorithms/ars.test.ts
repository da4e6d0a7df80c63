import { describe, expect, test } from "vitest";
import { ARS, Box, Discrete, PPO2, VecNormalize, evaluatePolicy, linear } from "steady-rl";
import { ExpertDataset, loadModel, makeEnv, makeVecEnv } from "steady-rl";
import { ENGINES, expectNear } from "../../support/reference.js";

const WANTED = [30, -10, 20];
const scoreOf = (actions) => actions.reduce((sum, a, i) => sum - (a - WANTED[i]) ** 2, 0);

/** Shows each unit vector in turn, so a linear policy's actions are its weights. `episodes` gets them. */
class Probe {
  observationSpace = new Box({ low: 0, high: 1, shape: [3] });
  actionSpace = new Box({ low: -Infinity, high: Infinity, shape: [1] });
  #actions = [];

  constructor(readonly episodes = []) {}

  reset() {
    this.#actions = [];
    return { observation: [1, 0, 0] };
  }

  step([action]) {
    const steps = this.#actions.push(action);
    if (steps === 3) this.episodes.push(this.#actions);
    const observation = [0, +(steps === 1), +(steps === 2)];
    const reward = -((action - WANTED[steps - 1]) ** 2);
    return { observation, reward, terminated: steps === 3, truncated: false };
  }
}

const weightsOf = (model) => model.getParameters()["action_net.0.weight"].data;
const PLAIN = { seed: 0, normalize: false, nDelta: 4, deltaStd: 0.5, learningRate: 0.3 };

/** Algorithm 2 of the paper, from zero weights, with sb3-contrib's unbiased deviation. */
function expectedStep(candidates, nTop, offset = 0) {
  const pairs = candidates.slice(0, 4).map((weights, i) => ({
    delta: weights.map((x) => x / PLAIN.deltaStd),
    returns: [weights, candidates[i + 4]].map((one) => scoreOf(one) + 3 * offset),
  }));
  const top = pairs.sort((a, b) => Math.max(...b.returns) - Math.max(...a.returns)).slice(0, nTop);
  const all = top.flatMap(({ returns }) => returns);
  const mean = all.reduce((a, b) => a + b) / all.length;
  const std = Math.sqrt(all.reduce((sum, x) => sum + (x - mean) ** 2, 0) / (all.length - 1));
  const along = (i) => top.reduce((sum, { delta, returns: [a, b] }) => sum + (a - b) * delta[i], 0);
  return [0, 1, 2].map((i) => (PLAIN.learningRate / (nTop * std)) * along(i));
}

describe.each(ENGINES)("on %s", (engine) => {
  test.each([
    { nEnvs: 1, nTop: 4 },
    { nEnvs: 3, nTop: 2 },
    { nEnvs: 8, nTop: 1 },
  ])("a generation on $nEnvs envs follows its $nTop best directions", async ({ nEnvs, nTop }) => {
    const episodes = [];
    const env = await makeVecEnv(() => new Probe(episodes), { nEnvs });
    const model = await new ARS("LinearPolicy", env, { ...PLAIN, nTop, engine }).learn(1);

    expect(episodes.length).toBe(Math.ceil(8 / nEnvs) * nEnvs);
    expect(episodes.slice(4, 8)).toEqual(episodes.slice(0, 4).map((one) => one.map((x) => -x)));
    // An env that has no candidate left plays the weights as they are.
    expect(episodes.slice(8).flat().map(Math.abs)).toEqual(nEnvs === 3 ? [0, 0, 0] : []);
    expectNear(weightsOf(model), expectedStep(episodes, nTop), { relative: 1e-4 });
    model.dispose();
  });

  test("each env's row of an MLP acts as a model with those weights does", async () => {
    const episodes = [];
    const env = await makeVecEnv(() => new Probe(episodes), { nEnvs: 2 });
    const options = { ...PLAIN, nDelta: 1, zeroPolicy: false, policyKwargs: { netArch: [5, 4] } };
    const model = new ARS("MlpLnPolicy", env, { ...options, engine });
    const before = model.getParameters();
    const after = (await model.learn(1)).getParameters();
    // With one direction, the step is √2 · learningRate times it, towards the better candidate.
    const share = PLAIN.deltaStd / (Math.SQRT2 * PLAIN.learningRate);
    for (const [name, { data }] of Object.entries(after))
      data.forEach((x, i) => (data[i] = before[name].data[i] + share * (x - before[name].data[i])));
    model.setParameters(after);
    const actions = [0, 1, 2].map((i) => model.predict([0, 1, 2].map((j) => +(i === j))).action[0]);
    const [better] = episodes.sort((a, b) => scoreOf(b) - scoreOf(a));
    expectNear(actions, better, { absolute: 1e-4 });
    model.dispose();
  });
});

test.each(["normalize", "VecNormalize"])(
  "%s leaves the returns in the env's units",
  async (how) => {
    const episodes = [];
    const bare = await makeVecEnv(() => new Probe(episodes));
    const env = how === "normalize" ? bare : new VecNormalize(bare, { normObs: false });
    const normalize = how === "normalize" && { normObs: false };
    const model = await new ARS("LinearPolicy", env, { ...PLAIN, normalize }).learn(1);
    expectNear(weightsOf(model), expectedStep(episodes, 4), { relative: 1e-4 });
  },
);

test("nEvalEpisodes repeats each candidate, and deltaStd follows its schedule", async () => {
  const episodes = [];
  const options = { ...PLAIN, nEvalEpisodes: 2, deltaStd: linear(0.5, 0.1) };
  const model = new ARS("LinearPolicy", new Probe(episodes), options);
  const seen = [];
  const onUpdate = ({ metrics }) => void seen.push([metrics.deltaStd, weightsOf(model)]);
  await model.learn(96, { callback: { onUpdate } });
  expect(episodes.slice(8, 16)).toEqual(episodes.slice(0, 8));
  expect(seen.map(([std]) => std)).toEqual([0.5, expect.closeTo(0.3)]);
  expectNear(seen[0][1], expectedStep(episodes, 4), { relative: 1e-4 });
});

test("aliveBonusOffset cancels a reward for staying alive", async () => {
  const moved = async (aliveBonusOffset) => {
    const model = new ARS("LinearPolicy", "CartPole-v1", { ...PLAIN, aliveBonusOffset });
    return weightsOf(await model.learn(1)).some(Boolean);
  };
  expect([await moved(0), await moved(-1)]).toEqual([true, false]);
});

test("frozen parameters get no noise", async () => {
  const episodes = [];
  const options = { policyKwargs: { withBias: true }, frozenParameters: ["action_net.0.weight"] };
  await new ARS("LinearPolicy", new Probe(episodes), { ...PLAIN, ...options }).learn(1);
  expect(episodes.map((actions) => new Set(actions).size)).toEqual(Array(8).fill(1));
  expect(new Set(episodes.flat()).size).toBe(8);
});

test("a generation that is saved half played goes on with other envs", async () => {
  const [first, rest] = [[], []];
  const model = new ARS(
    "LinearPolicy",
    await makeVecEnv(() => new Probe(first), { nEnvs: 2 }),
    PLAIN,
  );
  await model.learn(24, { callback: ({ numTimesteps }) => numTimesteps < 8 });
  const loaded = await loadModel(await model.serialize(), { env: new Probe(rest) });
  await loaded.learn(1);
  expect([first.length, rest.length]).toEqual([2, 6]);
  expectNear(weightsOf(loaded), expectedStep([...first, ...rest], 4), { relative: 1e-4 });
});

test("a run whose episodes differ in length resumes exactly", async () => {
  const start = async () =>
    new ARS("LinearPolicy", await makeVecEnv("CartPole-v1", { nEnvs: 3 }), { seed: 0, nDelta: 2 });
  const whole = await (await start()).learn(2000);
  const half = await (await start()).learn(2000, { callback: (step) => step.numTimesteps < 700 });
  const env = await makeVecEnv("CartPole-v1", { nEnvs: 3 });
  const loaded = await loadModel(await half.serialize(), { env });
  await loaded.learn(2000 - loaded.numTimesteps);
  expect(loaded.getParameters()).toEqual(whole.getParameters());
});

test("it learns to balance a pole", async () => {
  const model = await new ARS("LinearPolicy", "CartPole-v1", { seed: 0 }).learn(60_000);
  const evaluation = { nEvalEpisodes: 10, seed: 1 };
  const { meanReward } = await evaluatePolicy(model, makeEnv("CartPole-v1"), evaluation);
  expect(meanReward).toBeGreaterThan(400);
});

test("what cannot work is refused", async () => {
  const build = (policy, options) => () => new ARS(policy, "CartPole-v1", options);
  expect(build("MlpPolicy", { nTop: 9 })).toThrow("at most nDelta");
  expect(build("MlpPolicy", { deltaStd: 0 })).toThrow("all candidates would be alike");
  expect(build("MlpPolicy", { policyKwargs: { squashOutput: true } })).toThrow("needs a Box");
  expect(build("LinearPolicy", { policyKwargs: { netArch: [4] } })).toThrow("no hidden layers");
  expect(() => new PPO2("LinearPolicy", "CartPole-v1")).toThrow("netArch: []");

  const spaces = { observationSpace: new Probe().observationSpace, actionSpace: new Discrete(2) };
  const dataset = ExpertDataset.fromEpisodes(spaces, [{ observations: [[0, 0, 1]], actions: [1] }]);
  const model = new ARS("MlpPolicy", Object.assign(new Probe(), spaces));
  await expect(model.pretrain(dataset)).rejects.toThrow("zeroPolicy: false");
});
