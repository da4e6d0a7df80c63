import { remainingFor } from "../../../core/schedules.js";
import type { Slot } from "../../../compiler/engine.js";
import type { Awaitable } from "../../../vec-env/env.js";
import { Hindsight } from "../../buffers/replay/hindsight.js";
import type { Sampler, SamplerSetup } from "../../buffers/replay/sampler.js";
import { SequenceSampler } from "../../buffers/replay/sequence-sampler.js";
import type { SequenceOptions } from "../../buffers/replay/sequence-sampler.js";
import { TransitionSampler } from "../../buffers/replay/transition-sampler.js";
import type { Anchoring } from "../../learner/anchor.js";
import type { Evidence } from "../../training/divergence.js";
import { NO_MORE } from "../data-source.js";
import type { BatchReader, Feed } from "../data-source.js";
import { explorationRateOf } from "../epsilon.js";
import type { OffPolicySetup } from "./experience.js";
import { Explorer } from "./explorer.js";
import { HerReplayBuffer } from "./options.js";
import type { OffPolicyOptions } from "./options.js";
import { readSequences, readTransitions } from "./replay-batch.js";
import type { ReplayBatch } from "./replay-batch.js";
import { ReplayCollector } from "./replay-collector.js";

/** Explores into the replay buffer, and draws a sample of it for each gradient step. */
export class ReplayFeed implements Feed<ReplayBatch> {
  readonly collector: ReplayCollector;
  readonly sampler: Sampler;
  readonly layouts: readonly BatchReader<ReplayBatch>[];
  readonly errors: Slot<"float32"> | undefined;
  readonly anchoring: Anchoring | undefined;
  /** The gradient steps that have begun. */
  count = 0;
  /** Takes the place of the options in the next update, which is then never too early. */
  plannedSteps: number | undefined;
  readonly #setup: OffPolicySetup<OffPolicyOptions>;
  readonly #explorationRate: (() => number) | undefined;
  #steps = 0;
  #betaRemaining = 1;

  constructor(setup: OffPolicySetup<OffPolicyOptions>) {
    const { replay, headStart, computeReward } = setup.experience;
    const { isOffline } = headStart;
    // Reading bufferSize here keeps it from changing during `learn`.
    const {
      replayBufferClass,
      replayBufferKwargs,
      prioritizedReplay,
      bufferSize: _,
    } = setup.options();
    const explorationRate = (this.#explorationRate = explorationRateOf(
      setup.options,
      setup.progress,
    ));
    const explorer = new Explorer({
      ...setup,
      random: setup.random.get("actions"),
      explorationRate,
    });
    const sampling: SamplerSetup = { ...setup, replay, random: setup.random.get("replay") };
    this.#setup = setup;
    this.collector = new ReplayCollector(setup, explorer);
    if (setup.policy.stateSize > 0) {
      const sampler = (this.sampler = new SequenceSampler(
        sampling as SamplerSetup<SequenceOptions>,
      ));
      this.layouts = [(access) => ({ ...readSequences(access, sampler.slots), isOffline })];
    } else {
      const { inputSpace } = replay.owner.preprocessing();
      const hindsight =
        replayBufferClass === HerReplayBuffer
          ? new Hindsight(inputSpace, replayBufferKwargs, sampling.random, computeReward)
          : undefined;
      const sampler = (this.sampler = new TransitionSampler(sampling, hindsight));
      this.layouts = [(access) => ({ ...readTransitions(access, sampler.slots), isOffline })];
    }
    this.errors = prioritizedReplay && !isOffline ? this.sampler.errors : undefined;
    if (!headStart.exists || isOffline || !("criticWarmup" in setup.options())) return;
    this.anchoring = {
      takeMove: headStart.takeMove,
      steps: () => headStart.steps,
      warmup: () => setup.options().criticWarmup!,
    };
  }

  get evidence(): Evidence {
    return this.sampler.evidence;
  }

  /** It is too early until more than `learningStarts` transitions have been stored. */
  begin(): boolean {
    const { experience, options, progress } = this.#setup;
    const { learningStarts, gradientSteps } = options();
    const planned = experience.headStart.isOffline ? 1 : this.plannedSteps;
    this.plannedSteps = undefined;
    if (planned === undefined && experience.replay.ring.added <= learningStarts) return false;
    this.#steps =
      planned ?? (gradientSteps < 0 ? this.collector.finishedTransitions : gradientSteps);
    this.#betaRemaining = remainingFor("prioritizedReplayBeta0", progress.remaining);
    this.count = 0;
    return true;
  }

  next(): Awaitable<number> {
    if (!this.errors || this.count === 0) return this.#sample();
    const download = this.errors.download();
    return download ? download.then(this.#reprioritize) : this.#reprioritize();
  }

  report(metrics: Record<string, number>): void {
    if (this.#explorationRate) metrics.explorationRate = this.#explorationRate();
  }

  readonly #reprioritize = (): Awaitable<number> => {
    this.sampler.reprioritize();
    return this.#sample();
  };

  #sample(): Awaitable<number> {
    // A timer may clear the buffer while an update lets it run.
    if (this.count >= this.#steps || this.#setup.experience.replay.ring.size === 0) return NO_MORE;
    this.count++;
    const { headStart } = this.#setup.experience;
    if (this.anchoring) headStart.steps++;
    return this.sampler.sample(this.#betaRemaining, headStart.favoured())?.then(() => 0) ?? 0;
  }
}
