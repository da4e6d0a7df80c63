import { maskLength } from "../../../core/acting/action-masks.js";
import { OptionError, type Random } from "../../../core/index.js";
import { integer, needs, number } from "../../../core/options/index.js";
import { readAll, type Program, type tf } from "../../../compiler/index.js";
import { RolloutBuffer, checkRolloutFits } from "../../buffers/rollout-buffer.js";
import type { ResolvedAll } from "../../model/model-options.js";
import { aboveZero } from "../../model/option-needs.js";
import type { Evidence } from "../../training/divergence.js";
import { NO_MORE } from "../data-source.js";
import type { BatchReader, DataSource, Feed, FeedSetup, Rows } from "../data-source.js";
import { rolloutOptions } from "../rollout/options.js";
import { Bootstrapper } from "./bootstrapper.js";
import { SegmentBatch } from "./segment-batch.js";
import { SegmentCollector } from "./segment-collector.js";
import { SegmentReplay, checkSegmentsFit, countSegments } from "./segment-replay.js";
import { SegmentUnits } from "./segment-units.js";
import { equalWeights } from "../../learner/row-weights.js";

const { learningRate, nSteps, gamma, maxGradNorm } = rolloutOptions;

/** The options of `segments()`. */
export const segmentOptions = {
  ...{ learningRate, nSteps, gamma, maxGradNorm },
  bufferSize: needs(
    integer({
      description: "Steps of each env that are kept for replay.",
      default: 5000,
      minimum: 1,
    }),
    aboveZero("replayRatio"),
  ),
  replayRatio: number({
    description: "The mean number of gradient steps on replayed segments after each rollout.",
    default: 4,
    minimum: 0,
    maximum: 1000,
  }),
  replayStart: needs(
    integer({
      description: "Steps of each env to keep before replay begins.",
      default: 1000,
      minimum: 0,
    }),
    aboveZero("replayRatio"),
  ),
};

type Options = ResolvedAll<typeof segmentOptions>;

/** Time-major rows: `nSteps` steps for each env. */
export interface Segments extends Rows {
  readonly actions: tf.Tensor;
  /** `[rows, actions]`: the probabilities under which they were chosen. */
  readonly behavior: tf.Tensor;
  /** `[steps, envs]`. Where the record of an episode ends before the episode, they include γ V(next). */
  readonly rewards: tf.Tensor;
  /** `[steps, envs]`: γ, or 0 where the record ends. */
  readonly discounts: tf.Tensor;
}

/**
 * For Discrete actions: each new rollout, and then a random number of stored ones, as ACER uses
 * them. It takes `segmentOptions`.
 */
export function segments(): DataSource<SegmentFeed, "plain"> {
  return {
    kind: "plain",
    needs: {
      bundle: "segmentOptions",
      options: ["nSteps", "gamma", "bufferSize", "replayRatio", "replayStart"],
    },
    logInterval: () => 100,
    check(options: Options, { policy, nEnvs }) {
      const { nSteps, bufferSize, replayStart, replayRatio } = options;
      checkRolloutFits(policy, nSteps, nEnvs);
      if (replayRatio === 0) return;
      if (bufferSize < Math.max(nSteps, replayStart)) {
        throw new OptionError(
          `bufferSize is ${bufferSize}, so the model would never replay: it must be at least nSteps ` +
            `(${nSteps}) and replayStart (${replayStart}). Change those, or set replayRatio to 0.`,
        );
      }
      checkSegmentsFit(policy, options, nEnvs);
    },
    open: (setup: FeedSetup<Options>) => new SegmentFeed(setup),
  };
}

export class SegmentFeed implements Feed<Segments> {
  readonly collector: SegmentCollector;
  readonly replay: SegmentReplay;
  readonly layouts: readonly BatchReader<Segments>[];
  /** So that steps which cannot be learnt from are never replayed. */
  readonly checksEachStep = true;
  count = 0;
  readonly #options: () => Options;
  readonly #batch: SegmentBatch;
  readonly #bootstrapper: Bootstrapper;
  readonly #recordBehavior: Program;
  readonly #random: Random;
  #replays = 0;

  constructor(setup: FeedSetup<Options>) {
    const { engine, policy, parameters, nEnvs, masked } = setup;
    const { nSteps, bufferSize } = setup.options();
    const rollout = new RolloutBuffer(engine, policy, { nSteps, nEnvs, masked });
    const units = new SegmentUnits(setup.preprocessing, nEnvs);
    const batch = new SegmentBatch(engine, rollout, maskLength(policy.actionSpace), units);
    this.#batch = batch;
    const { input, actions } = rollout.slots;
    const { behavior, fixedBytes } = batch;
    this.#options = setup.options;
    this.#random = setup.random.get("replay");
    this.#bootstrapper = new Bootstrapper(setup, batch);
    this.collector = new SegmentCollector(setup, batch);
    const format = { nSteps, fixedBytes, tailBytes: this.collector.tailBytes };
    this.replay = new SegmentReplay(format, countSegments(bufferSize, nSteps, nEnvs));
    this.layouts = [
      (access) => ({
        ...readAll(access, { input, actions, behavior, ...this.#bootstrapper.slots }),
        weights: equalWeights(rollout.size),
      }),
    ];
    this.#recordBehavior = engine.compile(
      { flat: parameters.slot, input },
      [behavior],
      ({ flat, input }) => [
        policy.choices!(parameters.unpack(flat), input).distribution.describe().probabilities,
      ],
    );
  }

  get evidence(): Evidence {
    return this.#batch.rollout.evidence;
  }

  begin(): boolean {
    this.count = 0;
    return true;
  }

  async next(): Promise<number> {
    const batch = this.#batch;
    if (this.count === 0) {
      batch.units.note();
      this.#recordBehavior.run();
    } else {
      if (this.count === 1) await this.#keepNewSegments();
      if (this.count > this.#replays) return NO_MORE;
      for (let env = 0; env < batch.rollout.nEnvs; env++)
        batch.unpack(env, this.replay.sample(this.#random));
      batch.upload();
    }
    this.count++;
    await this.#bootstrapper.update(this.#options().gamma);
    return 0;
  }

  async #keepNewSegments(): Promise<void> {
    const batch = this.#batch;
    const { nEnvs, nSteps } = batch.rollout;
    const { replayRatio, replayStart } = this.#options();
    await batch.behavior.download();
    if (replayRatio > 0) for (let env = 0; env < nEnvs; env++) this.replay.add(batch.pack(env));
    const isReady = this.replay.size >= Math.max(1, countSegments(replayStart, nSteps, nEnvs));
    this.#replays = isReady ? poisson(replayRatio, this.#random) : 0;
  }
}

/** How many arrivals, at a rate of one, fall within the time `mean`. */
function poisson(mean: number, random: Random): number {
  let count = 0;
  while ((mean += Math.log(1 - random.uniform())) > 0) count++;
  return count;
}
