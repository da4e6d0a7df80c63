// Trains a CNN-LSTM on stacks of four 64×64 frames from eight envs, and then plays on one env. The
// agent keeps the frame stack and the LSTM's state itself.
import { PPO2, VecFrameStack, linear, makeVecEnv } from "steady-rl";
import Catch from "./envs/catch.js";

const quick = process.argv.includes("--quick");

const envs = new VecFrameStack(await makeVecEnv(() => new Catch(), { nEnvs: 8 }), 4);
const model = new PPO2("CnnLnLstmPolicy", envs, {
  nSteps: 14,
  batchSize: 56,
  nEpochs: 2,
  gamma: 0.9,
  entCoef: 0.01,
  learningRate: linear(1e-3, 0),
  policyKwargs: { featuresDim: 64, lstmHiddenSize: 32, sharedLstm: true },
  seed: 0,
});
await model.learn(quick ? 100 : 40_000, { progressBar: true });

const env = new Catch();
const agent = model.agent({ deterministic: true });
const games = quick ? 10 : 100;
let caught = 0;
for (let seed = 0; seed < games; seed++) {
  agent.reset();
  let result = env.step(agent.act(env.reset({ seed }).observation));
  while (!result.terminated) result = env.step(agent.act(result.observation));
  if (result.reward > 0) caught++;
}
console.log(`Caught ${caught} of ${games} balls`);
