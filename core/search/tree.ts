// Gumbel search (Danihelka et al. 2022, "Policy improvement by planning with Gumbel", ICLR), for one position.
// It departs from the paper in one way: a position's value is its moves' mean under the improved policy, and
// not the mean of its simulations. So one refutation counts at once, however many harmless replies came first.
import type { Random } from "../random.js";

/** The paper's m: the most moves at the root that get a simulation. A long search takes one for every four simulations. */
const CONSIDERED = 16;
/** Its σ(q) = (C_VISIT + most visits) · C_SCALE · q, with q in units of a node's range of values, or of
 * the stakes where those are larger, so that a difference which is only noise stays small. */
const C_VISIT = 50;
const C_SCALE = 0.2;

/** What `select` gives when no simulation is left. */
export const FINISHED = -1;

/**
 * A *node* is a position, and an *edge* is one of its legal moves. Each value is seen by the player
 * who moves there. To search: `begin`, `expand`, and then `select`, `play` and `expand` in turn.
 */
export class Tree {
  readonly #actionCount: number;
  /** For each node. Its edges run from its own `first` to the next node's. */
  readonly #first: Int32Array;
  readonly #edgeInto: Int32Array;
  readonly #estimates: Float64Array;
  /** For each edge. A child of 0 is none, and an edge with visits but no child ends the game. */
  readonly #parents: Int32Array;
  readonly #children: Int32Array;
  readonly #actions: Int32Array;
  readonly #priors: Float32Array;
  readonly #logits: Float32Array;
  readonly #visits: Int32Array;
  readonly #qValues: Float64Array;
  readonly #rewards: Float32Array;
  readonly #discounts: Float32Array;
  /** For the edges of one node at a time: completed values, and logits + σ of them. */
  readonly #values: Float64Array;
  readonly #scores: Float64Array;
  readonly #gumbels: Float64Array;
  /** For each simulation, the visits that its move at the root must have had. */
  readonly #schedule: Int32Array;
  /** The largest value or reward so far. */
  #stakes = 0;
  #nodes = 0;
  #simulations = 0;
  #edge = FINISHED;

  constructor(actionCount: number, simulations: number) {
    const nodes = simulations + 1;
    const edges = nodes * actionCount;
    this.#actionCount = actionCount;
    this.#first = new Int32Array(nodes + 1);
    this.#edgeInto = new Int32Array(nodes);
    this.#estimates = new Float64Array(nodes);
    this.#parents = new Int32Array(edges);
    this.#children = new Int32Array(edges);
    this.#actions = new Int32Array(edges);
    this.#priors = new Float32Array(edges);
    this.#logits = new Float32Array(edges);
    this.#visits = new Int32Array(edges);
    this.#qValues = new Float64Array(edges);
    this.#rewards = new Float32Array(edges);
    this.#discounts = new Float32Array(edges);
    this.#values = new Float64Array(actionCount);
    this.#scores = new Float64Array(actionCount);
    this.#gumbels = new Float64Array(actionCount);
    this.#schedule = new Int32Array(simulations);
  }

  /** The number that the next node will get. The root's is 0. */
  get nextNode(): number {
    return this.#nodes;
  }

  /** The move that `select` has chosen. */
  get action(): number {
    return this.#actions[this.#edge];
  }

  /** Empties the tree. Gumbel noise, times `temperature`, makes the choice of a move a sample. */
  begin(temperature: number, random: Random): void {
    this.#nodes = this.#simulations = this.#stakes = 0;
    this.#edge = FINISHED;
    for (let action = 0; action < this.#actionCount; action++) {
      this.#gumbels[action] = temperature && -temperature * Math.log(-Math.log(random.uniform()));
    }
  }

  /** Adds the root, or the position that `play` led to. The arrays have a row for each position. */
  expand(probabilities: Float32Array, masks: Uint8Array, row: number, value: number): void {
    const node = this.#nodes++;
    let edge = this.#first[node];
    for (let action = 0, i = row * this.#actionCount; action < this.#actionCount; action++, i++) {
      if (!masks[i]) continue;
      this.#parents[edge] = node;
      this.#actions[edge] = action;
      this.#logits[edge] = Math.log((this.#priors[edge] = Math.max(probabilities[i], 1e-30)));
      this.#children[edge] = this.#visits[edge] = 0;
      edge++;
    }
    this.#first[node + 1] = edge;
    this.#estimates[node] = value;
    this.#stakes = Math.max(this.#stakes, Math.abs(value));
    this.#edgeInto[node] = this.#edge;
    if (node === 0) {
      const considered = Math.max(CONSIDERED, this.#schedule.length >> 2);
      return sequentialHalving(Math.min(edge, considered), this.#schedule);
    }
    this.#children[this.#edge] = node;
    this.#backUp(this.#edge, value);
  }

  /** Simulates until it comes to a move that was never played, and gives the node that has it. */
  select(): number {
    while (this.#simulations < this.#schedule.length) {
      let edge = this.#bestAtRoot(this.#schedule[this.#simulations++]);
      while (this.#children[edge] !== 0) edge = this.#leastVisited(this.#children[edge]);
      if (this.#visits[edge] === 0) return this.#parents[(this.#edge = edge)];
      this.#backUp(edge, 0);
    }
    return FINISHED;
  }

  /**
   * What the selected move did. `discount` is negative where the other player moves next, and
   * undefined where the game is over, which leaves nothing to `expand`.
   */
  play(reward: number, discount: number | undefined): void {
    this.#rewards[this.#edge] = reward;
    this.#stakes = Math.max(this.#stakes, Math.abs(reward));
    this.#discounts[this.#edge] = discount ?? 0;
    if (discount === undefined) this.#backUp(this.#edge, 0);
  }

  /** The move that sequential halving has left. */
  choose(): number {
    let most = 0;
    for (let edge = 0; edge < this.#first[1]; edge++) most = Math.max(most, this.#visits[edge]);
    return this.#actions[this.#bestAtRoot(most)];
  }

  /** Writes the root's improved policy to a row of `out`, and gives the value under it. */
  improve(out: Float32Array, row: number): number {
    const value = this.#valueOf(0);
    out.fill(0, row * this.#actionCount, (row + 1) * this.#actionCount);
    for (let edge = 0; edge < this.#first[1]; edge++) {
      out[row * this.#actionCount + this.#actions[edge]] = this.#scores[edge];
    }
    return value;
  }

  /** What `play` was told of a move at the root that has been tried. An end has the discount 0. */
  outcomeOf(action: number): { reward: number; discount: number } {
    const edge = this.#actions.indexOf(action);
    return { reward: this.#rewards[edge], discount: this.#discounts[edge] };
  }

  /** The value of each move at the root, or NaN for one that was not tried. */
  actionValues(): Float32Array {
    const values = new Float32Array(this.#actionCount).fill(NaN);
    for (let edge = 0; edge < this.#first[1]; edge++) {
      values[this.#actions[edge]] = this.#visits[edge] > 0 ? this.#qValues[edge] : NaN;
    }
    return values;
  }

  #backUp(edge: number, value: number): void {
    for (;;) {
      this.#qValues[edge] = this.#rewards[edge] + this.#discounts[edge] * value;
      this.#visits[edge]++;
      const node = this.#parents[edge];
      if (node === 0) return;
      value = this.#valueOf(node);
      edge = this.#edgeInto[node];
    }
  }

  /** It leaves the improved policy in the scores. */
  #valueOf(node: number): number {
    let value = 0;
    for (let i = 0, count = this.#policy(node); i < count; i++) {
      value += this.#scores[i] * this.#values[i];
    }
    return value;
  }

  /** The highest g + logits + σ(q) among the moves with so many visits. */
  #bestAtRoot(visits: number): number {
    let best = 0;
    let highest = -Infinity;
    for (let edge = 0, count = this.#score(0); edge < count; edge++) {
      const score = this.#gumbels[this.#actions[edge]] + this.#scores[edge];
      if (this.#visits[edge] !== visits || score <= highest) continue;
      highest = score;
      best = edge;
    }
    return best;
  }

  /** Below the root: the move whose share of visits falls furthest short of the improved policy. */
  #leastVisited(node: number): number {
    const first = this.#first[node];
    // One more than those of its moves, since the first went to the node itself.
    const total = this.#visits[this.#edgeInto[node]];
    let best = 0;
    let highest = -Infinity;
    for (let i = 0, count = this.#policy(node); i < count; i++) {
      const shortfall = this.#scores[i] - this.#visits[first + i] / total;
      if (shortfall <= highest) continue;
      highest = shortfall;
      best = i;
    }
    return first + best;
  }

  /** Leaves softmax(logits + σ(q)) in the scores, and gives their number. */
  #policy(node: number): number {
    const scores = this.#scores;
    const count = this.#score(node);
    let highest = -Infinity;
    let sum = 0;
    for (let i = 0; i < count; i++) highest = Math.max(highest, scores[i]);
    for (let i = 0; i < count; i++) sum += scores[i] = Math.exp(scores[i] - highest);
    for (let i = 0; i < count; i++) scores[i] /= sum;
    return count;
  }

  /** Leaves logits + σ(q) in the scores. A move without visits takes the mixed value of appendix D. */
  #score(node: number): number {
    const values = this.#values;
    const first = this.#first[node];
    const count = this.#first[node + 1] - first;
    let total = 0;
    let most = 0;
    let mass = 0;
    let weighted = 0;
    for (let i = 0; i < count; i++) {
      const visits = this.#visits[first + i];
      if (visits === 0) continue;
      values[i] = this.#qValues[first + i];
      total += visits;
      most = Math.max(most, visits);
      mass += this.#priors[first + i];
      weighted += this.#priors[first + i] * values[i];
    }
    const mixed = (this.#estimates[node] + (total && (total * weighted) / mass)) / (1 + total);
    let low = Infinity;
    let high = -Infinity;
    for (let i = 0; i < count; i++) {
      if (this.#visits[first + i] === 0) values[i] = mixed;
      low = Math.min(low, values[i]);
      high = Math.max(high, values[i]);
    }
    const scale = ((C_VISIT + most) * C_SCALE) / Math.max(high - low, this.#stakes, 1e-30);
    for (let i = 0; i < count; i++) {
      this.#scores[i] = this.#logits[first + i] + scale * (values[i] - low);
    }
    return count;
  }
}

/**
 * Shares simulations among `moves` moves in rounds, each of which keeps the better half. It writes,
 * for each simulation, how many visits the move that takes it must have had.
 */
export function sequentialHalving(moves: number, out: Int32Array): void {
  const rounds = Math.max(1, Math.ceil(Math.log2(moves)));
  for (let at = 0, visits = 0, left = moves; at < out.length;) {
    const each = Math.max(1, Math.floor(out.length / (rounds * left)));
    for (let i = 0; i < each; i++) out.fill(visits++, at, (at += left));
    left = Math.min(moves, Math.max(2, left >> 1));
  }
}
