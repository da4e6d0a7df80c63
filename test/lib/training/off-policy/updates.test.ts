import { join } from "node:path";
import { expect, test } from "vitest";
import {
  Box,
  DDPG,
  DQN,
  Dict,
  Discrete,
  EvalCallback,
  SAC,
  TD3,
  TrainingError,
  linear,
  loadModel,
  makeVecEnv,
} from "steady-rl";
import { UNIT, create } from "../../../support/small-models.js";
import { MaskedQuiz, Quiz, Script } from "../../../support/tasks.js";
import { temporaryFolder } from "../../../support/temporary-folder.js";

/** The first dotted parts of the names of the parameters that `work` changes. */
async function changedBy(model, work) {
  const before = model.getParameters();
  await work();
  const changed = Object.entries(model.getParameters()).filter(([name, { data }]) =>
    data.some((x, i) => x !== before[name].data[i]),
  );
  return [...new Set(changed.map(([name]) => name.split(".")[0]))];
}

async function updatesOf(options, timesteps, nEnvs = 1) {
  const env = await makeVecEnv(() => new Script([{}, {}, { terminated: true }], UNIT), { nEnvs });
  const seen = [];
  const onUpdate = ({ numTimesteps, metrics }) =>
    void seen.push(`${numTimesteps}:${metrics.nUpdates}`);
  await create(DDPG, env, options).learn(timesteps, { callback: { onUpdate } });
  return seen.join(" ");
}

test("trainFreq, gradientSteps and learningStarts set when they come", async () => {
  expect(await updatesOf({ trainFreq: 2, gradientSteps: 3, learningStarts: 4 }, 11, 2)).toBe(
    "8:3 12:6",
  );
  expect(await updatesOf({ trainFreq: [2, "episode"], gradientSteps: -1 }, 7)).toBe("6:6 12:12");
  expect(await updatesOf({ trainFreq: [2, "episode"], gradientSteps: -1 }, 7, 2)).toBe("6:6 12:12");
});

test.each([
  [{ actorLearningRate: 0, tau: 0 }, ["critic", "log_ent_coef"]],
  [{ criticLearningRate: linear(0, 0), tau: 0, entCoef: 0.1 }, ["actor"]],
  [{ frozenParameters: ["actor"], targetUpdateInterval: 5 }, ["critic", "log_ent_coef"]],
  [{ targetUpdateInterval: 4 }, ["actor", "critic", "critic_target", "log_ent_coef"]],
])("SAC with %o changes %o", async (options, parts) => {
  const model = create(SAC, "Pendulum-v1", options);
  expect(await changedBy(model, () => model.learn(4))).toEqual(parts);
});

test.each([
  [DQN, "CnnLstmPolicy", new Discrete(2)],
  [SAC, "MultiInputPolicy", UNIT],
  [TD3, "CnnPolicy", UNIT],
])(
  "%o trains the filters of a %s, under prioritized n-step replay",
  async (Class, policy, actionSpace) => {
    const image = new Box({ low: 0, high: 255, shape: [36, 36, 1], dtype: "uint8" });
    const space =
      policy === "MultiInputPolicy" ? new Dict({ image, mode: new Discrete(3) }) : image;
    const recurrent = Class === DQN ? { sequenceLength: 2, burnIn: 1 } : {};
    const policyKwargs = {
      netArch: [],
      featuresDim: 16,
      ...(Class === DQN && { lstmHiddenSize: 4 }),
    };
    const options = {
      ...recurrent,
      policyKwargs,
      prioritizedReplay: true,
      nSteps: 2,
      batchSize: 2,
      bufferSize: 9,
    };
    const model = create(Class, new Quiz(space, actionSpace, () => 1), options, policy);
    const filters = () =>
      Object.entries(model.getParameters()).filter(([name]) =>
        /^(?!\w+_target).*cnn\.0\.weight/.test(name),
      );
    const before = filters();
    await model.learn(4);
    expect(before).toHaveLength(Class === DQN ? 1 : 2);
    filters().forEach((filter, i) => expect(filter).not.toEqual(before[i]));
  },
);

test("SAC's fixed entCoef changes during learn, and a learned one takes over after it", async () => {
  const model = create(SAC, "Pendulum-v1", { entCoef: 0.5 });
  const seen = [];
  const onUpdate = ({ metrics }) => {
    seen.push(metrics.entCoef);
    model.setOptions({ entCoef: 0.25 });
    expect(() => model.setOptions({ entCoef: "auto" })).toThrow(/while learn/);
  };
  await model.learn(2, { callback: { onUpdate } });
  expect(seen).toEqual([0.5, 0.25]);
  model.setOptions({ entCoef: "auto" });
  expect(await changedBy(model, () => model.learn(1))).toContain("log_ent_coef");
});

test("a loss that overflows stops training, and leaves the last good weights", async () => {
  const model = create(TD3, new Script([{ reward: 1e30 }], UNIT), { prioritizedReplay: true });
  const learning = () => expect(model.learn(4)).rejects.toThrow(TrainingError);
  expect(await changedBy(model, learning)).toEqual([]);
  model.replayBuffer.clear();
  model.setEnv(new Script([{ reward: 1 }], UNIT));
  expect(await changedBy(model, () => model.learn(4))).toContain("critic");
});

test("a best model has no buffer, and refills one with its own actions before it trains on", async () => {
  const folder = temporaryFolder();
  const model = create(DQN, new MaskedQuiz(), { learningStarts: 20 });
  await model.learn(40, {
    callback: new EvalCallback(new MaskedQuiz(), { evalFreq: 40, bestModelSavePath: folder }),
  });
  const best = await loadModel(join(folder, "best_model.zip"), { env: new MaskedQuiz() });
  expect(best.replayBuffer.size).toBe(0);
  expect(await changedBy(best, () => best.learn(20))).toEqual([]);
  expect(await changedBy(best, () => best.learn(4))).toEqual(["q_net"]);
});
