/**
 * A priority for each slot of a buffer, in a sum tree (Schaul et al. 2016, arXiv:1511.05952,
 * appendix B.2.1). Node `i` is the sum of nodes `2i` and `2i + 1`, and the leaves are the last half.
 */
export class Priorities {
  /** The highest priority so far, which new transitions get. */
  highest = 1;
  readonly #capacity: number;
  readonly #nodes: Float64Array;

  constructor(capacity: number) {
    this.#capacity = capacity;
    this.#nodes = new Float64Array(2 * capacity);
  }

  get total(): number {
    return this.#nodes[1];
  }

  get(slot: number): number {
    return this.#nodes[this.#capacity + slot];
  }

  set(slot: number, priority: number): void {
    const nodes = this.#nodes;
    if (priority > this.highest) this.highest = priority;
    nodes[this.#capacity + slot] = priority;
    // Sums are taken anew rather than adjusted, so that rounding errors cannot pile up.
    for (let node = (this.#capacity + slot) >>> 1; node > 0; node >>>= 1) {
      nodes[node] = nodes[2 * node] + nodes[2 * node + 1];
    }
  }

  /**
   * For each of `masses`, which it uses up, writes the slot whose share of the total covers it. That
   * is never one with a priority of 0. All descend in step, so that their cache misses overlap.
   */
  find(masses: Float64Array, slots: Uint32Array): void {
    const nodes = this.#nodes;
    const capacity = this.#capacity;
    slots.fill(1);
    for (let width = 1; width < capacity; width *= 2) {
      for (let i = 0; i < slots.length; i++) {
        if (slots[i] >= capacity) continue;
        const left = 2 * slots[i];
        // Arithmetic, since a branch here would be mispredicted half of the time.
        const goesRight = Number(masses[i] >= nodes[left]) & Number(nodes[left + 1] > 0);
        masses[i] -= goesRight * nodes[left];
        slots[i] = left + goesRight;
      }
    }
    for (let i = 0; i < slots.length; i++) slots[i] -= capacity;
  }
}
