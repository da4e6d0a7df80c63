// Random network distillation (Burda et al. 2018, arXiv:1810.12894). A predictor learns to copy a fixed
// random network on the observations that it meets, so its error is high on those that are new.
import {
  custom,
  integer,
  needs,
  optionSchema,
  resolveOptions,
  schedule,
} from "../../../core/options/index.js";
import { tf } from "../../../compiler/index.js";
import { flatRows, flatSize } from "../../../policies/flat-rows.js";
import { dense, mlp } from "../../../policies/layers.js";
import type { Network } from "../../../policies/networks.js";
import { clamp } from "../../../policies/ops.js";
import type { Step } from "../../learner/step.js";
import { need } from "../../model/option-needs.js";
import { WIDTHS } from "../../networks/network-options.js";
import { adam } from "../../optimizers/adam.js";
import type { LearnedReward, RewardSetup } from "./learned-reward.js";
import type { RolloutBatch } from "./rollout.js";

/** What `rnd` returns. It is plain data, so checkpoints and config files can hold it. */
export interface IntrinsicReward {
  readonly type: "rnd";
  /** The widths of the hidden layers of both networks. Default [64, 64]. */
  readonly netArch?: readonly number[];
  /** How many numbers the predictor has to get right. Default 16. */
  readonly featuresDim?: number;
}

const SETTINGS = {
  netArch: custom<readonly number[]>({
    ...WIDTHS,
    title: "a list of layer widths",
    default: [64, 64],
  }),
  featuresDim: integer({ default: 16, minimum: 1 }),
};

/** Curiosity, for the option `intrinsicReward`: a bonus for reaching observations that are new. */
export function rnd(settings: Omit<IntrinsicReward, "type"> = {}): Required<IntrinsicReward> {
  return { type: "rnd", ...resolveOptions(optionSchema("rnd", SETTINGS), settings) };
}

const IS_CURIOUS = need("intrinsicReward: rnd()", ({ options }) => !!options.intrinsicReward);

export const curiosityOptions = {
  intrinsicReward: needs(
    custom<IntrinsicReward | null>({
      description: "A bonus for reaching new observations, for tasks whose rewards are rare.",
      default: null,
      title: 'rnd(), which in a file is { type: "rnd", netArch?, featuresDim? }',
      type: "object",
      properties: { type: { enum: ["rnd"] }, ...SETTINGS },
      required: ["type"],
      additionalProperties: false,
      isFixed: true,
    }),
    need("data from rollout()", ({ policy }) => "intrinsic" in policy.networks),
  ),
  intrinsicCoef: needs(
    schedule({ description: "The weight of the bonus for new observations.", default: 0.5 }),
    IS_CURIOUS,
  ),
  intrinsicLearningRate: needs(
    schedule({ description: "How fast observations cease to be new.", default: 1e-3 }),
    IS_CURIOUS,
  ),
};

type Options = { intrinsicReward?: IntrinsicReward | null; intrinsicCoef: number; gamma: number };
type Nets = Record<"intrinsic" | "intrinsicTarget", Network<[tf.Tensor], tf.Tensor>>;
type RndStep = Step<Options, Nets, RolloutBatch>;

/** Standardised inputs and errors are kept within this. */
const CLIP = 5;
/** An error is compared with those of about this many latest steps. */
const RECENT_STEPS = 2048;
const BATCH_SIZE = 128;

/** Gives every algorithm on `rollout()` the option `intrinsicReward`. */
export const curiosity: LearnedReward<Options, Nets> = {
  isOn: (options) => !!options.intrinsicReward,

  networks(setup, { intrinsicReward }) {
    const { netArch, featuresDim } = rnd({
      netArch: intrinsicReward!.netArch,
      featuresDim: intrinsicReward!.featuresDim,
    });
    const network = (name: string, trainable: boolean): Nets["intrinsic"] => {
      const gain = Math.SQRT2;
      const body = mlp(name, flatSize(setup), { widths: netArch, activation: "leakyRelu", gain });
      const head = dense(`${name}.out`, body.outputSize, featuresDim, gain);
      return {
        parameters: [...body.parameters, ...head.parameters].map((one) => ({ ...one, trainable })),
        apply: (weights, x) => head.apply(weights, body.apply(weights, x)),
      };
    };
    return {
      intrinsic: network("rnd.predictor", true),
      intrinsicTarget: network("rnd.target", false),
    };
  },

  programs(setup) {
    const { policy } = setup;
    const { size } = setup.data.buffer;
    // The target cannot adapt to the scale of its inputs, so they are always standardised (section 2.4).
    const inputs = runningScale(setup, "rnd.inputs", flatSize(policy), Infinity);
    const errors = runningScale(setup, "rnd.errors", 1, RECENT_STEPS);
    const errorsOf = (step: RndStep, seen: tf.Tensor): tf.Tensor => {
      const x = inputs.standardize(step, seen);
      return step.networks
        .intrinsic(x)
        .sub(step.networks.intrinsicTarget(x))
        .square()
        .mean(1, true);
    };
    setup.useOptimizer("intrinsic", adam({ betas: [0.9, 0.999], eps: 1e-8, weightDecay: 0 }));

    const reward = setup.compileRewards((step) => {
      const { batch, coefs } = step;
      const seen = flatRows(policy, batch.nextInput);
      inputs.count(step, seen);
      // The distance has fewer outliers than its square, beside which all other steps would look alike.
      const error = errorsOf(step, seen).sqrt();
      errors.count(step, error);
      // With a mean of 0, the bonus is no reason to keep an episode going, or to end it.
      // 1 − γ makes its returns about as large as normalised rewards make theirs.
      const weight = tf.sub(1, coefs.gamma).maximum(0.01).mul(coefs.intrinsicCoef);
      const bonus = errors.standardize(step, error).flatten().mul(weight);
      return { rewards: batch.rewards.add(bonus), novelty: step.mean(error) };
    });
    const predict = setup.compileSample(Math.min(size, BATCH_SIZE), (step) => {
      const seen = flatRows(policy, step.batch.nextInput);
      step.descend("intrinsic", () => ({ loss: step.mean(errorsOf(step, seen)) }));
    });

    return async () => {
      await reward();
      for (let rows = 0; rows < size; rows += BATCH_SIZE) predict.run();
    };
  },
};

/** The mean and variance of each of `width` columns, over about the last `memory` rows that count. */
function runningScale(
  { variable }: RewardSetup<Options, Nets>,
  name: string,
  width: number,
  memory: number,
) {
  const zeros = (data: Float32Array): void => void data.fill(0);
  const total = variable(`${name}.count`, [], zeros);
  const center = variable(`${name}.mean`, [width], zeros);
  const spread = variable(`${name}.variance`, [width], zeros);
  return {
    count({ batch: { weights }, read, write }: RndStep, x: tf.Tensor): void {
      const means = (values: tf.Tensor): tf.Tensor => values.mul(weights.expandDims(1)).mean(0);
      const rows = tf.cast(weights.greater(0), "float32").sum();
      const all = read(total).add(rows).minimum(rows.maximum(memory));
      const share = rows.div(all.maximum(1));
      // A second pass takes out the rounding of the first, which would pass for variance.
      const rough = means(x);
      const own = rough.add(means(x.sub(rough)));
      const shift = own.sub(read(center));
      const variance = means(x.sub(own).square()).add(shift.square().mul(tf.sub(1, share)));
      write(spread, read(spread).add(variance.sub(read(spread)).mul(share)));
      write(center, read(center).add(shift.mul(share)));
      write(total, all);
    },
    standardize: ({ read }: RndStep, x: tf.Tensor): tf.Tensor =>
      clamp(x.sub(read(center)).div(read(spread).sqrt().maximum(1e-20)), -CLIP, CLIP),
  };
}
