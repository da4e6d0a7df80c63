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

  /** The slot whose share of the total covers `mass`. It is never one with a priority of 0. */
  find(mass: number): number {
    const nodes = this.#nodes;
    let node = 1;
    while (node < this.#capacity) {
      node *= 2;
      if (mass >= nodes[node] && nodes[node + 1] > 0) mass -= nodes[node++];
    }
    return node - this.#capacity;
  }
}
