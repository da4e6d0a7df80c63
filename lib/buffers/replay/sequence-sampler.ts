import { PolicyInputs, type InputSlots } from "../../acting/input-slots.js";
import type { Slot } from "../../../compiler/engine.js";
import { ObservationRows } from "./observation-rows.js";
import { Sampler, type SamplerOptions, type SamplerSetup, type StepSlots } from "./sampler.js";
import { AFTER, BEFORE } from "./stored-observations.js";
import { NONE } from "./transition-ring.js";

export interface SequenceOptions extends SamplerOptions {
  readonly sequenceLength: number;
  readonly burnIn: number;
}

/** Rows are time-major. The `StepSlots` have `sequenceLength` steps, with no weight past an end. */
export type SequenceSlots = StepSlots & {
  /** The steps before each sequence, which only warm up the state. Absent without burn-in. */
  readonly burnIn?: InputSlots;
  /** `sequenceLength + nSteps` steps, so that it holds every observation where a return ends. */
  readonly input: InputSlots;
  /** For each row of the `StepSlots`, that row of `input`. */
  readonly nextRows: Slot<"int32">;
};

/** The weight of a sequence's largest error in its priority; the rest goes to the mean. */
const LARGEST_SHARE = 0.9;

/**
 * Draws `batchSize` sequences for a recurrent policy, each from within one episode, with burn-in
 * (Kapturowski et al. 2019, "Recurrent experience replay in distributed reinforcement learning").
 */
export class SequenceSampler extends Sampler {
  readonly slots: SequenceSlots;
  readonly #length: number;
  readonly #burnIn: number;
  readonly #rows: ObservationRows;
  readonly #earlierRows: ObservationRows | undefined;

  constructor(setup: SamplerSetup<SequenceOptions>) {
    const { engine, policy, masked } = setup;
    const { batchSize, sequenceLength, burnIn, nSteps } = setup.options();
    super(setup, sequenceLength * batchSize);
    const inputsFor = (steps: number): PolicyInputs =>
      new PolicyInputs(engine, policy, steps * batchSize, masked, batchSize);
    const inputs = inputsFor(sequenceLength + nSteps);
    const earlier = burnIn > 0 ? inputsFor(burnIn) : undefined;
    this.slots = {
      ...this.steps,
      ...(earlier && { burnIn: earlier.slots }),
      input: inputs.slots,
      nextRows: engine.slot([sequenceLength * batchSize], "int32"),
    };
    this.#length = sequenceLength;
    this.#burnIn = burnIn;
    this.#rows = new ObservationRows(inputs);
    this.#earlierRows = earlier && new ObservationRows(earlier);
  }

  protected gather(): void {
    const { ring, picks } = this;
    const { weights } = this.steps;
    const preprocessing = this.setup.replay.owner.preprocessing();
    const starts = [this.slots.input, this.slots.burnIn].map((x) => x?.memory!.episodeStarts);
    this.#rows.begin(preprocessing);
    this.#earlierRows?.begin(preprocessing);
    for (const slot of starts) slot?.data.fill(0);
    weights.data.fill(0);
    this.windows.lengths.fill(0);
    this.steps.discounts.data.fill(0);

    let filled = 0;
    for (let pick = 0; pick < picks.length; pick++) {
      // The pick lies anywhere in its sequence, or an episode's first steps would rarely be seen.
      let first = picks[pick];
      for (let back = this.setup.random.integer(this.#length); back > 0; back--) {
        if (ring.previous(first) !== NONE) first = ring.previous(first);
      }
      this.#warmUp(pick, first);
      filled += this.#fill(pick, first);
    }
    // A loss takes the mean of all rows, and should be that of the filled ones.
    for (let row = 0; row < weights.data.length; row++) {
      weights.data[row] *= weights.data.length / filled;
    }
    for (const slot of starts) slot?.upload();
    this.slots.nextRows.upload();
    this.#rows.finish();
    this.#earlierRows?.finish();
    this.closeRows();
  }

  protected errorOf(pick: number): number {
    const { lengths } = this.windows;
    let [largest, sum, count] = [0, 0, 0];
    for (let row = pick; lengths[row] > 0; row += this.picks.length, count++) {
      largest = Math.max(largest, this.errors.data[row]);
      sum += this.errors.data[row];
    }
    return LARGEST_SHARE * largest + ((1 - LARGEST_SHARE) * sum) / count;
  }

  /** Fills the burn-in from its end. The state is zeroed at its earliest step that is real. */
  #warmUp(pick: number, first: number): void {
    const { ring } = this;
    const stride = this.picks.length;
    let step = this.#burnIn;
    for (let serial = first; step > 0 && (serial = ring.previous(serial)) !== NONE;) {
      this.#earlierRows!.put(--step * stride + pick, ring, serial, BEFORE);
    }
    if (step === this.#burnIn) this.slots.input.memory!.episodeStarts.data[pick] = 1;
    else this.slots.burnIn!.memory!.episodeStarts.data[step * stride + pick] = 1;
  }

  /** Returns the steps to learn from. */
  #fill(pick: number, first: number): number {
    const { ring } = this;
    const stride = this.picks.length;
    const most = this.#length + this.nSteps - 1;
    this.#rows.put(pick, ring, first, BEFORE);
    let step = 0;
    for (let serial = first; serial !== NONE && step < most; serial = ring.next(serial), step++) {
      const row = step * stride + pick;
      this.#rows.put(row + stride, ring, serial, AFTER);
      if (step >= this.#length) continue;
      this.openRow(row, serial);
      this.steps.weights.data[row] = this.importance[pick];
      this.slots.nextRows.data[row] = row + this.windows.lengths[row] * stride;
    }
    return Math.min(step, this.#length);
  }
}
