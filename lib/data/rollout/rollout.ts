import type { SlotAccess } from "../../../compiler/engine.js";
import type { tf } from "../../../compiler/tf.js";
import type { Random } from "../../../core/random.js";
import type { PolicyInput } from "../../../policies/policy.js";
import { RolloutBuffer, checkRolloutFits } from "../../buffers/rollout-buffer.js";
import { longestSequence } from "../../buffers/sequences.js";
import type { SequenceOptions } from "../../buffers/sequences.js";
import { equalWeights, withMeanOne } from "../../learner/row-weights.js";
import { explainedVariance } from "../../math/explained-variance.js";
import type { ParameterStore } from "../../parameters/parameter-store.js";
import type { Evidence } from "../../training/divergence.js";
import { NO_MORE, lazily } from "../data-source.js";
import type { BatchReader, DataSource, Feed, FeedSetup, Rows } from "../data-source.js";
import type { Awaitable } from "../../../vec-env/env.js";
import type { ProgramSetup } from "../../learner/step.js";
import { curiosity } from "./curiosity.js";
import { rewardSetup, type AnyReward } from "./learned-reward.js";
import { Minibatches, selectRows } from "./minibatches.js";
import type { Selection } from "./minibatches.js";
import { RolloutCollector } from "./rollout-collector.js";
import type { CollectorOptions } from "./rollout-collector.js";
import { UsageError } from "../../../core/errors.js";
import { AgentCollector } from "./agent-collector.js";

/** Some rows of a rollout. Those of a recurrent policy are time-major sequences. All but the inputs and actions are `[rows]`. */
export interface RolloutBatch extends Rows {
  /** `[rows, action size]`, as sampled: a Box's are not clipped, and choices count from 0. */
  readonly actions: tf.Tensor;
  /** What the network gave as it chose them. One without a critic gives values of 0. */
  readonly oldLogProbs: tf.Tensor;
  readonly oldValues: tf.Tensor;
  /** By generalized advantage estimation. */
  readonly advantages: tf.Tensor;
  /** The λ-returns: `advantages + oldValues`. */
  readonly returns: tf.Tensor;
  readonly rewards: tf.Tensor;
  /** 1 where the action led to an end state. A time limit is none. */
  readonly terminated: tf.Tensor;
  /** The observations that the actions led to, also where an episode ended. */
  readonly nextInput: PolicyInput;
}

interface Options extends CollectorOptions, SequenceOptions {
  readonly nEpochs?: number;
}

/**
 * On-policy data: `nSteps` steps of each env with the current policy, used for one update. It takes
 * `rolloutOptions`, and with `minibatchOptions` it deals them out in shuffled minibatches.
 * `epochs` names an option to read in place of `nEpochs`. Those passes together count as one update.
 * `reward` changes the rollout's rewards, before any `intrinsicReward` is added.
 */
export function rollout({
  epochs,
  reward,
}: { epochs?: string; reward?: AnyReward } = {}): DataSource<RolloutFeed, "plain"> {
  const rewardsOf = (options: object): AnyReward[] =>
    [reward ?? [], curiosity].flat().filter((one) => one.isOn?.(options as never) ?? true);
  return {
    kind: "plain",
    takesManyAgents: true,
    needs: { bundle: "rolloutOptions", options: ["nSteps", "gamma", ...(epochs ? [epochs] : [])] },
    logInterval: () => 1,
    check: (options: Options, { policy, nEnvs }) =>
      checkRolloutFits(policy, options.nSteps, nEnvs, sequenceLengthOf(options)),
    networks: (setup, options) =>
      rewardsOf(options).reduce((all, one) => ({ ...all, ...one.networks(setup, options) }), {}),
    open: (setup: FeedSetup<Options>) => new RolloutFeed(setup, epochs, rewardsOf(setup.options())),
  };
}

/** Without the option, each env's steps are one sequence. */
function sequenceLengthOf(options: Options): number {
  return "sequenceLength" in options ? longestSequence(options) : options.nSteps;
}

/** What `rollout()` gives a model: its buffer, and the minibatches of each update. */
export class RolloutFeed implements Feed<RolloutBatch> {
  readonly buffer: RolloutBuffer;
  readonly collector: RolloutCollector;
  readonly layouts: readonly BatchReader<RolloutBatch>[];
  readonly whole: BatchReader<RolloutBatch>;
  readonly #setup: FeedSetup<Options>;
  readonly #rewards: readonly AnyReward[];
  readonly #atStart: (() => Awaitable<void>)[] = [];
  readonly #minibatches: Minibatches;
  readonly #random: Random;
  /** Of the next minibatch in its epoch. */
  #index = 0;
  #isRead = false;
  /** The epochs that have begun. */
  #epochs = 0;
  readonly #epochsOption: string | undefined;

  constructor(
    setup: FeedSetup<Options>,
    epochsOption?: string,
    rewards: readonly AnyReward[] = [],
  ) {
    const { engine, policy, nEnvs, masked } = setup;
    const options = setup.options();
    const shape = {
      nSteps: options.nSteps,
      nEnvs,
      masked,
      sequenceLength: sequenceLengthOf(options),
    };
    this.#setup = setup;
    this.#epochsOption = epochsOption;
    this.#rewards = rewards;
    this.buffer = new RolloutBuffer(engine, policy, shape);
    this.collector = new (setup.manyAgents ? AgentCollector : RolloutCollector)(setup, this.buffer);
    this.#minibatches = new Minibatches(engine, this.buffer, options.batchSize);
    this.#random = setup.random.get("minibatches");
    const distinct = [...new Set(this.#minibatches.selections)];
    this.layouts = distinct.map((selection) => this.reader(selection));
    this.whole = (access) => this.reader(this.#minibatches.everything())(access);
  }

  /** The model's part in reading a dataset. */
  get owner(): FeedSetup["owner"] {
    return this.#setup.owner;
  }

  /** Reads the rows that `selection` names, or without it all, as they are stored. */
  reader(selection?: Selection): BatchReader<RolloutBatch> {
    return (access) => {
      this.#isRead = true;
      return readRollout(access, this.buffer, selection);
    };
  }

  programs(setup: ProgramSetup): (() => Awaitable<void>)[] {
    return this.#rewards.map((reward) => reward.programs(rewardSetup(setup as never) as never));
  }

  /** Has `work` run before `learn` takes its first step, so that what it refuses costs no rollout. */
  atStart(work: () => Awaitable<void>): void {
    this.#atStart.push(work);
  }

  async start(): Promise<void> {
    for (const work of this.#atStart) await work();
  }

  get count(): number {
    return this.#epochsOption ? 1 : this.#epochs;
  }

  get evidence(): Evidence {
    return this.buffer.evidence;
  }

  begin(): boolean {
    this.#minibatches.restart();
    this.#epochs = this.#index = 0;
    return true;
  }

  next(): number {
    const { selections } = this.#minibatches;
    if (this.#index === 0) {
      const limit = this.#setup.options()[(this.#epochsOption ?? "nEpochs") as "nEpochs"];
      if (this.#epochs >= (limit ?? 1)) return NO_MORE;
      this.#epochs++;
      this.#minibatches.shuffle(this.#random);
    }
    const index = this.#index;
    this.#index = (index + 1) % this.#minibatches.count;
    this.#minibatches.select(index);
    return selections[index] === selections[0] ? 0 : 1;
  }

  /** Before the first batch, where a step reads `batch.rewards`: puts these in their place, and works out advantages anew. */
  setRewards(rewards: Float32Array): void {
    this.buffer.replaceRewards(rewards);
    this.#estimateAdvantages();
  }

  /**
   * Call it before compiling any step. What it returns gives each row of the rollout a weight, and
   * is called before an update's first batch. Advantages pass over the rows of weight 0.
   */
  weighRows(): (weights: ArrayLike<number>) => void {
    if (this.#isRead)
      throw new UsageError("weighRows() was called after compile(). Call it first.");
    const kept = this.buffer.keepWeights();
    return (weights) => {
      kept.set(weights);
      this.#estimateAdvantages();
    };
  }

  report(metrics: Record<string, number>): void {
    const { values, slots, weights } = this.buffer;
    if (this.collector.hasValues) {
      metrics.explainedVariance = explainedVariance(values, slots.returns.data, weights);
    }
    reportStd(this.#setup.store, metrics);
  }

  #estimateAdvantages(): void {
    const { gamma, gaeLambda = 1 } = this.#setup.options();
    this.buffer.finish(gamma, gaeLambda);
  }
}

/** Inside a program: the rows of `buffer` that `selection` names, or without it all. */
export function readRollout(
  access: SlotAccess,
  buffer: RolloutBuffer,
  selection?: Selection,
): RolloutBatch {
  const { rows, input } = selectRows(access, selection);
  const { slots, weightSlot } = buffer;
  return lazily<RolloutBatch>({
    input: () => input(slots.input),
    actions: () => rows(slots.actions),
    oldLogProbs: () => rows(slots.oldLogProbs),
    oldValues: () => rows(slots.oldValues),
    advantages: () => rows(slots.advantages),
    returns: () => rows(slots.returns),
    weights: () =>
      weightSlot
        ? withMeanOne(rows(weightSlot))
        : equalWeights(selection?.rows.shape[0] ?? buffer.size),
    rewards: () => rows(buffer.keepEnvRewards()),
    terminated: () => rows(buffer.keepTerminated()),
    nextInput: () => input(buffer.keepNextInputs().slots),
  });
}

/** The mean standard deviation of continuous actions, where it is a parameter. */
export function reportStd(store: ParameterStore, metrics: Record<string, number>): void {
  const logStd = store.find("log_std");
  if (logStd) metrics.std = logStd.reduce((sum, x) => sum + Math.exp(x), 0) / logStd.length;
}
