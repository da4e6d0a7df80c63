import * as rl from "steady-rl";
import { describe, expect, onTestFinished, test } from "vitest";
import { ALGORITHMS } from "../../../lib/algorithms/index.js";
import { minibatches } from "../../../lib/imitation/cloning/minibatches.js";
import { CueRecall } from "../../support/cue-recall.js";
import { COMPILED } from "../../support/engines.js";
import { MaskedQuiz, NUMBER, Quiz, TINY } from "../../support/tasks.js";
import { fitFor } from "../../support/turns.js";

const { Box, Dict, Discrete, ExpertDataset, PPO2, VecFrameStack, VecNormalize } = rl;
const { evaluatePolicy, makeVecEnv, recordExpert } = rl;

const balance = ([x, speed, angle, spin]) => +(0.1 * x + 0.3 * speed + 3 * angle + spin > 0);
const shortPoles = () => makeVecEnv("CartPole-v1", { seed: 0, envOptions: { maxEpisodeSteps: 7 } });
const STILL = { nEpochs: 1, learningRate: () => 0 };
const mean = (values) => values.reduce((a, b) => a + b) / values.length;

describe("the loss is that of the policy as it plays", () => {
  test.each([
    ["MlpPolicy", "bare", (env) => env],
    ["MlpPolicy", "stacked, normalised", (env) => new VecNormalize(new VecFrameStack(env, 3))],
    ["MlpPolicy", "normalised, stacked", (env) => new VecFrameStack(new VecNormalize(env), 3)],
    ["MlpLstmPolicy", "stacked", (env) => new VecFrameStack(env, 2)],
  ])("%s, %s", async (policy, _, wrap) => {
    const env = wrap(await shortPoles());
    const policyKwargs = {
      netArch: [],
      orthoInit: false,
      ...(policy === "MlpLstmPolicy" && { lstmHiddenSize: 4 }),
    };
    const model = new PPO2(policy, env, { seed: 0, engine: COMPILED, policyKwargs });
    const dataset = await recordExpert(balance, env, { nEpisodes: 5, seed: 0 });
    // Episodes of 7 steps span several sequences, so the state has to be carried.
    const sizes = policy === "MlpPolicy" ? { batchSize: 8 } : { batchSize: 6, sequenceLength: 3 };
    const result = await model.pretrain(dataset, { ...STILL, ...sizes, validationData: dataset });

    const chances = [];
    const normalizer = [env, env.venv].find((layer) => layer instanceof VecNormalize);
    if (normalizer) normalizer.training = false;
    let observations = await env.reset({ seed: 0 });
    let state = null;
    for (const action of dataset.actions) {
      const seen = model.inspect(observations, { state });
      chances.push(seen.probabilities[action]);
      ({ state } = seen);
      ({ observations } = await env.step([action]));
    }
    const loss = mean(chances.map((chance) => -Math.log(chance)));
    expect(result.loss).toBeCloseTo(loss, 5);
    expect(result.validationLoss).toBeCloseTo(loss, 5);
    expect(result.accuracy).toBeCloseTo(mean(chances.map((chance) => +(chance > 0.5))), 5);
  });

  test("continuous actions are clipped, scaled to their bounds and weighted", async () => {
    const env = new Quiz(NUMBER, new Box({ low: 0, high: 10, shape: [1] }));
    const model = new PPO2("MlpPolicy", env, { ...TINY, normalize: false });
    const dataset = ExpertDataset.fromEpisodes(env, [
      { observations: [0, 0, 0], actions: [[5], [30], null], weights: [1, 3, 9] },
    ]);
    // The new policy's mean is 0 at 0: (1 · (5 / 5)² + 3 · (10 / 5)²) / 4 = 3.25
    const { loss, accuracy } = await model.pretrain(dataset, STILL);
    expect([loss, accuracy]).toEqual([expect.closeTo(3.25, 5), undefined]);
  });
});

describe("it learns", () => {
  const shown = new Box({ low: -1, high: 1, shape: [1] });
  const tasks = {
    choices: [() => new MaskedQuiz(), (forbidden) => (forbidden + 1) % 4],
    amounts: [
      () =>
        new Quiz(
          shown,
          new Box({ low: 2, high: 6, shape: [1] }),
          ([x], [a]) => +(Math.abs(4 + x - a) < 0.2),
        ),
      ([x]) => [4 + x],
    ],
  };
  const REFUSED = [
    "ACER amounts",
    "DQN amounts",
    "DDPG choices",
    "TD3 choices",
    "QRDQN amounts",
    "TQC choices",
    "CrossQ choices",
    "AlphaZero amounts",
  ];
  const cases = [...new Set(Object.values(ALGORITHMS))]
    .filter((Algorithm) => !Algorithm.takesEnvSource)
    .flatMap((Algorithm) => Object.keys(tasks).map((task) => [Algorithm.name, task, Algorithm]))
    .filter(([name, task]) => !REFUSED.includes(`${name} ${task}`));

  test.each(cases)("%s, %s", async (_, task, Algorithm) => {
    const [makeEnv, expert] = tasks[task];
    const model = new Algorithm("MlpPolicy", fitFor(Algorithm, makeEnv()), {
      seed: 0,
      policyKwargs: { netArch: [16] },
      ...(Algorithm.name === "ARS" && { zeroPolicy: false }),
    });
    const before = model.getParameters();
    const dataset = await recordExpert(expert, makeEnv(), { nEpisodes: 200, seed: 0 });
    await model.pretrain(dataset, { nEpochs: 60, batchSize: 16, learningRate: rl.linear(0.03, 0) });
    const loaded = await rl.loadModel(await model.serialize());
    const { meanReward } = await evaluatePolicy(loaded, makeEnv(), { nEvalEpisodes: 50, seed: 1 });
    expect(meanReward).toBe(1);
    expect(model.numTimesteps).toBe(0);
    if (task === "choices") expect(() => loaded.predict(0)).toThrow("trained with action masks");

    const after = model.getParameters();
    for (const name in after) {
      if (/^critic|^value\.|mlp_extractor.value|^log_std/.test(name))
        expect(after[name], name).toEqual(before[name]);
      if (/_target/.test(name))
        expect(after[name], name).toEqual(after[name.replace("_target", "")]);
    }
    model.dispose();
  });

  test("a CartPole expert, to a score of 475 with no RL", async () => {
    const dataset = await recordExpert(balance, "CartPole-v1", { nEpisodes: 20, seed: 0 });
    const model = new PPO2("MlpPolicy", "CartPole-v1", { seed: 0 });
    await model.pretrain(dataset);
    const { meanReward } = await evaluatePolicy(model, "CartPole-v1", {
      nEvalEpisodes: 20,
      seed: 1,
    });
    expect(meanReward).toBeGreaterThanOrEqual(475);
  });

  test.each(["PPO2", "DQN"])(
    "a recurrent %s, from a label at the end of each sequence",
    async (name) => {
      const env = new CueRecall({ blanks: 4 });
      const episodes = Array.from({ length: 64 }, () => {
        const observations = [env.reset().observation];
        while (observations.length < 6) observations.push(env.step(0).observation);
        return { observations, actions: [null, null, null, null, null, env.cue] };
      });
      const policyKwargs = { lstmHiddenSize: 8, netArch: [] };
      const model = new rl[name]("MlpLstmPolicy", env, { seed: 0, policyKwargs });
      await model.pretrain(ExpertDataset.fromEpisodes(env, episodes), { learningRate: 0.03 });
      expect((await evaluatePolicy(model, env, { nEvalEpisodes: 30 })).meanReward).toBe(1);
    },
  );

  test("mixed actions from a Dict of observations", async () => {
    const actionSpace = new Dict({ amount: shown, kind: new Discrete(2, { start: 3 }) });
    const expert = ({ x, flag }) => ({ amount: [x[0] / 2], kind: 3 + flag });
    const pays = (seen, { amount, kind }) =>
      +(kind === 3 + seen.flag && Math.abs(amount[0] - seen.x[0] / 2) < 0.1);
    const env = new Quiz(new Dict({ x: shown, flag: new Discrete(2) }), actionSpace, pays);
    const model = new PPO2("MultiInputPolicy", env, { seed: 0, policyKwargs: { netArch: [] } });
    const dataset = await recordExpert(expert, env, { nEpisodes: 100, seed: 0 });
    await model.pretrain(dataset, { nEpochs: 100, learningRate: 0.03 });
    expect((await evaluatePolicy(model, env, { nEvalEpisodes: 30 })).meanReward).toBe(1);
    expect(model.getParameters().log_std.data).toEqual(Float32Array.of(0));
  });
});

describe("pretrain", () => {
  const env = new Quiz(NUMBER, new Discrete(2));
  const labelled = (action, values = [1, 1]) =>
    ExpertDataset.fromEpisodes(
      env,
      values.map((x) => ({ observations: [x], actions: [action] })),
    );
  const newModel = (options = {}) => new PPO2("MlpPolicy", env, { ...TINY, ...options });

  test("refuses keepBest with nothing to validate on", async () => {
    const dataset = await recordExpert(balance, "CartPole-v1", { nEpisodes: 1 });
    const model = new PPO2("MlpPolicy", "CartPole-v1");
    await expect(model.pretrain(dataset, { keepBest: true, validationSplit: 0 })).rejects.toThrow(
      /keepBest, which would have no effect/,
    );
  });

  test("ends with the best epoch's weights, unless keepBest is false", async () => {
    for (const [keepBest, kept] of [
      [true, 1],
      [false, 3],
    ]) {
      const model = newModel();
      const seen = [];
      const result = await model.pretrain(labelled(0), {
        validationData: labelled(1),
        keepBest,
        onEpoch: () => seen.push(model.getParameters()) < 3,
      });
      expect([result.epoch, result.history.length]).toEqual([kept, 3]);
      expect(model.getParameters()).toEqual(seen[kept - 1]);
      expect(seen[0]).not.toEqual(seen[2]);
    }
  });

  test("held-out episodes reach neither the weights nor the normaliser", async () => {
    const run = async (values) => {
      const normalized = new VecNormalize(await makeVecEnv(() => env));
      const model = new PPO2("MlpPolicy", normalized, TINY);
      await model.pretrain(labelled(0, values), { validationSplit: 0.25, keepBest: false });
      return JSON.stringify([model.getParameters(), normalized.normalizer.getStatistics()]);
    };
    const values = [1, 2, 3, 4];
    const usual = await run(values);
    const ignored = [];
    for (const i of values.keys()) ignored.push((await run(values.with(i, 50))) === usual);
    expect(ignored.filter(Boolean)).toHaveLength(1);
  });

  test("learn goes on from the cloned weights, and frozen ones stay", async () => {
    const model = await newModel({ learningRate: 1e-9, frozenParameters: ["mlp_extractor"] }).learn(
      8,
    );
    const name = "mlp_extractor.policy_net.0.weight";
    const frozen = model.getParameters()[name];
    await model.pretrain(labelled(1), { nEpochs: 50, learningRate: 0.1 });
    await model.learn(8);
    expect(model.inspect([1]).probabilities[1]).toBeGreaterThan(0.99);
    expect(model.getParameters()[name]).toEqual(frozen);
  });

  test.each(["A3C", "IMPALA"])("%s's running actors go on with the cloned policy", async (name) => {
    const poles = { source: "CartPole-v1", envOptions: { maxEpisodeSteps: 100 }, normalize: true };
    const options = { seed: 0, nWorkers: 1, envsPerWorker: 2, learningRate: 1e-9 };
    const model = await new rl[name]("MlpPolicy", poles, options).learn(100);
    onTestFinished(() => model.dispose());
    await model.pretrain(await recordExpert(balance, "CartPole-v1", { nEpisodes: 4, seed: 0 }));
    const lengths = [];
    const onEpisodeEnd = ({ episode }) => void lengths.push(episode.length);
    await model.learn(10_000, { callback: { onEpisodeEnd } });
    // A policy that has learned nothing lasts about 22 steps.
    expect(mean(lengths.slice(-20))).toBeGreaterThan(90);
  });

  test("a signal or a loss that is not finite leaves the last whole epoch", async () => {
    const model = newModel();
    const stop = new AbortController();
    const options = { signal: stop.signal, onEpoch: () => stop.abort() };
    expect((await model.pretrain(labelled(0), options)).history).toHaveLength(1);
    await expect(model.pretrain(labelled(0), options)).rejects.toThrow(/abort/);

    const wide = new Quiz(NUMBER, NUMBER);
    const linearModel = new PPO2("MlpPolicy", wide, { policyKwargs: { netArch: [] } });
    const before = linearModel.getParameters();
    const huge = ExpertDataset.fromEpisodes(wide, [{ observations: [1], actions: [1e30] }]);
    await expect(linearModel.pretrain(huge)).rejects.toThrow(rl.TrainingError);
    expect(linearModel.getParameters()).toEqual(before);
  });

  const other = (observationSpace, actionSpace, observation, action) =>
    ExpertDataset.fromEpisodes({ observationSpace, actionSpace }, [
      { observations: [observation], actions: [action] },
    ]);
  test.each([
    ["expert.npz", {}, /needs an ExpertDataset/],
    [labelled(0), { n_epochs: 1 }, /Use "nEpochs"/],
    [labelled(0), { learningRate: -1 }, /given -1 as learningRate/],
    [labelled(0), { sequenceLength: 4 }, /has no memory/],
    [labelled(0, [1]), { validationSplit: 0.5 }, /only one/],
    [labelled(null), {}, /No step of the 2 training episodes/],
    [
      other(new rl.MultiBinary(2), new Discrete(2), [0, 1], 0),
      {},
      /observations have the shape \[2\]/,
    ],
    [other(NUMBER, new Discrete(3), 0, 2), {}, /Row 0 of the dataset's actions.*2 is not in/],
    [other(NUMBER, NUMBER, 0, 0.5), {}, /0.5 is not in Discrete/],
  ])("refuses mistake %#", async (dataset, options, message) => {
    await expect(newModel().pretrain(dataset, options)).rejects.toThrow(message);
  });

  describe("on data from other bounds", () => {
    const box = (low, high, dtype) => new Box({ low, high, shape: [1], dtype });
    const [unit, open] = [box(0, 1), box(-Infinity, Infinity, "float64")];
    const clone = (...recording) =>
      new PPO2("MlpPolicy", new Quiz(unit, box(-2, 2)), TINY).pretrain(other(...recording), STILL);

    test.each([
      ["rescaled actions", [unit, box(-1, 1), 0, 0.5], /actions were recorded in Box\(-1, 1/],
      ["actions in degrees", [unit, open, 0, 45], /actions have 45 in row 0/],
      ["bytes for fractions", [box(0, 255, "uint8"), open, 200, 0], /observations have 200/],
      ["normalised observations", [open, open, -1.5, 0], /observations have -1.5/],
    ])("refuses %s", (_, recording, message) =>
      expect(clone(...recording)).rejects.toThrow(message),
    );

    test.each([
      ["values within the model's bounds", [open, open, 0.5, 2.01]],
      ["an env that exceeds its own bounds", [unit, box(-2, 2, "float64"), 7, 7]],
    ])("takes %s", async (_, recording) => expect((await clone(...recording)).epoch).toBe(1));
  });
});

test("windows deal each row once and in order, and cut only runs that cannot fit", () => {
  const random = new rl.Random(0);
  for (let trial = 0; trial < 100; trial++) {
    const [lanes, length] = [1 + random.integer(4), 1 + random.integer(6)];
    const lengths = Int32Array.from({ length: 1 + random.integer(9) }, () => 1 + random.integer(9));
    const firsts = lengths.map((_, run) => 100 * run);
    const sequences = { firsts, lengthOf: (first) => lengths[first / 100] };
    const [dealt, previous] = [[], []];
    for (const { rows, starts, mask } of minibatches(sequences, lanes, length)) {
      rows.forEach((row, place) => {
        if (!mask[place]) return;
        expect(starts[place]).toBe(+(row % 100 === 0));
        if (row % 100 > 0) expect(previous[place % lanes]).toBe(row - 1);
        if (row % 100 > 0 && place < lanes)
          expect(lengths[Math.floor(row / 100)]).toBeGreaterThan(length);
        dealt.push((previous[place % lanes] = row));
      });
    }
    const all = [...firsts].flatMap((first, run) =>
      Array.from({ length: lengths[run] }, (_, i) => first + i),
    );
    expect(dealt.toSorted((a, b) => a - b)).toEqual(all);
  }
});
