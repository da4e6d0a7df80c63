// Moves a trained agent to another env: first the whole model with a lower learning rate, then
// only its weights, into another algorithm.
import { A2C, PPO2, evaluatePolicy, makeVecEnv, type Model } from "steady-rl";

const quick = process.argv.includes("--quick");
const steps = quick ? 1000 : 50_000;

const usual = await makeVecEnv("CartPole-v1", { nEnvs: 8, seed: 0 });
const short = await makeVecEnv("CartPole-v1", {
  nEnvs: 4,
  seed: 0,
  envOptions: { length: 0.08 },
});

async function report(label: string, model: Model): Promise<void> {
  const { meanReward } = await evaluatePolicy(model, short, { nEvalEpisodes: 20, seed: 1 });
  console.log(`${label}: ${meanReward.toFixed(0)} of 500 with the short pole`);
}

const first = new PPO2("MlpPolicy", usual, {
  nSteps: 128,
  batchSize: 256,
  gamma: 0.98,
  gaeLambda: 0.8,
  learningRate: 1e-3,
  seed: 0,
});
await first.learn(steps);
const path = await first.save("runs/fine-tune/usual-pole");
await report("Trained on the usual pole", first);

const tuned = await PPO2.load(path, { env: short, learningRate: 3e-4 });
await tuned.learn(steps);
await report("Trained on", tuned);

const other = new A2C("MlpPolicy", short, { seed: 0 });
other.setParameters(tuned.getParameters());
await report("A2C with those weights", other);
