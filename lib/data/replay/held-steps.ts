import { maskLength } from "../../../core/acting/action-masks.js";
import { Batch, copyRow } from "../../../core/index.js";
import type { Serializable, Space, TypedArray } from "../../../core/index.js";
import type { SavedState } from "../../storage/saved-state.js";

/** What each of many agents last saw and did, until its next turn or its end tells the outcome. */
export class HeldSteps {
  /** In the env's own units. */
  readonly observations: Batch;
  readonly actions: Batch;
  readonly #depths: Int32Array;

  constructor(observationSpace: Space, actionSpace: Space, size: number, masked: boolean) {
    const observations = (this.observations = new Batch(observationSpace, size));
    this.actions = new Batch(actionSpace, size);
    this.#depths = new Int32Array(size);
    observations.origin = { frames: observations, raw: undefined, depths: this.#depths };
    if (masked) observations.actionMasks = new Uint8Array(size * maskLength(actionSpace));
  }

  /** Takes the rows that are acting. */
  hold(observations: Batch, actions: Batch): void {
    const { acting, actionMasks, origin, size } = observations;
    for (let row = 0; row < size; row++) {
      if (acting![row] === 0) continue;
      this.observations.copyRow(row, origin?.raw ?? observations, row);
      this.actions.copyRow(row, actions, row);
      this.#depths[row] = origin?.depths?.[row] ?? 2 ** 30;
      if (actionMasks)
        copyRow(this.observations.actionMasks!, row, actionMasks, row, actionMasks.length / size);
    }
  }

  getState(): Serializable {
    const arrays = this.#arrays().map((data, i) => [`array${i}`, data.slice()] as const);
    return { size: this.actions.size, arrays: arrays.length, ...Object.fromEntries(arrays) };
  }

  /** That of other worlds is dropped, as their episodes are. */
  setState(saved: SavedState): void {
    const arrays = this.#arrays();
    if (saved.count("size") !== this.actions.size || saved.count("arrays") !== arrays.length)
      return;
    arrays.forEach((data, i) => saved.copyInto(`array${i}`, data));
  }

  #arrays(): TypedArray[] {
    const { columns, actionMasks } = this.observations;
    return [
      ...columns,
      ...this.actions.columns,
      this.#depths,
      ...(actionMasks ? [actionMasks] : []),
    ];
  }
}
