// Moves a trained agent to another env: first the whole model with a lower learning rate, then
// only its weights, into another algorithm.
import { A2C, PPO2, evaluatePolicy, makeVecEnv, type Model } from "steady-rl";

const quick = process.argv.includes("--quick");
const steps = quick ? 1000 : 50_000;

const usual = await makeVecEnv("CartPole-v1", { nEnvs: 8, seed: 0 });
const heavy = await makeVecEnv("CartPole-v1", {
  nEnvs: 4,
  seed: 0,
  envOptions: { massPole: 2, length: 2, forceMag: 6 },
});

async function report(label: string, model: Model): Promise<void> {
  const { meanReward } = await evaluatePolicy(model, heavy, { nEvalEpisodes: 20 });
  console.log(`${label}: ${meanReward.toFixed(0)} of 500 with the heavy pole`);
}

const first = new PPO2("MlpPolicy", usual, { nSteps: 64, batchSize: 256, seed: 0 });
await first.learn(steps);
const path = await first.save("runs/fine-tune/usual-pole");
await report("Trained on the usual pole", first);

const tuned = await PPO2.load(path, { env: heavy, learningRate: 1e-4 });
await tuned.learn(steps);
await report("Trained on", tuned);

const other = new A2C("MlpPolicy", heavy, { seed: 0 });
other.setParameters(tuned.getParameters());
await report("A2C with those weights", other);
