import { andThen } from "../../../core/and-then.js";
import type { Awaitable } from "../../../vec-env/env.js";
import { PolicyInputs, type InputSlots } from "../../acting/input-slots.js";
import type { Hindsight } from "./hindsight.js";
import { ObservationRows } from "./observation-rows.js";
import { Sampler, type SamplerSetup, type StepSlots } from "./sampler.js";
import { AFTER, BEFORE } from "./stored-observations.js";

export type TransitionSlots = StepSlots & {
  readonly input: InputSlots;
  /** Where the row's return ends. At the end of an episode, that is its terminal observation. */
  readonly nextInput: InputSlots;
};

/** Draws `batchSize` separate transitions. */
export class TransitionSampler extends Sampler {
  readonly slots: TransitionSlots;
  readonly #before: ObservationRows;
  readonly #after: ObservationRows;
  readonly #hindsight: Hindsight | undefined;

  constructor(setup: SamplerSetup, hindsight?: Hindsight) {
    const { batchSize } = setup.options();
    super(setup, batchSize);
    const inputs = new PolicyInputs(setup.engine, setup.policy, batchSize, setup.masked);
    const nextInputs = new PolicyInputs(setup.engine, setup.policy, batchSize, setup.masked);
    this.slots = { ...this.steps, input: inputs.slots, nextInput: nextInputs.slots };
    this.#before = new ObservationRows(inputs);
    this.#after = new ObservationRows(nextInputs);
    this.#hindsight = hindsight;
  }

  protected gather(): Awaitable<void> {
    const { ring, picks } = this;
    const preprocessing = this.setup.replay.owner.preprocessing();
    this.#before.begin(preprocessing);
    this.#after.begin(preprocessing);
    for (let row = 0; row < picks.length; row++) {
      this.#before.put(row, ring, picks[row], BEFORE);
      this.#after.put(row, ring, this.openRow(row, picks[row]), AFTER);
    }
    this.steps.weights.data.set(this.importance);
    const relabelled = this.#hindsight?.relabel(
      ring,
      this.windows,
      this.#before.columns,
      this.#after.columns,
    );
    return andThen(relabelled, this.#finish);
  }

  protected errorOf(pick: number): number {
    return this.errors.data[pick];
  }

  readonly #finish = (): void => {
    this.#hindsight?.measure(this.setup.replay.statistics, this.windows, this.#before.columns);
    this.#before.finish();
    this.#after.finish();
    this.closeRows();
  };
}
