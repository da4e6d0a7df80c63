// IMPALA with an LSTM and masked, two-part actions. Actors are replaced now and then, as a leaky env
// needs, and then only the network's body moves to a task with more actions.
import { IMPALA, evaluatePolicy, type ImpalaOptions } from "steady-rl";

const quick = process.argv.includes("--quick");
const steps = quick ? 1000 : 150_000;

const module = new URL("./envs/skirmish.ts", import.meta.url);
const options: ImpalaOptions = {
  nWorkers: quick ? 1 : 2,
  envsPerWorker: 16,
  nSteps: 8,
  gamma: 0.9,
  learningRate: 3e-3,
  recycleEpisodes: 15_000,
  policyKwargs: { lstmHiddenSize: 32, netArch: [32], optimizer: "adam" },
  seed: 0,
};

async function train(model: IMPALA, weapons: number): Promise<void> {
  let lag = 0;
  await model.learn(steps, { callback: { onUpdate: (e) => void (lag = e.metrics.policyLag!) } });
  const env = { module, options: { weapons } };
  const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes: 100 });
  console.log(`${weapons} weapons: ${meanReward.toFixed(2)} of 4 hits, ${lag} updates of lag`);
  model.dispose();
}

const first = new IMPALA("MlpLstmPolicy", { module, options: { weapons: 2 } }, options);
await train(first, 2);

const second = new IMPALA(
  "MlpLstmPolicy",
  { module, options: { weapons: 3 } },
  { ...options, targets: "tdLambda", traceLambda: 0.9 },
);
const body = first.getParameters(["lstm_actor", "lstm_critic", "mlp_extractor"]);
second.setParameters(body, { exactMatch: false });
await train(second, 3);
