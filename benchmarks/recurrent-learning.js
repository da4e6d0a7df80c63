// Whether the actor-critics learn, also with memory and gSDE: node benchmarks/recurrent-learning.js [TASK ...]
// SEEDS=0,1,2 sets the seeds. A run ends once its score is reached, and is then scored afresh.
import { ALGORITHMS, VecNormalize, evaluatePolicy, makeVecEnv } from "steady-rl";
import { presetFor } from "../dist/lib/cli/training/presets.js";
import { CueRecall, MaskedCueRecall, RECALL_SETTINGS } from "../test/support/cue-recall.js";

const preset = (algo, env, score) => ({
  algo,
  env,
  score,
  ...presetFor(ALGORITHMS[algo].optionSchema.title, env),
});
const recall = (algo, env = () => new CueRecall()) => ({
  algo,
  env,
  score: 0.95,
  policy: "MlpLstmPolicy",
  ...RECALL_SETTINGS[algo],
});
/** The same task, which a policy without memory must fail. */
const forgetful = (task) => ({ ...task, policy: "MlpPolicy", mustFail: true });

const TASKS = {
  "cartpole-no-vel": preset("ppo", "CartPoleNoVel-v1", 475),
  "cartpole-no-vel-mlp": forgetful(preset("ppo", "CartPoleNoVel-v1", 475)),
  "pendulum-no-vel": preset("ppo", "PendulumNoVel-v1", -300),
  "ppo-recall": recall("ppo"),
  "ppo-recall-mlp": forgetful(recall("ppo")),
  "ppo-recall-masked": recall("ppo", () => new MaskedCueRecall()),
  "ppo-recall-pixels": {
    ...recall("ppo", () => new CueRecall({ pixels: 36 })),
    policy: "CnnLstmPolicy",
    learningRate: 1e-3,
  },
  "a2c-recall": recall("a2c"),
  "a2c-recall-mlp": forgetful(recall("a2c")),
  "acktr-recall": recall("acktr"),
  "acktr-recall-mlp": forgetful(recall("acktr")),
  "acer-recall": recall("acer"),
  "acer-recall-mlp": forgetful(recall("acer")),
  "acktr-cartpole": preset("acktr", "CartPole-v1", 475),
  "acer-cartpole": preset("acer", "CartPole-v1", 475),
  "acktr-pendulum": preset("acktr", "Pendulum-v1", -250),
  "ppo-sde-pendulum": preset("ppo", "Pendulum-v1", -250),
  "ppo-sde-mountain-car": preset("ppo", "MountainCarContinuous-v0", 85),
  "a2c-sde-pendulum": preset("a2c", "Pendulum-v1", -250),
  "a2c-sde-mountain-car": preset("a2c", "MountainCarContinuous-v0", 85),
};

async function train(task, seed) {
  const {
    algo,
    env: source,
    score,
    mustFail,
    timesteps,
    nEnvs = 1,
    normalize,
    policy = "MlpPolicy",
    ...options
  } = task;
  const bare = await makeVecEnv(source, { nEnvs, seed });
  const env = normalize ? new VecNormalize(bare, { gamma: options.gamma ?? 0.99 }) : bare;
  const model = new ALGORITHMS[algo](policy, env, { ...options, seed, threads: 1 });
  const evaluate = async (nEvalEpisodes, envSeed) => {
    const fresh = await makeVecEnv(source, { nEnvs: 8, seed: envSeed });
    return (await evaluatePolicy(model, fresh, { nEvalEpisodes })).meanReward;
  };
  let due = 0;
  const onUpdate = ({ numTimesteps }) => {
    if (mustFail || numTimesteps < due) return true;
    due = numTimesteps + timesteps / 25;
    const fallsShort = async (episodes) => (await evaluate(episodes, numTimesteps)) < score;
    return fallsShort(8).then((short) => short || fallsShort(48));
  };
  await model.learn(timesteps, { callback: { onUpdate } });
  const meanReward = await evaluate(100, 10_000_000);
  model.dispose();
  return { meanReward, timesteps: model.numTimesteps };
}

const seeds = (process.env.SEEDS ?? "0,1,2").split(",").map(Number);
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TASKS)) {
  const { score, mustFail = false } = TASKS[name];
  const rewards = [];
  for (const seed of seeds) {
    const { meanReward, timesteps } = await train(TASKS[name], seed);
    console.log(`${name}, seed ${seed}: ${meanReward.toFixed(2)} after ${timesteps} steps`);
    rewards.push(meanReward);
  }
  const median = rewards.sort((a, b) => a - b)[rewards.length >> 1];
  console.log(`${name}: median ${median.toFixed(2)}, ${mustFail ? "must miss" : "needs"} ${score}`);
  if (median < score !== mustFail) process.exitCode = 1;
}
