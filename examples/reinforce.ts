// An algorithm of your own: REINFORCE (Williams 1992). Run this file, or train with
// `steady-rl train --algo examples/reinforce.ts --env CartPole-v1`.
import {
  actor,
  actorOptions,
  defineAlgorithm,
  evaluatePolicy,
  exportModel,
  makeVecEnv,
  option,
  rollout,
  rolloutOptions,
} from "steady-rl";

/** Makes each action likelier by the return that followed it. There is no critic. */
export default class Reinforce extends defineAlgorithm({
  name: "Reinforce",

  options: {
    ...option.without(rolloutOptions, "gaeLambda"),
    ...actorOptions,
    learningRate: option.withDefault(rolloutOptions.learningRate, 3e-3),
    nSteps: option.withDefault(rolloutOptions.nSteps, 512),
    entCoef: option.schedule({ description: "The weight of the entropy bonus.", default: 0 }),
    baseline: option.boolean({
      description: "Whether returns are standardised, which makes the gradient far less noisy.",
      default: true,
    }),
  },

  networks: (setup, options) => ({ actor: actor(setup, options) }),

  // Without a critic or a λ, a row's return is the discounted sum of the rewards after it.
  data: rollout(),

  update({ batch, coefs, options, descend, mean, standardize }) {
    const returns = options.baseline ? standardize(batch.returns) : batch.returns;
    return descend("actor", (actor) => {
      const { distribution } = actor(batch.input);
      const gain = mean(distribution.logProb(batch.actions).mul(returns));
      const entropy = mean(distribution.entropy(batch.actions));
      return { loss: gain.add(entropy.mul(coefs.entCoef)).neg(), entropy };
    });
  },
}) {}

if (process.argv[1] === import.meta.filename) {
  const env = await makeVecEnv("CartPole-v1", { nEnvs: 8 });
  const model = new Reinforce("MlpPolicy", env, { seed: 0 });
  await model.learn(process.argv.includes("--quick") ? 4096 : 500_000);

  const { meanReward } = await evaluatePolicy(model, env, { nEvalEpisodes: 24, seed: 1 });
  console.log(`It scores ${meanReward.toFixed(1)} of 500`);
  console.log(`Saved ${await model.save("runs/reinforce/model")}`);
  await exportModel(model, "runs/reinforce/model.onnx", { format: "onnx" });
}
