import type { Shape } from "../../core/arrays.js";
import { isWhole, tryReshape, uniformValue, viewOf } from "../graph/index.js";
import type { Node, Step, Term, View } from "../graph/index.js";
import type { ReduceOp } from "../graph/scalar-ops.js";

/** Past this size a loop spills registers and addresses, and gains nothing by growing. */
const MAX_NODES = 48;

/** A loop while it is being fused: it starts from what it writes, and grows towards its inputs. */
export class LoopGroup {
  #shape: Shape;
  readonly #reduce: ReduceOp | undefined;
  readonly #writes: { target: View; value: View }[] = [];
  /** The elementwise nodes computed inside, consumers first. */
  readonly #inside = new Set<Node>();

  constructor(shape: Shape, reduce?: ReduceOp) {
    this.#shape = shape;
    this.#reduce = reduce;
  }

  /** What the loop still takes from memory. */
  get reads(): View[] {
    const operands = [...this.#inside].flatMap((node) => node.operands);
    const used = [...this.#writes.map(({ value }) => value), ...operands];
    return used.filter(({ node }) => !this.#inside.has(node));
  }

  write(target: View, value: View): void {
    this.#writes.push({ target, value });
  }

  /** Computes an elementwise node inside the loop, if it can. `stored` also keeps it in memory. */
  absorb(node: Node, stored: boolean): boolean {
    if (this.#inside.size >= MAX_NODES) return false;
    const { reads } = this;
    if (!reads.every((view) => view.node !== node || isWhole(view))) return false;

    const views = [...reads, ...this.#writes.map(({ target }) => target), ...node.operands];
    const shape = [this.#shape, node.operands[0].shape].find((candidate) =>
      views.every((view) => tryReshape(view, candidate)),
    );
    if (!shape) return false;
    this.#shape = shape;
    this.#inside.add(node);
    if (stored) this.write(viewOf(node), viewOf(node));
    return true;
  }

  toStep(): Step {
    const reads: View[] = [];
    const terms: Term[] = [];
    const known = new Map<Node | string, number>();

    const termFor = (given: View): number => {
      if (this.#inside.has(given.node)) return known.get(given.node)!;
      const constant = uniformValue(given);
      if (constant !== undefined) return terms.push({ constant }) - 1;
      const view = tryReshape(given, this.#shape)!;
      const key = `${view.node.id} ${view.offset} ${view.strides.join()}`;
      if (!known.has(key)) known.set(key, terms.push({ read: reads.push(view) - 1 }) - 1);
      return known.get(key)!;
    };

    for (const node of [...this.#inside].reverse()) {
      if (node.kind !== "elementwise") continue;
      const operands = node.operands.map(termFor);
      known.set(node, terms.push({ op: node.op, operands }) - 1);
    }
    const results = this.#writes.map(({ value }) => termFor(value));
    const writes = this.#writes.map(({ target }) => tryReshape(target, this.#shape)!);
    return { kind: "loop", reads, writes, terms, results, reduce: this.#reduce };
  }
}
