import type { UpdateMetrics } from "../../../callbacks/events.js";
import type { ProgressRemaining } from "../../../core/schedules.js";
import type { Learner } from "../../learner/learner.js";
import type { ModelParts } from "../../model/model-parts.js";
import type { Descent } from "../../optimizers/descent.js";
import type { ParameterStore } from "../../parameters/parameter-store.js";
import type { FlatStatistics } from "../messages/statistics.js";
import type { Unroll } from "../messages/unroll.js";
import { SharedMemory, sharedNames } from "./shared-memory.js";

/** The main thread's part where workers take the gradient steps: it paces them, and keeps the model current. */
export class SharedLearner {
  readonly rolloutsPerUpdate = 1;
  /** It never updates, but holds the optimizer's state on its way to and from a checkpoint. */
  readonly learner: Learner;
  readonly names: ReturnType<typeof sharedNames>;
  readonly #store: ParameterStore;
  readonly #descent: Descent;
  readonly #metrics: Record<string, number> = {};
  #memory: SharedMemory | undefined;
  #statistics: FlatStatistics | undefined;
  #edits = -1;
  #added = 0;

  constructor(learner: Learner, { store, policy }: ModelParts) {
    this.learner = learner;
    this.names = sharedNames(learner);
    this.#store = store;
    this.#descent = learner.networks.descent(policy.actingName);
  }

  /** Makes the memory for the workers. */
  open(statistics: FlatStatistics): SharedArrayBuffer {
    const { slots, parameters } = this.#descent;
    const memory = (this.#memory = new SharedMemory(
      slots,
      statistics.size,
      this.names.coefficients.length,
    ));
    this.#statistics = statistics;
    parameters.load();
    this.#edits = this.#store.edits;
    memory.push();
    statistics.write(memory.weights.statistics);
    return memory.buffer;
  }

  /** Lets the workers be this many gradient steps ahead of the unrolls that have been added. */
  allow(steps: number, progressRemaining?: ProgressRemaining): void {
    const memory = this.#memory!;
    if (progressRemaining !== undefined) {
      const { coefficients } = this.learner;
      coefficients.update(progressRemaining);
      this.names.coefficients.forEach(
        (name, i) => (memory.coefficients[i] = coefficients.values[name]),
      );
    }
    this.#shareEdits();
    memory.setLimit(this.#added + steps);
  }

  add({ metrics }: Unroll): void {
    this.#added++;
    this.names.metrics.forEach((name, i) => (this.#metrics[name] = metrics[i]));
    this.#statistics!.write(this.#memory!.weights.statistics);
  }

  update(): UpdateMetrics {
    this.#shareEdits();
    this.#store.values.set(this.#memory!.weights.parameters);
    this.#store.version++;
    this.#metrics.learningRate = this.learner.coefficients.values.learningRate;
    this.#metrics.nUpdates = ++this.learner.nUpdates;
    return this.#metrics;
  }

  /** Brings the learner's state up to date with the workers'. */
  pull(): void {
    this.#memory?.locked(() => this.#memory!.pull());
  }

  /** Parameters that the user has set replace the workers' own. */
  #shareEdits(): void {
    if (this.#edits === this.#store.edits) return;
    this.#edits = this.#store.edits;
    const memory = this.#memory!;
    memory.locked(() => memory.weights.parameters.set(this.#store.values));
  }
}
