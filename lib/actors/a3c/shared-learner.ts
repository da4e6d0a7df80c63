import type { UpdateMetrics } from "../../../callbacks/events.js";
import type { Serializable } from "../../../core/serializable.js";
import type { ActorCritic } from "../../../policies/actor-critic.js";
import { Descent } from "../../optimizers/descent.js";
import type { Optimizer } from "../../optimizers/optimizer.js";
import { ParameterSlot } from "../../parameters/parameter-slot.js";
import type { ParameterStore } from "../../parameters/parameter-store.js";
import { Coefficients } from "../../learner/coefficients.js";
import type { SavedState } from "../../storage/saved-state.js";
import type { TrainerSetup } from "../../training/trainer.js";
import type { ActorOptions, SharedModel, UnrollLearner } from "../actor-algorithm.js";
import type { FlatStatistics } from "../messages/statistics.js";
import type { Unroll } from "../messages/unroll.js";
import type { ProgressRemaining } from "../../../core/schedules.js";
import { A3C_COEFFICIENTS, A3C_METRICS, SharedMemory } from "./shared-memory.js";

/** A3C on the main thread. The workers take the steps: it paces them, and keeps the model current. */
export class SharedLearner implements UnrollLearner, SharedModel {
  readonly rolloutsPerUpdate = 1;
  readonly nMetrics = A3C_METRICS.length;
  readonly shared = this;
  readonly #store: ParameterStore;
  readonly #parameters: ParameterSlot;
  /** Holds the optimizer's state on its way to and from a checkpoint. */
  readonly #descent: Descent;
  readonly #coefficients: Coefficients;
  readonly #metrics: Record<string, number> = {};
  #memory: SharedMemory | undefined;
  #statistics: FlatStatistics | undefined;
  #edits = -1;
  #added = 0;
  #nUpdates = 0;

  constructor(setup: TrainerSetup<ActorOptions, ActorCritic>, optimizer: Optimizer) {
    const { engine, store } = setup;
    this.#store = store;
    this.#parameters = new ParameterSlot(engine, store);
    this.#descent = new Descent(engine, this.#parameters, optimizer, new Set());
    this.#coefficients = new Coefficients(engine, setup.options, A3C_COEFFICIENTS);
  }

  open(statistics: FlatStatistics): SharedArrayBuffer {
    const memory = (this.#memory = new SharedMemory(this.#descent.slots, statistics.size));
    this.#statistics = statistics;
    this.#parameters.load();
    this.#edits = this.#store.edits;
    memory.push();
    statistics.write(memory.weights.statistics);
    return memory.buffer;
  }

  allow(steps: number, progressRemaining?: ProgressRemaining): void {
    const memory = this.#memory!;
    if (progressRemaining !== undefined) {
      this.#coefficients.update(progressRemaining);
      const { values } = this.#coefficients;
      A3C_COEFFICIENTS.forEach((name, i) => (memory.coefficients[i] = values[name]));
    }
    this.#shareEdits();
    memory.setLimit(this.#added + steps);
  }

  add({ metrics }: Unroll): void {
    this.#added++;
    A3C_METRICS.forEach((name, i) => (this.#metrics[name] = metrics[i]));
    this.#statistics!.write(this.#memory!.weights.statistics);
  }

  update(): Promise<UpdateMetrics> {
    this.#shareEdits();
    this.#store.values.set(this.#memory!.weights.parameters);
    this.#store.version++;
    this.#metrics.learningRate = this.#coefficients.values.learningRate;
    this.#metrics.nUpdates = ++this.#nUpdates;
    return Promise.resolve(this.#metrics);
  }

  async getState(): Promise<Serializable> {
    this.#memory?.locked(() => this.#memory!.pull());
    return { nUpdates: this.#nUpdates, descent: await this.#descent.getState() };
  }

  setState(saved: SavedState): void {
    this.#nUpdates = saved.count("nUpdates");
    this.#descent.setState(saved.part("descent"));
  }

  /** Parameters that the user has set replace the workers' own. */
  #shareEdits(): void {
    if (this.#edits === this.#store.edits) return;
    this.#edits = this.#store.edits;
    const memory = this.#memory!;
    memory.locked(() => memory.weights.parameters.set(this.#store.values));
  }
}
