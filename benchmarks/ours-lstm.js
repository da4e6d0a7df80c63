// Times PPO2 with an LSTM: node ours-lstm.js JOB_AS_JSON. torch_lstm.py is its twin.
import { PPO2, VecNormalize, evaluatePolicy, makeVecEnv } from "steady-rl";

const { nEnvs, nSteps, units, nEpochs, rollouts, options, seed } = JSON.parse(process.argv[2]);
const env = new VecNormalize(await makeVecEnv("CartPoleNoVel-v1", { nEnvs, seed }));
const start = performance.now();
const seconds = () => (performance.now() - start) / 1000;

const model = new PPO2("MlpLstmPolicy", env, {
  normalize: false,
  ...options,
  seed,
  nSteps,
  nEpochs,
  batchSize: nEnvs * nSteps,
  gamma: 0.98,
  gaeLambda: 0.8,
  learningRate: 1e-3,
  policyKwargs: { lstmHiddenSize: units, netArch: [units], activation: "relu", orthoInit: false },
});
let compileSeconds;
const onRolloutStart = () => void (compileSeconds ??= seconds());
await model.learn(rollouts * nEnvs * nSteps, { callback: { onRolloutStart } });
const updatesPerSecond = (rollouts * nEpochs) / seconds();

const { meanReward } = await evaluatePolicy(model, env, { deterministic: false });
console.log(JSON.stringify({ updatesPerSecond, compileSeconds, meanReward }));
