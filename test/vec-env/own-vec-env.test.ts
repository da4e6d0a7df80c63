import { expect, test, vi } from "vitest";
import { Batch, DQN, Discrete, PPO2, VecNormalize, evaluatePolicy } from "steady-rl";
import type { OwnVecEnv, VecStepResult } from "steady-rl";
import { NUMBER, TINY } from "../support/tasks.js";

/** Two envs whose episodes end after three steps that pay 1 each. */
function ownVecEnv(change: Partial<VecStepResult> = {}): OwnVecEnv & { seeds: unknown[] } {
  let time = 0;
  const observe = () => Batch.from(NUMBER, [[time], [time]]);
  return {
    numEnvs: 2,
    observationSpace: NUMBER,
    actionSpace: new Discrete(2),
    seeds: [],
    reset(options) {
      this.seeds.push(options.seed);
      time = 0;
      return observe();
    },
    step() {
      time = (time + 1) % 3;
      const dones = [time === 0, time === 0];
      const flags = { dones, terminated: dones, truncated: [false, false] };
      const rewards = Float64Array.of(1, 1);
      return { observations: observe(), rewards, infos: [{}, {}], ...flags, ...change };
    },
  };
}

test.each([
  [PPO2, TINY, (env) => env],
  [PPO2, TINY, (env) => new VecNormalize(env)],
  [DQN, { seed: 0, learningStarts: 8, bufferSize: 50 }, (env) => env],
])("five members are enough to train, save and evaluate: %#", async (Class, options, wrap) => {
  const env = ownVecEnv();
  const model = await new Class("MlpPolicy", wrap(env), options).learn(48);
  expect([model.numEpisodes, env.seeds]).toEqual([16, [0]]);
  const loaded = await Class.load(await model.serialize(), { env: ownVecEnv() });
  expect((await loaded.learn(16)).numTimesteps).toBe(64);
  expect((await evaluatePolicy(model, ownVecEnv())).meanReward).toBe(3);
});

test.each([(env) => env, (env) => new VecNormalize(env)])(
  "a load keeps the parameter that it was given: %#",
  async (wrap) => {
    vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    const site = (capacity: number) => {
      const env = ownVecEnv();
      const state = { capacity, steps: 0 };
      return {
        ...env,
        state,
        step: (actions) => (state.steps++, env.step(actions)),
        getState: () => ({ ...state }),
        setState: (saved) => (Object.assign(state, saved), env.reset({})),
      };
    };
    const trainOn = async (bytes, env) =>
      (await (await PPO2.load(bytes, { env: wrap(env) })).learn(16)).serialize();
    const first = await new PPO2("MlpPolicy", wrap(site(1000)), TINY).learn(16);
    const [same, other] = [site(1000), site(9000)];
    await trainOn(await trainOn(await first.serialize(), same), other);
    expect(other.state.capacity).toBe(9000);
    expect(same.state).toEqual({ capacity: 1000, steps: 2 * other.state.steps });
  },
);

test("training notices that its owner has played on it", async () => {
  const env = ownVecEnv();
  const model = await new PPO2("MlpPolicy", env, TINY).learn(16);
  await env.step(Batch.from(env.actionSpace, [0, 0]));
  await model.learn(16);
  expect(env.seeds).toHaveLength(2);
});

test.each([
  [{ observations: [[0], [0]] }, /must give a Batch of 2 rows/],
  [{ truncated: undefined }, /gave undefined as truncated/],
  [{ dones: [true, true], truncated: [true, true] }, /no terminalObservation/],
])("a step that gives %o is explained", async (change, message) => {
  await expect(new PPO2("MlpPolicy", ownVecEnv(change), TINY).learn(16)).rejects.toThrow(message);
});

test("what it lacks is named", async () => {
  const partial = { ...ownVecEnv(), reset: undefined };
  expect(() => new PPO2("MlpPolicy", partial)).toThrow(/lacks reset\(\)/);
  const env = new PPO2("MlpPolicy", ownVecEnv()).getEnv();
  await expect(env.getAttr("level")).rejects.toThrow(/getAttr\(\).*has none/);
});
