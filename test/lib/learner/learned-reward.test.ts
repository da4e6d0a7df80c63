// GAIL's reward and curiosity, against values worked out by hand.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import * as rl from "steady-rl";
import { A2C, Box, Dict, Discrete, ExpertDataset, gailOptions, gailReward, rnd } from "steady-rl";
import { RolloutBuffer } from "../../../lib/buffers/rollout-buffer.js";
import { COMPILED, ENGINES, openEngine } from "../../support/engines.js";
import { Script } from "../../support/tasks.js";
import { Scripted } from "../../support/worlds.js";

const near = (values) => values.map((x) => expect.closeTo(x, 4));
const softplus = (x) => Math.log1p(Math.exp(x));
const sigmoid = (x) => 1 / (1 + Math.exp(-x));

/** A model with a critic of 0 that plays `steps` in each rollout, and shows what its update is given. */
function probe(steps, options, parameters, weights?) {
  const seen = {};
  const imitates = "expertDataset" in options;
  const Probe = rl.defineAlgorithm({
    name: "Probe",
    options: { ...A2C.optionSchema.properties, ...(imitates && gailOptions) },
    networks: A2C.definition.networks,
    data: rl.rollout(imitates ? { reward: gailReward } : {}),
    update: {
      programs({ compile, data }) {
        if (weights) data.weighRows()(weights);
        const before = () => void (seen.returns = [...data.buffer.slots.returns.data]);
        return { before, step: compile(A2C.definition.update).run };
      },
    },
  });
  const model = new Probe("MlpPolicy", new Script(steps), {
    ...{ nSteps: steps.length, learningRate: 0, normalize: false, seed: 0 },
    ...{ policyKwargs: { netArch: [] }, ...options },
  });
  onTestFinished(() => model.dispose());
  const all = model.getParameters();
  for (const [name, data] of Object.entries({ "value_net.weight": [0], ...parameters }))
    all[name].data.set(data);
  model.setParameters(all);
  const callback = { onUpdate: ({ metrics }) => void (seen.metrics = { ...metrics }) };
  return async () => {
    await model.learn(steps.length, { callback });
    const parameter = (name) => [...model.getParameters()[name].data];
    return { ...seen, parameter };
  };
}

const to = (x, more = {}) => ({ observation: [x], ...more });

describe.each(ENGINES)("GAIL's reward on %s", (engine) => {
  // These weights ignore the action.
  const logit = (x) => 2 * Math.tanh(Math.tanh(x)) - 0.5;
  const ADVERSARY = {
    "adversary.0.weight": [1, 0, 0],
    "adversary.2.weight": [1],
    "adversary.out.weight": [2],
    "adversary.out.bias": [-0.5],
  };
  const expertOf = (terminated, observations = [[1], [1], [1]], weights?) =>
    ExpertDataset.fromEpisodes(new Script(), [
      { observations, actions: [0, 0], terminated, weights },
    ]);
  const imitate = (steps, options, weights?) =>
    probe(
      steps,
      {
        engine,
        gamma: 0.5,
        hiddenSizeAdversary: 1,
        dStepsize: 0,
        expertDataset: expertOf(false),
        ...options,
      },
      ADVERSARY,
      weights,
    );
  const earned = (x) => 0.5 * softplus(logit(x));

  test("is (1 − γ) times −log(1 − D), whatever the env pays", async () => {
    const { returns } = await imitate([to(2, { reward: 7 }), to(0, { reward: -9 })], {})();
    expect(returns).toEqual(near([earned(0) + 0.5 * earned(2), earned(2)]));
  });

  test("adds γ log(1 + e/p) at an end state, and nothing at a time limit", async () => {
    const steps = [to(0), to(0, { truncated: true }), to(0), to(0, { terminated: true })];
    // The expert ends once in 2 steps, and the policy once in 4.
    const last = earned(0) + 0.5 * Math.log(1 + 2);
    const { returns } = await imitate(steps, { expertDataset: expertOf(true) })();
    expect(returns).toEqual(near([1.5 * earned(0), earned(0), earned(0) + 0.5 * last, last]));
    expect((await imitate(steps, {})()).returns[3]).toBeCloseTo(earned(0), 5);
  });

  test("counts the endings of earlier rollouts, but less", async () => {
    const steps = [to(0), to(0), to(0), to(0, { terminated: true })];
    const next = imitate(steps, { expertDataset: expertOf(true) });
    await next();
    steps[1].terminated = true;
    // Four steps hold two of the expert's endings, of the ten that are remembered.
    const kept = Math.exp(-2 / 10);
    const rate = (kept + 2) / (4 * kept + 4);
    expect((await next()).returns[3]).toBeCloseTo(earned(0) + 0.5 * Math.log1p(0.5 / rate), 5);
  });

  test("comes from a discriminator that descends the cross-entropy, less an entropy bonus", async () => {
    const options = { adversaryEntcoeff: 0.25, dStepsize: 0.125 };
    const { metrics, parameter } = await imitate([to(0), to(0)], options)();
    const [own, theirs] = [sigmoid(logit(0)), sigmoid(logit(1))];
    const entropy = (p) => -p * Math.log(p) - (1 - p) * Math.log(1 - p);
    const loss =
      -Math.log(1 - own) - Math.log(theirs) - (0.25 * (entropy(own) + entropy(theirs))) / 2;
    expect(metrics).toMatchObject({ generatorAccuracy: 1, expertAccuracy: 1 });
    expect(metrics.adversaryLoss).toBeCloseTo(loss, 5);
    // Adam's first step has the length of its rate. It raises the logit of the expert's observation.
    expect(parameter("adversary.out.weight")).toEqual(near([2.125]));
  });

  test("leaves out the rows of weight 0, the expert's too", async () => {
    const withGarbage = async (x) => {
      const steps = [to(x), to(0, { terminated: x > 0 }), to(0), to(0, { terminated: true })];
      const expertDataset = expertOf(true, [[1], [x], [1]], [1, 0]);
      const options = { expertDataset, dStepsize: 0.1, dStep: 2 };
      const { returns, metrics, parameter } = await imitate(steps, options, [1, 0, 1, 1])();
      return [returns.toSpliced(1, 1), metrics.adversaryLoss, parameter("adversary.0.weight")];
    };
    expect(await withGarbage(3)).toEqual(await withGarbage(-3));
  });

  test.runIf(engine === COMPILED)("trains the discriminator on one rollout in gStep", async () => {
    const next = imitate([to(0), to(0)], { gStep: 2, dStepsize: 0.125 });
    const weights = [];
    for (let i = 0; i < 3; i++) weights.push(...(await next()).parameter("adversary.out.weight"));
    expect(weights[1]).toBe(weights[0]);
    expect(weights[2]).toBeGreaterThan(weights[1]);
  });
});

describe.each(ENGINES)("curiosity on %s", (engine) => {
  // The predictor says 0 and the target 2z, so the distance is 2|z|.
  const NETWORKS = { "rnd.predictor.out.weight": [0], "rnd.target.out.weight": [2] };
  const explore = (steps, options, weights?) =>
    probe(
      steps,
      {
        engine,
        gamma: 0.5,
        gaeLambda: 0,
        intrinsicReward: rnd({ netArch: [], featuresDim: 1 }),
        intrinsicCoef: 3,
        intrinsicLearningRate: 0,
        ...options,
      },
      NETWORKS,
      weights,
    );
  // Mean 10 and variance 2, so z is (−1, −1, 2)/√2. The distances have mean 4√2/3 and deviation 2/3.
  const STEPS = [to(9, { reward: 1 }), to(9), to(12, { terminated: true })];
  const BONUS = [-1, -1, 2].map((x) => (3 * 0.5 * x) / Math.SQRT2);

  test("adds the standardised distance at the observation that each step led to", async () => {
    const { returns, metrics } = await explore(STEPS, {})();
    expect(returns).toEqual(near([1 + BONUS[0], BONUS[1], BONUS[2]]));
    expect(metrics.novelty).toBeCloseTo((4 * Math.SQRT2) / 3, 5);
  });

  test("standardises by all the observations so far", async () => {
    const steps = [to(0), to(2)];
    const next = explore(steps, {});
    await next();
    steps.splice(0, 2, to(4), to(6));
    // 0, 2, 4 and 6 have mean 3 and variance 5.
    expect((await next()).metrics.novelty).toBeCloseTo((2 * (1 + 3)) / 2 / Math.sqrt(5), 5);
  });

  test("gives no bonus where nothing changes", async () => {
    const { returns } = await explore([to(0.1), to(0.1), to(0.1)], {})();
    expect(returns).toEqual([0, 0, 0]);
  });

  test("trains the predictor towards the target, which stays", async () => {
    const { parameter } = await explore(STEPS, { intrinsicLearningRate: 0.25 })();
    expect(parameter("rnd.predictor.out.weight")).toEqual(near([0.25]));
    expect(parameter("rnd.target.out.weight")).toEqual([2]);
  });

  test("leaves out the rows of weight 0", async () => {
    const { returns } = await explore([to(500), ...STEPS], {}, [0, 1, 1, 1])();
    expect(returns.slice(1)).toEqual(near([1 + BONUS[0], BONUS[1], BONUS[2]]));
  });
});

test("among many agents, each one's end state goes with its own last action", async () => {
  const world = new Scripted([
    { observations: { a: [1] } },
    { observations: { b: [2] } },
    { observations: { a: [3] } },
    { observations: { b: [4] } },
    { observations: { b: [5] }, terminated: { a: true }, truncated: { b: true } },
  ]);
  const episode = { observations: [[1], [3]], actions: [0, 0], terminated: true };
  const expertDataset = ExpertDataset.fromEpisodes(world, [episode]);
  const options = { nSteps: 2, gamma: 0.5, gaeLambda: 0, nEpochs: 1, dStepsize: 0, expertDataset };
  const model = new rl.GAIL("MlpPolicy", world, { ...options, policyKwargs: { netArch: [] } });
  const zeros = model.getParameters(["value_net", "adversary.out"]);
  for (const { data } of Object.values(zeros)) data.fill(0);
  model.setParameters(zeros, { exactMatch: false });
  const replaced = vi.spyOn(RolloutBuffer.prototype, "replaceRewards");
  await model.learn(4);
  // D is ½. The expert ends once in 2 steps, and the agents once in 4.
  const earned = 0.5 * Math.LN2;
  expect([...replaced.mock.calls[0][0]]).toEqual(
    near([earned, earned, earned + 0.5 * Math.log(3), earned]),
  );
});

test.each(ENGINES)(
  "flatRows shrinks images, and gives actions as the env takes them, on %s",
  async (name) => {
    const observationSpace = new Box({ low: 0, high: 255, shape: [1, 35, 2], dtype: "uint8" });
    const actionSpace = new Dict({
      amount: new Box({ low: [0, 0, -Infinity], high: [10, 10, Infinity] }),
      choice: new Discrete(2, { start: 5 }),
      count: new Box({ low: 0, high: 4, shape: [1], dtype: "int32" }),
    });
    const engine = await openEngine(name);
    onTestFinished(() => engine.dispose());
    const slots = { image: engine.slot([1, 70], "uint8"), actions: engine.slot([1, 5]) };
    const row = engine.slot([1, 34 + 6]);
    const program = engine.compile(slots, { row }, ({ image, actions }) => ({
      row: rl.flatRows({ observationSpace, actionSpace }, { observations: [image] }, actions),
    }));
    slots.image.data.forEach((_, i) => (slots.image.data[i] = i));
    slots.actions.data.set([2.5, 14, 30, 1, 2.8]);
    for (const slot of Object.values(slots)) slot.upload();
    program.run();
    await row.download();
    // Pixels 0 and 1 hold (0, 1) and (2, 3), and the odd one at the end is dropped.
    const pixels = Array.from({ length: 34 }, (_, i) => (4 * (i >> 1) + 1 + (i % 2)) / 255);
    expect([...row.data]).toEqual(near([...pixels, -0.5, 1, 30, 0, 1, 0.5]));
  },
);
