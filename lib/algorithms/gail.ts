import {
  OptionError,
  adam,
  datasetOption,
  defineAlgorithm,
  expertBatches,
  flatRows,
  network,
  option,
  rollout,
  tf,
} from "../toolkit.js";
import type { GivenOptionsOf, LearnedReward, Network, OptionsOf, PolicyInput } from "../toolkit.js";
import { PPO2, ppoOptions } from "./ppo.js";

/** The options of `gailReward`. */
export const gailOptions = {
  expertDataset: datasetOption,
  expertTerminated: option.boolean({
    description:
      "For episodes of the dataset that do not say: whether they reach an end state, or are cut short.",
    default: null,
  }),
  hiddenSizeAdversary: option.integer({
    description: "The width of the discriminator's two hidden layers.",
    default: 100,
    minimum: 1,
    isFixed: true,
  }),
  adversaryEntcoeff: option.number({
    description: "The weight of the entropy bonus that keeps the discriminator unsure.",
    default: 1e-3,
    minimum: 0,
  }),
  gStep: option.integer({
    description: "The discriminator learns from one rollout in so many.",
    default: 1,
    minimum: 1,
  }),
  dStep: option.integer({
    description: "Its gradient steps, which share that rollout's rows among them.",
    default: 1,
    minimum: 1,
  }),
  dStepsize: option.schedule({ description: "The discriminator's step size.", default: 3e-4 }),
  gamma: option.number({
    description: "The discount factor.",
    default: 0.99,
    minimum: 0,
    exclusiveMaximum: 1,
  }),
};

type Nets = { adversary: Network<[PolicyInput, tf.Tensor], tf.Tensor> };

/** The policy's endings are counted over about as many steps as hold this many of the expert's. */
const RECENT_ENDINGS = 10;

/**
 * A discriminator D learns to tell the expert's steps from the policy's, and −log(1 − D) takes the
 * place of the env's reward (Ho and Ermon 2016, arXiv:1606.03476, algorithm 1).
 *
 * That is never negative, so alone it would teach the policy to stall. An end state therefore leads
 * to an absorbing state, which earns its reward for ever (Kostrikov et al. 2019, arXiv:1809.02925,
 * section 4.2). The best D there needs no network: it is e / (e + p), where e and p are the endings
 * per step of the expert and of the policy.
 */
export const gailReward: LearnedReward<OptionsOf<typeof gailOptions>, Nets> = {
  networks: (setup, { hiddenSizeAdversary: width }) => ({
    adversary: network(setup, "adversary", (_, net, actions, input) => {
      const hidden = { activation: "tanh", gain: 1 } as const;
      const first = net.dense("0", flatRows(setup, input, actions), width, hidden);
      return net.dense("out", net.dense("2", first, width, hidden), 1, { gain: 0.01 }).flatten();
    }),
  }),

  programs(setup) {
    const { options, slot, variable } = setup;
    const { expertDataset, expertTerminated, dStep } = options();
    if (!expertDataset) {
      throw new OptionError(
        "GAIL has no expertDataset to learn from. Give it one from recordExpert, or the path of its file.",
      );
    }
    const { size } = setup.data.buffer;
    const rows = Math.ceil(size / dStep);
    const expert = expertBatches(setup, rows);
    const expertRate = slot([]);
    const [endings, steps, rollouts] = ["endings", "steps", "rollouts"].map((name) =>
      variable(`adversary.${name}`, []),
    );
    setup.useOptimizer("adversary", adam({ betas: [0.9, 0.999], eps: 1e-8, weightDecay: 0 }));

    const discriminate = setup.compileSample(rows, (step) => {
      const { batch, coefs, descend, mean } = step;
      const shown = expert.read(step);
      const ofExpert = (x: tf.Tensor): tf.Tensor => mean(x, shown.weights);
      const { loss, generatorAccuracy, expertAccuracy } = descend(
        "adversary",
        (logits) => {
          const [own, theirs] = [batch, shown].map(({ input, actions }) => logits(input, actions));
          const crossEntropy = mean(own.softplus()).add(ofExpert(theirs.neg().softplus()));
          const entropy = mean(entropyOf(own))
            .add(ofExpert(entropyOf(theirs)))
            .div(2);
          return {
            loss: crossEntropy.sub(entropy.mul(coefs.adversaryEntcoeff)),
            generatorAccuracy: mean(own.less(0)),
            expertAccuracy: ofExpert(theirs.greater(0)),
          };
        },
        { learningRate: coefs.dStepsize },
      );
      return { adversaryLoss: loss, generatorAccuracy, expertAccuracy };
    });

    const reward = setup.compileRewards(({ batch, coefs, networks, read, write, mean }) => {
      const count = tf.cast(batch.weights.greater(0), "float32").sum();
      const kept = count.mul(read(expertRate)).div(-RECENT_ENDINGS).exp();
      write(endings, read(endings).mul(kept).add(mean(batch.terminated).mul(count)));
      write(steps, read(steps).mul(kept).add(count));
      const odds = read(expertRate).mul(read(steps)).div(read(endings).maximum(1));
      const earned = networks.adversary(batch.input, batch.actions).softplus();
      // Times 1 − γ, a reward that is earned for ever has itself as its return.
      const absorbed = batch.terminated.mul(odds.log1p()).mul(coefs.gamma);
      const rewards = earned.mul(tf.sub(1, coefs.gamma)).add(absorbed);
      return { rewards, imitationReward: mean(earned) };
    });

    const open = async (): Promise<void> => {
      const dataset = await expert.open(expertDataset);
      expertRate.data[0] = countEndings(dataset.episodeTerminated, expertTerminated) / dataset.size;
      expertRate.upload();
    };
    setup.data.atStart(open);

    return async () => {
      await open();
      for (let i = 0; i < dStep && rollouts.data[0] === 0; i++) {
        expert.draw();
        discriminate.run();
        await setup.pause();
      }
      rollouts.data[0] = (rollouts.data[0] + 1) % options().gStep;
      rollouts.upload();
      await reward();
    };
  },
};

/** Of a coin with these logits. */
function entropyOf(logits: tf.Tensor): tf.Tensor {
  return logits.softplus().sub(logits.mul(logits.sigmoid()));
}

/** The episodes that reach an end state. `assumed` is for those that do not say. */
function countEndings(flags: readonly (boolean | undefined)[], assumed: boolean | null): number {
  const unknown = flags.indexOf(undefined);
  if (unknown < 0 || assumed !== null) return flags.filter((flag) => flag ?? assumed).length;
  throw new OptionError(
    `Episode ${unknown} of the expertDataset does not say how it ended, which decides whether ending ` +
      `is good. Set expertTerminated: true if such episodes reach an end state, such as a goal, or ` +
      `false if they are cut short, as by a time limit.`,
  );
}

const options = { ...gailOptions, ...option.without(ppoOptions, "gamma") };

/** The options of `GAIL`. docs/options.md gives their defaults. */
export type GailOptions = GivenOptionsOf<typeof options>;

const { networks, optimizer, update, check } = PPO2.definition;

/** Generative adversarial imitation learning: PPO2, rewarded for passing as the expert. */
export class GAIL extends defineAlgorithm({
  name: "GAIL",
  options,
  data: rollout({ reward: gailReward }),
  ...{ networks, optimizer, update, check },
}) {}
