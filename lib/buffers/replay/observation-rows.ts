import { Batch, type TypedArray } from "../../../core/index.js";
import type { Preprocessing } from "../../../core/transforms/preprocessing.js";
import type { PolicyInputs } from "../../acting/input-slots.js";
import { uploadAll } from "../../../compiler/transfer.js";
import type { TransitionRing } from "./transition-ring.js";

/** Carries stored observations and their masks to a program's input slots. */
export class ObservationRows {
  /** Where raw observations go: the slots themselves, unless they must be normalised first. */
  columns: readonly TypedArray[];
  readonly #inputs: PolicyInputs;
  readonly #slotColumns: readonly TypedArray[];
  readonly #depths: Int32Array;
  #preprocessing: Preprocessing | undefined;
  #staged: { raw: Batch; normalized: Batch } | undefined;

  constructor(inputs: PolicyInputs) {
    this.#inputs = inputs;
    this.columns = this.#slotColumns = inputs.slots.observations.map((slot) => slot.data);
    this.#depths = new Int32Array(inputs.slots.observations[0].shape[0]);
  }

  begin(preprocessing: Preprocessing): void {
    if (preprocessing === this.#preprocessing) return;
    this.#preprocessing = preprocessing;
    this.#staged = undefined;
    this.columns = this.#slotColumns;
    if (!preprocessing.normalizer?.options.normObs) return;
    const depths = this.#depths;
    const raw = new Batch(preprocessing.inputSpace, depths.length);
    raw.origin = { frames: raw, raw, depths };
    const normalized = new Batch(preprocessing.outputSpace, depths.length, this.#slotColumns);
    this.#staged = { raw, normalized };
    this.columns = raw.columns;
  }

  put(row: number, ring: TransitionRing, serial: number, side: number): void {
    this.#depths[row] = ring.readObservation(serial, side, this.columns, row);
    const masks = this.#inputs.slots.actionMasks;
    if (masks) ring.readMask(serial, side, masks.data as Uint8Array, row, masks.shape[1]);
  }

  /** Normalises with the statistics of this moment, and uploads. */
  finish(): void {
    if (this.#staged) this.#preprocessing!.normalize(this.#staged.raw, this.#staged.normalized);
    uploadAll(this.#inputs.list);
  }
}
