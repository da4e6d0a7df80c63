// An algorithm of your own: PQN (Gallici et al. 2024, arXiv:2407.04811), which is Q-learning with no
// replay buffer and no target network. Many envs side by side, layer norm and λ-returns keep it
// stable. Run this file, or train with `steady-rl train --algo examples/pqn.ts --env CartPole-v1 --n-envs 32`.
import {
  OptionError,
  defineAlgorithm,
  epsilonOptions,
  evaluatePolicy,
  exportModel,
  linear,
  makeVecEnv,
  minibatchOptions,
  option,
  qNetwork,
  qNetworkOptions,
  rollout,
  rolloutOptions,
  valuesAt,
} from "steady-rl";

const kwargs = qNetworkOptions.policyKwargs.properties;

export default class PQN extends defineAlgorithm({
  name: "PQN",

  options: {
    ...rolloutOptions,
    learningRate: option.withDefault(rolloutOptions.learningRate, linear(5e-4, 0)),
    nSteps: option.withDefault(rolloutOptions.nSteps, 64),
    maxGradNorm: option.withDefault(rolloutOptions.maxGradNorm, 10),
    gaeLambda: option.number({
      description:
        "The λ of Q(λ): from one-step targets (0) to the rewards of the whole rollout (1).",
      default: 0.95,
      minimum: 0,
      maximum: 1,
    }),

    ...minibatchOptions,
    batchSize: option.withDefault(minibatchOptions.batchSize, 128),
    nEpochs: option.withDefault(minibatchOptions.nEpochs, 4),

    // With these among its options, a Q network explores ε-greedily.
    ...epsilonOptions,
    explorationFraction: option.withDefault(epsilonOptions.explorationFraction, 0.2),

    policyKwargs: option.group("The network and its optimizer.", {
      ...kwargs,
      // Layer norm does the work of a target network.
      layerNorm: option.withDefault(kwargs.layerNorm, true),
      dueling: option.withDefault(kwargs.dueling, false),
    }),
  },

  networks: (setup, options) => ({ q: qNetwork(setup, options) }),

  // The value that a Q network gives to a rollout is that of its best action, so the rollout's
  // returns are those of Q(λ):  R[t] = r[t] + γ ((1 − λ) max Q[t+1] + λ R[t+1]).
  data: rollout(),

  update({ batch, descend, mean }) {
    return descend("q", (q) => {
      const values = valuesAt(q(batch.input).qValues, batch.actions);
      const loss = mean(values.sub(batch.returns).square()).mul(0.5);
      return { loss, meanQ: mean(values) };
    });
  },

  check({ nSteps, batchSize }, { nEnvs }) {
    if (nSteps * nEnvs >= batchSize) return;
    throw new OptionError(
      `PQN's rollouts have ${nSteps * nEnvs} rows, but batchSize is ${batchSize}. It needs many ` +
        `envs side by side, such as 32.`,
    );
  },

  logInterval: 10,
}) {}

if (process.argv[1] === import.meta.filename) {
  const env = await makeVecEnv("CartPole-v1", { nEnvs: 32 });
  const model = new PQN("MlpPolicy", env, { seed: 0 });
  await model.learn(process.argv.includes("--quick") ? 4096 : 500_000);

  const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes: 32, seed: 1 });
  console.log(`It scores ${meanReward.toFixed(1)} of 500`);
  console.log(`Saved ${await model.save("runs/pqn/model")}`);
  await exportModel(model, "runs/pqn/model.onnx", { format: "onnx" });
}
