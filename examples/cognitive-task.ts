// Trains an LSTM that sees its last action and reward on a two-armed bandit, once by RL and once from
// labelled sequences, and writes its hidden activity on the same trials at each checkpoint.
import { writeFile } from "node:fs/promises";
import { EveryNTimesteps, ExpertDataset, LastActionReward, PPO2, Random } from "steady-rl";
import { evaluatePolicy, makeVecEnv, type Episode } from "steady-rl";
import Bandit, { PULLS } from "./envs/bandit.js";

const quick = process.argv.includes("--quick");
const FOLDER = "runs/cognitive-task";

/** Random pulls, each labelled with the arm that would have been better. */
async function labelledSequence(seed: number): Promise<Episode> {
  const bandit = new Bandit();
  const task = new LastActionReward(bandit);
  const random = new Random(seed, "pulls");
  const observations = [(await task.reset({ seed })).observation];
  while (observations.length < PULLS)
    observations.push((await task.step(random.integer(2))).observation);
  // The first step has no evidence, so it gets no label.
  return {
    observations,
    actions: observations.map((_, step) => (step > 0 ? bandit.betterArm : null)),
  };
}

const sequences = await Promise.all(
  Array.from({ length: quick ? 50 : 2000 }, (_, i) => labelledSequence(i)),
);
const probes = sequences.splice(0, 10);

/** Saves the model, and its activity as `[probe][step][unit]`. */
async function checkpoint(model: PPO2, name: string): Promise<void> {
  const activity = probes.map(({ observations }) => {
    let state: Float32Array | null = null;
    return Array.from(observations, (observation) => {
      const seen = model.inspect(observation, { state });
      state = seen.state;
      return [...seen.activations["lstm_actor.0"].data];
    });
  });
  await model.save(`${FOLDER}/${name}`);
  await writeFile(`${FOLDER}/${name}-activity.json`, JSON.stringify(activity));
}

const env = await makeVecEnv(() => new Bandit(), { nEnvs: 32, wrappers: ["LastActionReward"] });
const newModel = (): PPO2 =>
  new PPO2("MlpLstmPolicy", env, {
    nSteps: PULLS,
    batchSize: 8 * PULLS,
    nEpochs: 2,
    gamma: 0.8,
    learningRate: 3e-3,
    policyKwargs: { lstmHiddenSize: 24, sharedLstm: true, netArch: [] },
    seed: 0,
  });

const byReward = newModel();
const steps = quick ? 600 : 200_000;
await byReward.learn(steps, {
  callback: new EveryNTimesteps({
    nSteps: steps / 4,
    callback: ({ numTimesteps }) => checkpoint(byReward, `rl-step-${numTimesteps}`),
  }),
});

const byLabels = newModel();
await byLabels.pretrain(ExpertDataset.fromEpisodes(env, sequences), {
  nEpochs: quick ? 1 : 5,
  learningRate: 3e-3,
  onEpoch: ({ epoch }) => checkpoint(byLabels, `labels-epoch-${epoch}`),
});

console.log(`Guessing wins 10 of ${PULLS} pulls, and knowing the better arm wins 16`);
for (const [name, model] of Object.entries({ "By RL": byReward, "From labels": byLabels })) {
  const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes: quick ? 32 : 1024 });
  console.log(`${name}: ${meanReward.toFixed(1)}`);
}
console.log(`The hidden activity is in ${FOLDER}`);
