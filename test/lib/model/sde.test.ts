import { expect, test } from "vitest";
import { A2C, Batch, Box, Discrete, OptionError, PPO2, SpaceError } from "steady-rl";
import { expectNear } from "../../support/reference.js";
import { NUMBER, Script } from "../../support/tasks.js";

const WIDE = new Box({ low: -99, high: 99, shape: [1] });

/** Its one feature is the observation, which is always 2. */
function linearModel(Class, { policyKwargs, ...options } = {}, actionSpace = WIDE) {
  const env = new Script([{ observation: [2] }], actionSpace);
  env.reset = () => ({ observation: [2] });
  const given = {
    useSde: true,
    seed: 0,
    policyKwargs: { netArch: [], ...policyKwargs },
    ...options,
  };
  return { model: new Class("MlpPolicy", env, { ...given, normalize: false }), env };
}

test("a sample repeats until the noise is reset, and the best action never changes", () => {
  const { model } = linearModel(PPO2);
  const act = (deterministic) => model.predict([2], { deterministic }).action[0];
  const [sample, best] = [act(false), act(true)];
  expect(sample).not.toBe(best);
  expect(act(false)).toBe(sample);
  model.resetNoise();
  expect(act(false)).not.toBe(sample);
  expect(act(true)).toBe(best);
});

test("each row has noise of its own, with the deviation that the density assumes", () => {
  const { model } = linearModel(PPO2, { policyKwargs: { logStdInit: Math.log(0.25) } });
  const { data } = model.predict(Batch.from(NUMBER, new Array(4000).fill([2]))).action;
  const { mean, std } = model.inspect([2]);
  const variance = data.reduce((sum, x) => sum + (x - mean[0]) ** 2, 0) / data.length;
  expectNear(std, [2 * 0.25]);
  expectNear([Math.sqrt(variance)], std, { absolute: 0.02 });
});

test("an agent draws anew for each episode", () => {
  const agent = linearModel(PPO2).model.agent();
  const batch = Batch.from(NUMBER, [[2], [2]]);
  const before = agent.act(batch).data;
  batch.episodeStarts = [false, true];
  const after = agent.act(batch).data;
  agent.reset();
  expect([after[0] === before[0], after[1] === before[1]]).toEqual([true, false]);
  expect(agent.act(batch).data[0]).not.toBe(before[0]);
});

test.each([
  [-1, [0, 5]],
  [2, [0, 2, 4, 5, 7, 9]],
])("with sdeSampleFreq %d, training draws on steps %j", async (sdeSampleFreq, expected) => {
  const { model, env } = linearModel(A2C, { sdeSampleFreq, nSteps: 5, learningRate: 0 });
  await model.learn(10);
  const actions = env.actions.map(([action]) => action);
  expect(actions.flatMap((x, step) => (x === actions[step - 1] ? [] : [step]))).toEqual(expected);
});

test("squashOutput maps tanh onto the bounds", () => {
  const space = new Box({ low: 2, high: 10, shape: [1] });
  const { model } = linearModel(PPO2, { policyKwargs: { squashOutput: true } }, space);
  const { mean } = model.inspect([50]);
  expectNear(model.predict([50], { deterministic: true }).action, [6 + 4 * Math.tanh(mean[0])]);
});

test("what gSDE cannot do is refused", () => {
  const policyKwargs = { squashOutput: true };
  expect(() => linearModel(PPO2, {}, new Discrete(2))).toThrow(SpaceError);
  expect(() => linearModel(PPO2, { policyKwargs }, NUMBER)).toThrow(/finite, different bounds/);
  expect(() => linearModel(PPO2, { policyKwargs, useSde: false })).toThrow(OptionError);
  expect(() => linearModel(PPO2).model.setOptions({ useSde: false })).toThrow(
    /useSde cannot change/,
  );
});
