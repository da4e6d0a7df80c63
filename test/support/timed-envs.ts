import { DummyVecEnv, PPO2 } from "steady-rl";
import { Script, TINY } from "./tasks.js";

/** An env whose episodes last `length` steps. `step` and `last` give parts of those steps' results. */
export function episodesOf(length: number, step = {}, last = {}) {
  const steps = Array.from({ length }, () => ({ reward: 1, ...step }));
  return new Script([...steps.slice(1), { ...steps[0], terminated: true, ...last }]);
}

/** An env whose episodes last one step and pay these rewards in turn. */
export function paying(...rewards: number[]) {
  return new Script(rewards.map((reward) => ({ reward, terminated: true })));
}

/** A quick PPO2, by default on one env with episodes of 5 steps. */
export function tinyModel({ nEnvs = 1, env = () => episodesOf(5), ...options } = {}) {
  const envs = new DummyVecEnv(Array.from({ length: nEnvs }, () => env));
  return new PPO2("MlpPolicy", envs, { ...TINY, nEpochs: 1, batchSize: 8, ...options });
}

/** A quick PPO2 on CartPole, whose env a checkpoint can restore. */
export function cartPoleModel(options = {}) {
  return new PPO2("MlpPolicy", "CartPole-v1", {
    ...TINY,
    nSteps: 32,
    nEpochs: 1,
    batchSize: 32,
    ...options,
  });
}
