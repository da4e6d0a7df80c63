// A recurrent Q agent splits a large order over time, against a market whose calls are
// asynchronous. It has to remember quotes and fills to tell when the book is deep.
import { DQN, evaluatePolicy, linear, makeVecEnv } from "steady-rl";
import Execution, { LOTS, PERIODS } from "./trading/execution-env.js";

const quick = process.argv.includes("--quick");
const nEvalEpisodes = quick ? 20 : 2000;

// The eight markets are waited for side by side.
const env = await makeVecEnv(() => new Execution(), { nEnvs: 8, seed: 0 });
const model = new DQN("MlpLstmPolicy", env, {
  policyKwargs: { lstmHiddenSize: 32, netArch: [32] },
  sequenceLength: PERIODS,
  burnIn: 0,
  gamma: 1,
  learningRate: linear(3e-3, 0),
  trainFreq: 2,
  targetUpdateInterval: 1000,
  explorationFraction: 0.3,
  bufferSize: 50_000,
  seed: 0,
});
await model.learn(quick ? 1000 : 100_000);

const { meanReward } = await evaluatePolicy(model, new Execution(), { nEvalEpisodes, seed: 1000 });

// The same markets again, with an equal slice in each period.
const market = new Execution();
let evenCost = 0;
for (let episode = 0; episode < nEvalEpisodes; episode++) {
  await market.reset(episode === 0 ? { seed: 1000 } : {});
  for (let period = 0; period < PERIODS; period++) {
    evenCost -= (await market.step(LOTS / PERIODS)).reward / nEvalEpisodes;
  }
}
console.log(
  `An order costs the agent ${(-meanReward).toFixed(2)}%, and equal slices ${evenCost.toFixed(2)}%`,
);
