import type { UpdateMetrics } from "../../../callbacks/events.js";
import type { Random } from "../../../core/random.js";
import type { Serializable } from "../../../core/serializable.js";
import type { ActorCritic } from "../../../policies/actor-critic.js";
import type { PolicyInput } from "../../../policies/policy.js";
import { tf } from "../../../compiler/tf.js";
import { Pacer } from "../../../host/pacer.js";
import type { SegmentBatch } from "./segment-batch.js";
import { countSegments } from "./segment-replay.js";
import type { SegmentReplay } from "./segment-replay.js";
import type { Program, Slot } from "../../../compiler/engine.js";
import { Descent } from "../../optimizers/descent.js";
import type { Optimizer } from "../../optimizers/optimizer.js";
import type { ParameterSlot } from "../../parameters/parameter-slot.js";
import { selectParameters } from "../../parameters/parameter-store.js";
import { Coefficients } from "../../learner/coefficients.js";
import { allFinite, divergenceError } from "../../training/divergence.js";
import type { SavedState } from "../../storage/saved-state.js";
import type { Learner, TrainerSetup } from "../../training/trainer.js";
import { ACER_METRICS, acerLoss } from "./acer-loss.js";
import { Bootstrapper } from "./bootstrapper.js";
import type { ProgressRemaining } from "../../../core/schedules.js";
import { downloadState } from "../../parameters/download-state.js";

interface Options {
  readonly frozenParameters: readonly string[];
  readonly gamma: number;
  readonly trustRegion: boolean;
  readonly replayRatio: number;
  readonly replayStart: number;
}

export interface AcerParts {
  readonly parameters: ParameterSlot;
  readonly optimizer: Optimizer;
  readonly batch: SegmentBatch;
  readonly replay: SegmentReplay;
}

export const ACER_COEFFICIENTS = [
  "learningRate",
  "maxGradNorm",
  "entCoef",
  "qCoef",
  "correctionTerm",
  "delta",
  "alpha",
];
const TOTALS = ["loss", "gradNorm", ...ACER_METRICS];

/** Takes a gradient step on each new rollout, and then a random number on replayed segments. */
export class AcerLearner implements Learner {
  readonly #setup: TrainerSetup<Options, ActorCritic>;
  readonly #parts: AcerParts;
  readonly #descent: Descent;
  readonly #coefficients: Coefficients;
  readonly #bootstrapper: Bootstrapper;
  /** The parameters of the average policy. They start as the policy's own, at the next update. */
  readonly #average: Slot<"float32">;
  #hasAverage = false;
  /** Sums over the steps of an update. */
  readonly #totals: Slot<"float32">;
  readonly #recordBehavior: Program;
  readonly #step: Program;
  readonly #random: Random;
  readonly #pacer = new Pacer();
  #nUpdates = 0;

  constructor(setup: TrainerSetup<Options, ActorCritic>, parts: AcerParts) {
    const { engine, policy } = setup;
    const { parameters, optimizer, batch } = parts;
    const frozen = selectParameters(policy.parameters, setup.options().frozenParameters);
    this.#setup = setup;
    this.#parts = parts;
    this.#descent = new Descent(engine, parameters, optimizer, frozen);
    this.#coefficients = new Coefficients(engine, setup.options, ACER_COEFFICIENTS);
    this.#bootstrapper = new Bootstrapper(setup, parameters, batch);
    this.#average = engine.slot(parameters.slot.shape);
    this.#totals = engine.slot([TOTALS.length]);
    this.#random = setup.random.get("replay");
    this.#recordBehavior = engine.compile(
      { flat: parameters.slot, input: batch.rollout.slots.input },
      { behavior: batch.behavior },
      ({ flat, input }) => ({ behavior: this.#probabilities(flat, input) }),
    );
    this.#step = this.#compileStep();
  }

  async update(progressRemaining: ProgressRemaining): Promise<UpdateMetrics> {
    const { parameters, batch, replay } = this.#parts;
    const { nEnvs, nSteps } = batch.rollout;
    const { replayRatio, replayStart } = this.#setup.options();
    this.#begin(progressRemaining);

    this.#recordBehavior.run();
    await this.#learnFromBatch();
    // Only now, so that steps which cannot be learnt from are never replayed.
    await batch.behavior.download();
    if (replayRatio > 0) for (let env = 0; env < nEnvs; env++) replay.add(batch.pack(env));

    const isReady = replay.size >= Math.max(1, countSegments(replayStart, nSteps, nEnvs));
    const replays = isReady ? poisson(replayRatio, this.#random) : 0;
    for (let i = 0; i < replays; i++) {
      for (let env = 0; env < nEnvs; env++) batch.unpack(env, replay.sample(this.#random));
      batch.upload();
      await this.#learnFromBatch();
    }

    await parameters.slot.download();
    if (!allFinite(parameters.slot.data)) this.#giveUp();
    parameters.commit();
    this.#nUpdates += 1 + replays;
    const means = TOTALS.map((name, i) => [name, this.#totals.data[i] / (1 + replays)] as const);
    const { learningRate } = this.#coefficients.values;
    return { ...Object.fromEntries(means), learningRate, nUpdates: this.#nUpdates };
  }

  async getState(): Promise<Serializable> {
    await downloadState([this.#average]);
    return {
      nUpdates: this.#nUpdates,
      average: this.#hasAverage ? this.#average.data.slice() : undefined,
      descent: await this.#descent.getState(),
    };
  }

  setState(saved: SavedState): void {
    this.#nUpdates = saved.count("nUpdates");
    this.#descent.setState(saved.part("descent"));
    this.#hasAverage = saved.has("average");
    if (this.#hasAverage) saved.copyInto("average", this.#average.data);
    this.#average.upload();
  }

  #begin(progressRemaining: ProgressRemaining): void {
    const { parameters } = this.#parts;
    this.#coefficients.update(progressRemaining);
    parameters.refresh();
    this.#totals.data.fill(0);
    this.#totals.upload();
    if (this.#hasAverage) return;
    this.#average.data.set(parameters.slot.data);
    this.#average.upload();
    this.#hasAverage = true;
  }

  async #learnFromBatch(): Promise<void> {
    await this.#bootstrapper.update(this.#setup.options().gamma);
    this.#step.run();
    await this.#totals.download();
    const [loss, gradNorm] = this.#totals.data;
    if (!Number.isFinite(loss + gradNorm)) this.#giveUp();
    await this.#pacer.tick();
  }

  /** Goes back to the weights of the last complete update. */
  #giveUp(): never {
    this.#parts.parameters.load();
    this.#hasAverage = false;
    throw divergenceError("the loss", this.#parts.batch.rollout.evidence);
  }

  #probabilities(flat: tf.Tensor, input: PolicyInput): tf.Tensor {
    const { distribution } = this.#setup.policy.forward(this.#parts.parameters.unpack(flat), input);
    return distribution.describe().probabilities;
  }

  #compileStep(): Program {
    const { engine, policy, options } = this.#setup;
    const { rollout, behavior } = this.#parts.batch;
    const { input, actions } = rollout.slots;
    const state = { descent: this.#descent.slots, average: this.#average, totals: this.#totals };
    const stored = { actions, behavior, ...this.#bootstrapper.slots };
    const inputs = { ...state, input, stored, coefs: this.#coefficients.slots };
    return engine.compile(inputs, state, (current) => {
      const { input, stored, coefs } = current;
      const average = options().trustRegion
        ? this.#probabilities(current.average, input)
        : undefined;
      const { next, result, gradientNorm } = this.#descent.step(
        current.descent,
        { learningRate: coefs.learningRate, maxGradNorm: coefs.maxGradNorm },
        (weights) => {
          const { distribution, qValues } = policy.forward(weights, input);
          const { probabilities } = distribution.describe();
          return acerLoss({ ...stored, probabilities, qValues: qValues!, average }, coefs);
        },
      );
      const metrics = ACER_METRICS.map((name) => result.metrics[name]);
      return {
        descent: next,
        average: next.parameters.add(current.average.sub(next.parameters).mul(coefs.alpha)),
        totals: current.totals.add(tf.stack([result.loss, gradientNorm, ...metrics])),
      };
    });
  }
}

/** How many arrivals, at a rate of one, fall within the time `mean`. */
function poisson(mean: number, random: Random): number {
  let count = 0;
  while ((mean += Math.log(1 - random.uniform())) > 0) count++;
  return count;
}
