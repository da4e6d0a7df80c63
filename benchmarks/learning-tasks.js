import { ALGORITHMS } from "steady-rl";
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
/** Workers need the task as a module. */
const recallModule = (name) => ({
  module: new URL("../test/support/cue-recall.js", import.meta.url),
  export: name,
});
/** The same task, which a policy without memory must fail. */
const forgetful = (task) => ({ ...task, policy: "MlpPolicy", every: Infinity, mustFail: true });

/** Few steps suffice, and scores vary much, so these are tried often and on many episodes. */
const offPolicy = (algo, env, score, every) => ({
  ...preset(algo, env, score),
  every,
  trialEpisodes: 100,
});

/** Beside the keys that `train` in learning.js names, a task has its algorithm's options. */
export const TASKS = {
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
  "a3c-recall": recall("a3c", recallModule("CueRecall")),
  "a3c-recall-mlp": forgetful(recall("a3c", recallModule("CueRecall"))),
  "impala-recall": recall("impala", recallModule("CueRecall")),
  "impala-recall-mlp": forgetful(recall("impala", recallModule("CueRecall"))),
  "impala-recall-masked": recall("impala", recallModule("MaskedCueRecall")),
  "a3c-cartpole": preset("a3c", "CartPole-v1", 475),
  "impala-cartpole": preset("impala", "CartPole-v1", 475),
  "impala-td-lambda-cartpole": {
    ...preset("impala", "CartPole-v1", 475),
    targets: "tdLambda",
    traceLambda: 0.95,
  },
  "a3c-acrobot": preset("a3c", "Acrobot-v1", -100),
  "impala-acrobot": preset("impala", "Acrobot-v1", -100),
  "a3c-pendulum": preset("a3c", "Pendulum-v1", -250),
  "impala-pendulum": preset("impala", "Pendulum-v1", -250),
  "acktr-cartpole": preset("acktr", "CartPole-v1", 475),
  "acer-cartpole": preset("acer", "CartPole-v1", 475),
  "acktr-pendulum": preset("acktr", "Pendulum-v1", -250),
  "ppo-sde-pendulum": preset("ppo", "Pendulum-v1", -250),
  "ppo-sde-mountain-car": preset("ppo", "MountainCarContinuous-v0", 85),
  "a2c-sde-pendulum": preset("a2c", "Pendulum-v1", -250),
  "a2c-sde-mountain-car": preset("a2c", "MountainCarContinuous-v0", 85),
  "dqn-cartpole": offPolicy("dqn", "CartPole-v1", 475, 1024),
  "dqn-mountain-car": offPolicy("dqn", "MountainCar-v0", -110, 2000),
  "sac-cartpole": offPolicy("sac", "CartPole-v1", 475, 2500),
  "sac-pendulum": offPolicy("sac", "Pendulum-v1", -180, 500),
  "td3-pendulum": offPolicy("td3", "Pendulum-v1", -180, 500),
  "ddpg-pendulum": offPolicy("ddpg", "Pendulum-v1", -180, 500),
  "sac-mountain-car": offPolicy("sac", "MountainCarContinuous-v0", 90, 2000),
  // The RL Zoo's settings. STEADY_RL_PYTHON must have gymnasium, box2d-py and pygame.
  "ppo-lunar-lander": {
    algo: "ppo",
    env: "gym:LunarLander-v3",
    score: 200,
    timesteps: 1_000_000,
    every: Infinity,
    nEnvs: 16,
    nSteps: 1024,
    batchSize: 64,
    gaeLambda: 0.98,
    gamma: 0.999,
    nEpochs: 4,
    entCoef: 0.01,
  },
};
