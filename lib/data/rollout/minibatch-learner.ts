import type { UpdateMetrics } from "../../../callbacks/events.js";
import type { Random } from "../../../core/random.js";
import type { Serializable } from "../../../core/serializable.js";
import type { ActorCritic } from "../../../policies/actor-critic.js";
import { Pacer } from "../../../host/pacer.js";
import type { RolloutBuffer } from "../../buffers/rollout-buffer.js";
import type { Program, Slot } from "../../../compiler/engine.js";
import { downloadAll, uploadAll } from "../../../compiler/transfer.js";
import { explainedVariance } from "../../math/explained-variance.js";
import { Descent } from "../../optimizers/descent.js";
import type { DescentSlots } from "../../optimizers/descent.js";
import type { ParameterSlot } from "../../parameters/parameter-slot.js";
import { selectParameters } from "../../parameters/parameter-store.js";
import { Coefficients } from "../../learner/coefficients.js";
import { divergenceError } from "../../training/divergence.js";
import type { SavedState } from "../../storage/saved-state.js";
import type { Learner, TrainerSetup } from "../../training/trainer.js";
import { DIVERGED, PROCEEDING, compileParameterCheck, compileStep } from "./minibatch-step.js";
import type { StepParts } from "./minibatch-step.js";
import { Minibatches } from "./minibatches.js";
import type { Objective } from "./objective.js";
import type { ProgressRemaining } from "../../../core/schedules.js";

/** Without `batchSize` and `nEpochs`, an update is one step on the whole rollout. */
export interface LearnerOptions {
  readonly frozenParameters: readonly string[];
  readonly batchSize?: number;
  readonly nEpochs?: number;
}

/** The coefficients that are logged with each update. */
const LOGGED = ["learningRate", "clipRange", "clipRangeVf"];

/** Passes over a rollout in shuffled minibatches, with one gradient step for each. */
export class MinibatchLearner implements Learner {
  readonly #setup: TrainerSetup<LearnerOptions, ActorCritic>;
  readonly #parameters: ParameterSlot;
  readonly #parts: StepParts;
  readonly #minibatches: Minibatches;
  /** The gradient step for each minibatch of an epoch. */
  readonly #programs: readonly Program[];
  readonly #checkParameters: Program;
  readonly #random: Random;
  readonly #tallies: readonly Slot[];
  readonly #results: readonly Slot[];
  readonly #totalNames: readonly string[];
  readonly #logStd: Float32Array | undefined;
  readonly #pacer = new Pacer();
  readonly #metrics: Record<string, number> = {};
  #nUpdates = 0;

  constructor(
    setup: TrainerSetup<LearnerOptions, ActorCritic>,
    parameters: ParameterSlot,
    rollout: RolloutBuffer,
    objective: Objective,
  ) {
    const { engine, policy, store } = setup;
    const { frozenParameters, batchSize } = setup.options();
    const frozen = selectParameters(policy.parameters, frozenParameters);
    const clipping = objective.optimizer.limitsSteps ? [] : ["maxGradNorm"];
    const coefficients = ["learningRate", ...clipping, ...objective.coefficients];
    this.#setup = setup;
    this.#parameters = parameters;
    this.#totalNames = ["loss", "gradNorm", ...objective.metrics];
    this.#parts = {
      engine,
      policy,
      objective,
      rollout,
      descent: new Descent(engine, parameters, objective.optimizer, frozen),
      coefficients: new Coefficients(engine, setup.options, coefficients),
      totals: engine.slot([this.#totalNames.length]),
      status: engine.slot([]),
    };
    this.#tallies = [this.#parts.totals, this.#parts.status];
    this.#results = [...this.#tallies, parameters.slot];
    this.#minibatches = new Minibatches(engine, rollout, batchSize);
    const { selections } = this.#minibatches;
    const programs = new Map(
      [...new Set(selections)].map((selection) => [selection, compileStep(this.#parts, selection)]),
    );
    this.#programs = selections.map((selection) => programs.get(selection)!);
    this.#checkParameters = compileParameterCheck(this.#parts);
    this.#random = setup.random.get("minibatches");
    const hasLogStd = store.specs.some(({ name }) => name === "log_std");
    this.#logStd = hasLogStd ? store.view("log_std") : undefined;
  }

  get optimizerState(): DescentSlots["state"] {
    return this.#parts.descent.slots.state;
  }

  async update(progressRemaining: ProgressRemaining): Promise<UpdateMetrics> {
    const { coefficients, objective, rollout, status } = this.#parts;
    const { nEpochs = 1 } = this.#setup.options();
    coefficients.update(progressRemaining);
    this.#parameters.refresh();
    this.#begin();

    let steps = 0;
    let epochs = 0;
    for (; epochs < nEpochs && status.data[0] === PROCEEDING; epochs++) {
      this.#minibatches.shuffle(this.#random);
      for (let i = 0; i < this.#programs.length && status.data[0] === PROCEEDING; i++, steps++) {
        this.#minibatches.select(i);
        this.#programs[i].run();
        const download = objective.stopsEarly && status.download();
        if (download) await download;
        const pause = this.#pacer.tick();
        if (pause) await pause;
      }
    }

    this.#checkParameters.run();
    const download = downloadAll(this.#results);
    if (download) await download;
    if (status.data[0] === DIVERGED) {
      this.#parameters.load();
      throw divergenceError("the loss", rollout.evidence);
    }
    this.#parameters.commit();
    this.#nUpdates += epochs;
    return this.#report(steps);
  }

  async getState(): Promise<Serializable> {
    return { nUpdates: this.#nUpdates, descent: await this.#parts.descent.getState() };
  }

  setState(saved: SavedState): void {
    this.#nUpdates = saved.count("nUpdates");
    this.#parts.descent.setState(saved.part("descent"));
  }

  #begin(): void {
    this.#minibatches.restart();
    this.#parts.totals.data.fill(0);
    this.#parts.status.data[0] = PROCEEDING;
    uploadAll(this.#tallies);
  }

  #report(steps: number): UpdateMetrics {
    const { coefficients, rollout, totals } = this.#parts;
    const metrics = this.#metrics;
    this.#totalNames.forEach((name, i) => (metrics[name] = totals.data[i] / steps));
    for (const name of LOGGED) {
      if (name in coefficients.values) metrics[name] = coefficients.values[name];
    }
    if (!this.#totalNames.includes("explainedVariance")) {
      metrics.explainedVariance = explainedVariance(rollout.values, rollout.slots.returns.data);
    }
    metrics.nUpdates = this.#nUpdates;
    if (this.#logStd) {
      metrics.std = this.#logStd.reduce((sum, x) => sum + Math.exp(x), 0) / this.#logStd.length;
    }
    return metrics;
  }
}
