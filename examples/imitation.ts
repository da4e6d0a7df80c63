// Records an expert to a file, clones it with no RL, and goes on with RL. The clone is then recorded
// in turn, to start a DQN.
import { DQN, ExpertDataset, PPO2, evaluatePolicy, makeVecEnv, recordExpert } from "steady-rl";
import type { Model } from "steady-rl";

const quick = process.argv.includes("--quick");

function expert([position, speed, angle, spin]: Float32Array): number {
  return 0.1 * position + 0.3 * speed + 3 * angle + spin > 0 ? 1 : 0;
}

async function report(label: string, model: Model): Promise<void> {
  const nEvalEpisodes = quick ? 5 : 100;
  const { meanReward } = await evaluatePolicy(model, "CartPole-v1", { nEvalEpisodes, seed: 1 });
  console.log(`${label}: ${meanReward.toFixed(1)} of 500`);
}

const recording = await recordExpert(expert, "CartPole-v1", { nEpisodes: quick ? 5 : 20, seed: 0 });
const path = await recording.save("runs/imitation/expert");
console.log(`Recorded ${recording.size} steps to ${path}`);

const env = await makeVecEnv("CartPole-v1", { nEnvs: 8 });
const model = new PPO2("MlpPolicy", env, { nSteps: 256, learningRate: 1e-4, seed: 0 });
await report("Untrained", model);

const { validationAccuracy } = await model.pretrain(await ExpertDataset.load(path));
console.log(
  `It agrees with the expert on ${(100 * validationAccuracy!).toFixed(1)}% of held-out steps`,
);
await report("Cloned", model);

await model.learn(quick ? 2000 : 50_000);
await report("After RL", model);

// A model is recorded as a function is.
const student = new DQN("MlpPolicy", env, { seed: 0 });
await student.pretrain(await recordExpert(model, env, { nEpisodes: quick ? 5 : 20, seed: 0 }));
await report("A DQN cloned from that model", student);
