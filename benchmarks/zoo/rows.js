// What the zoo measures: a row for each published score, and the training that answers it.
import { readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { ALGORITHMS } from "steady-rl";
import { presetFor } from "#build/cli/training/presets.js";
import { REPLACED } from "./replaced-settings.js";

export const SEEDS = 5;

/**
 * Trainings that cost more than a few seconds, by algorithm and env. `pace` is in timesteps per
 * second on one core, and only orders the queue. `seeds` and `timesteps` cut a row short,
 * unless --full is given.
 */
const COSTLY = {
  "ppo CartPoleNoVel-v1": { pace: 4000 },
  "ppo PendulumNoVel-v1": { pace: 4000 },
  "ppo Pendulum-v1": { pace: 40_000 },
  "dqn Acrobot-v1": { pace: 900 },
  "dqn CartPole-v1": { pace: 10_000 },
  "dqn MountainCar-v0": { pace: 6000 },
  "sac MountainCarContinuous-v0": { pace: 800 },
  "sac Pendulum-v1": { pace: 200 },
  "td3 Pendulum-v1": { pace: 200 },
  "ddpg Pendulum-v1": { pace: 200 },
  "qrdqn Acrobot-v1": { pace: 1500, seeds: SEEDS, timesteps: 40_000 },
  "qrdqn CartPole-v1": { pace: 8000 },
  "qrdqn MountainCar-v0": { pace: 3000 },
  "tqc MountainCarContinuous-v0": { pace: 1000, seeds: SEEDS, timesteps: 20_000 },
  "tqc Pendulum-v1": { pace: 400, seeds: SEEDS, timesteps: 8000 },
  "crossq MountainCarContinuous-v0": { pace: 3000 },
  "crossq Pendulum-v1": { pace: 400, seeds: SEEDS, timesteps: 8000 },
  "ppo gym:LunarLander-v3": { pace: 8000, seeds: 2 },
  "dqn gym:LunarLander-v3": { pace: 1200 },
  "ppo gym:HalfCheetah-v4": { pace: 2000, seeds: 1 },
  "sac gym:HalfCheetah-v4": { pace: 200, seeds: 1, timesteps: 50_000 },
  "td3 MountainCarContinuous-v0": { pace: 10_000 },
  "ddpg MountainCarContinuous-v0": { pace: 10_000 },
};
const USUAL_PACE = 100_000;

/** The figures are from RL Baselines3 Zoo (sb3) and RL Baselines Zoo (sb2): see docs/scores.md. */
const PUBLISHED = parse(readFileSync(new URL("published.csv", import.meta.url)), {
  columns: true,
  cast: true,
});

/**
 * Each has `trainings`: the whole one and then, for a costly row, a lesser one. Rows whose trainings
 * have equal settings share their runs.
 */
export const ROWS = PUBLISHED.map(({ algo, env, zoo, timesteps: budget, mean, deterministic }) => {
  const algorithm = ALGORITHMS[algo].optionSchema.title;
  const { pace = USUAL_PACE, ...less } = COSTLY[`${algo} ${env}`] ?? {};
  const training = ({ seeds = SEEDS, timesteps = budget }) => ({
    settings: { algo, env, ...presetFor(algorithm, env), timesteps },
    seeds,
    seconds: timesteps / pace,
  });
  return {
    name: `${algo}/${env}/${zoo}`,
    algorithm,
    env,
    published: { zoo, budget, mean },
    actions: deterministic === "true" ? "deterministic" : "sampled",
    trainings: less.seeds ? [training({}), training(less)] : [training({})],
  };
});

/** Rows again, with the settings that were published for them in place of our preset. */
export const REPLACED_ROWS = Object.entries(REPLACED).map(([name, published]) => {
  const row = ROWS.find((one) => one.name === name);
  const trainings = row.trainings.map(({ settings: { algo, env, timesteps }, ...rest }) => ({
    ...rest,
    settings: { algo, env, ...published, timesteps },
    // A Gymnasium row is too slow to run twice in full.
    ...(env.startsWith("gym:") && { seeds: 1 }),
  }));
  return { ...row, name: `${name}/published`, trainings };
});
