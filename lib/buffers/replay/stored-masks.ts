import { maskLength } from "../../../core/acting/action-masks.js";
import type { Space } from "../../../core/spaces/index.js";

/** The action masks before and after each slot's transition. Until one comes, they take no memory. */
export class StoredMasks {
  /** The masks' inverse, so that untouched memory allows every action. */
  forbidden: Uint8Array | undefined;
  readonly #actionSpace: Space;
  readonly #capacity: number;

  constructor(actionSpace: Space, capacity: number) {
    this.#actionSpace = actionSpace;
    this.#capacity = capacity;
  }

  allocate(): Uint8Array {
    return (this.forbidden = new Uint8Array(2 * maskLength(this.#actionSpace) * this.#capacity));
  }

  store(slot: number, side: number, masks: Uint8Array | undefined, row: number): void {
    const forbidden = this.forbidden ?? (masks && this.allocate());
    if (!forbidden) return;
    const length = forbidden.length / (2 * this.#capacity);
    for (let i = 0, to = (2 * slot + side) * length; i < length; i++) {
      forbidden[to + i] = masks && !masks[row * length + i] ? 1 : 0;
    }
  }

  read(slot: number, side: number, out: Uint8Array, row: number, length: number): void {
    const from = (2 * slot + side) * length;
    for (let i = 0; i < length; i++) out[row * length + i] = this.forbidden?.[from + i] ? 0 : 1;
  }
}
