import { ALGORITHMS } from "steady-rl";
import { presetFor } from "#build/cli/training/presets.js";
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

/**
 * What has no published score, and so is not in the zoo. Beside the keys that `train` in learning.js
 * names, a task has its algorithm's options.
 */
export const TASKS = {
  "cartpole-no-vel-mlp": forgetful(preset("ppo", "CartPoleNoVel-v1", 475)),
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
  "sac-cartpole": { ...preset("sac", "CartPole-v1", 475), every: 2500, trialEpisodes: 100 },
};
