import { expect, test } from "vitest";
import {
  Box,
  Discrete,
  ExpertDataset,
  GAIL,
  PPO2,
  evaluatePolicy,
  makeVecEnv,
  rnd,
} from "steady-rl";

/** Action 1 goes forwards and 0 back. Only the far end pays, and it ends the episode. */
class Corridor {
  actionSpace = new Discrete(2);

  constructor(length, limit) {
    Object.assign(this, { length, limit });
    this.observationSpace = new Box({ low: 0, high: length, shape: [1] });
  }

  reset() {
    this.place = this.steps = 0;
    return { observation: [0] };
  }

  step(action) {
    this.place = Math.max(0, this.place + 2 * action - 1);
    const [terminated, truncated] = [this.place === this.length, ++this.steps === this.limit];
    return { observation: [this.place], reward: +terminated, terminated, truncated };
  }
}

/** The share of episodes that reach the far end. */
async function successOf(Class, makeEnv, timesteps, options) {
  const env = await makeVecEnv(makeEnv, { nEnvs: 4 });
  const model = new Class("MlpPolicy", env, { nSteps: 128, seed: 0, threads: 1, ...options });
  await model.learn(timesteps);
  const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes: 20 });
  model.dispose();
  return meanReward;
}

test("GAIL ends its episodes if the expert does, and stalls if it does not", async () => {
  const makeEnv = () => new Corridor(4, 20);
  const walk = { observations: [[0], [1], [2], [3]], actions: [1, 1, 1, 1] };
  const expertDataset = ExpertDataset.fromEpisodes(makeEnv(), [walk]);
  const success = (expertTerminated) =>
    successOf(GAIL, makeEnv, 10_000, { expertDataset, expertTerminated });
  expect(await success(true)).toBe(1);
  expect(await success(false)).toBe(0);
});

test("curiosity finds a reward that PPO2 alone never meets", async () => {
  const makeEnv = () => new Corridor(40, 60);
  expect(await successOf(PPO2, makeEnv, 20_000, { intrinsicReward: rnd() })).toBe(1);
  expect(await successOf(PPO2, makeEnv, 20_000, {})).toBe(0);
});
