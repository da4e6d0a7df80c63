import { describe, expect, test } from "vitest";
import {
  Batch,
  OptionError,
  PPO2,
  UsageError,
  VecFrameStack,
  evaluatePolicy,
  loadModel,
  makeEnv,
  makeVecEnv,
} from "steady-rl";
import { expectNear } from "../../support/reference.js";

const ID = "PendulumNoVel-v1";
const policyKwargs = { lstmHiddenSize: 4, netArch: [], orthoInit: false };
const model = new PPO2("MlpLstmPolicy", ID, { seed: 0, policyKwargs });
const X = [0.6, 0.8];
const best = (observation, options) =>
  model.predict(observation, { deterministic: true, ...options });
const first = best(X, { state: null });
const second = best(X, { state: first.state });

describe("predict", () => {
  test("returns a new state each time, on which the next action depends", () => {
    // h and c, for actor and critic.
    expect(first.state).toHaveLength(4 * 2 * 2);
    expect(second.action).not.toEqual(first.action);
    expect(best(X, { state: null })).toEqual(first);
    expect(best(X, { state: [...first.state] })).toEqual(second);
    expect(best(X, { state: second.state, episodeStart: true })).toEqual(first);
  });

  test.each([3, 70, 129])(
    "keeps the %d rows of a Batch apart, and takes its episode starts",
    (size) => {
      const rows = Array.from({ length: size }, (_, row) => [Math.cos(row), Math.sin(row)]);
      const batch = Batch.from(model.observationSpace, rows);
      const before = best(batch, { state: null });
      batch.episodeStarts = rows.map((_, row) => row % 3 === 1);
      const after = best(batch, { state: before.state });
      const alone = rows.map((row, i) =>
        best(row, { state: i % 3 === 1 ? null : best(row, { state: null }).state }),
      );
      expectNear(
        after.action.data,
        alone.map(({ action }) => action[0]),
      );
      expectNear(
        after.state,
        alone.flatMap(({ state }) => [...state]),
      );
    },
  );

  test("points to the agent when a model of stacked frames is given one", async () => {
    const env = await makeVecEnv(ID, { nEnvs: 2 });
    const stacked = new PPO2("MlpLstmPolicy", new VecFrameStack(env, 4), { policyKwargs });
    for (const frame of [X, await env.reset()]) {
      expect(() => stacked.predict(frame, { state: null })).toThrow(/4 stacked frames.*agent\(\)/);
    }
    expect(() => stacked.predict([1, 2, 3], { state: null })).toThrow(/length 8/);
  });

  test("refuses to forget silently", async () => {
    const env = await makeVecEnv(ID, { nEnvs: 2 });
    const { action } = model.predict(await env.reset(), { state: null });
    const { observations } = await env.step(action);
    expect(() => model.predict(X)).toThrow(UsageError);
    expect(() => model.predict(X, { episodeStart: true })).toThrow(/state: null/);
    expect(() => model.predict(X, { state: null, episodeStart: false })).toThrow(/mid-episode/);
    expect(() => model.predict(observations, { state: null })).toThrow(/row 0 is in mid-episode/);
    expect(model.predict(observations, { state: null, episodeStart: true }).state).toHaveLength(32);
  });

  test.each([
    { state: [1, 2] },
    { state: 3 },
    { state: new Float32Array(16).fill(NaN) },
    { state: new Array(16).fill("1") },
    { state: null, episodeStart: "yes" },
    { state: null, episodeStart: [true, true] },
  ])("refuses %j", (options) => {
    expect(() => model.predict(X, options)).toThrow(OptionError);
  });

  test("is the same after a save and a load", async () => {
    const loaded = await loadModel(await model.serialize());
    expect(loaded.predict(X, { deterministic: true, state: first.state })).toEqual(second);
  });
});

describe("an agent", () => {
  test("keeps a state of its own until it is reset", () => {
    const [agent, other] = [1, 2].map(() => model.agent({ deterministic: true }));
    const actions = [agent.act(X), other.act(X), agent.act(X)];
    agent.reset();
    expect([...actions, agent.act(X)]).toEqual(
      [first, first, second, first].map((one) => one.action),
    );
  });

  test("moves to another number of envs only where their episodes start", () => {
    const agent = model.agent({ deterministic: true });
    const pair = Batch.from(model.observationSpace, [X, X]);
    agent.act(X);
    expect(() => agent.act(pair)).toThrow(/agent.reset\(\)/);
    pair.episodeStarts = [true, true];
    expectNear(agent.act(pair).at(1), first.action);
  });

  test("lets evaluatePolicy score as a loop that passes the state does", async () => {
    const env = makeEnv(ID, { maxEpisodeSteps: 6 });
    const expected = [{ seed: 5 }, {}].map((options) => {
      let [step, state, total] = [env.reset(options), null, 0];
      while (!step.truncated) {
        const prediction = best(step.observation, { state });
        [step, state] = [env.step(prediction.action), prediction.state];
        total += step.reward;
      }
      return total;
    });
    const { episodeRewards } = await evaluatePolicy(model, env, { nEvalEpisodes: 2, seed: 5 });
    expectNear(episodeRewards, expected);
  });
});
