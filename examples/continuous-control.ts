// DDPG and TD3 on actions with uneven bounds, each training once per episode.
import {
  DDPG,
  NormalActionNoise,
  OrnsteinUhlenbeckActionNoise,
  TD3,
  evaluatePolicy,
} from "steady-rl";
import Hover from "./envs/hover.js";

const quick = process.argv.includes("--quick");

const shared = {
  // After each episode, a gradient step for each of its transitions.
  trainFreq: [1, "episode"],
  gradientSteps: -1,
  gamma: 0.95,
  batchSize: 64,
  bufferSize: 50_000,
  policyKwargs: { netArch: [64, 64] },
  seed: 0,
} as const;

// Noise is in units of half of each action's range.
const models = [
  new DDPG("MlpPolicy", new Hover(), {
    ...shared,
    actionNoise: new OrnsteinUhlenbeckActionNoise({ sigma: 0.5 }),
    actorLearningRate: 3e-4,
    criticLearningRate: 1e-3,
    prioritizedReplay: true,
  }),
  new TD3("MlpPolicy", new Hover(), {
    ...shared,
    actionNoise: new NormalActionNoise({ sigma: 0.2 }),
  }),
];

for (const model of models) {
  await model.learn(quick ? 300 : 20_000, { progressBar: true });
  const { meanReward, successRate } = await evaluatePolicy(model, new Hover(), {
    nEvalEpisodes: 50,
    seed: 1,
  });
  console.log(
    `${model.algorithm}: ${meanReward.toFixed(2)}, and ${(100 * successRate!).toFixed(0)}% end on target`,
  );
}
