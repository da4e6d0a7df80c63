import type { Playing } from "../acting/player.js";
import { Batch } from "../batch.js";
import { EnvError, OptionError, SpaceError } from "../errors.js";
import { inspect } from "../inspect.js";
import { findNonFinite } from "../non-finite.js";
import type { Random } from "../random.js";
import type { Discrete, Space } from "../spaces/index.js";
import type { Preprocessing } from "../transforms/preprocessing.js";
import { FINISHED, Tree } from "./tree.js";
import { loadState, nextPlayer, payoff, playMove, saveState } from "./world.js";
import type { World } from "./world.js";

export const MAX_SIMULATIONS = 100_000;

/** `owner` is what would search with this policy. */
export function checkSearchable(
  owner: string,
  { actionSpace, stateSize }: Playing["policy"],
  { stack }: Pick<Preprocessing, "stack">,
): void {
  if (actionSpace.type !== "Discrete") {
    throw new SpaceError(
      `${owner} was given the action space ${actionSpace.toString()} but needs a Discrete one. ` +
        `Number the moves, or use PPO2 without a search.`,
    );
  }
  if (stateSize === 0 && !stack) return;
  throw new OptionError(
    `${owner} judges each position alone, so it takes no ${stack ? "frame stack" : "recurrent policy"}. ` +
      `Put all that matters into the observation, or use PPO2 without a search.`,
  );
}

export interface SearchSettings {
  readonly observationSpace: Space;
  readonly actionSpace: Discrete;
  readonly simulations: number;
  /** The most worlds that are searched at once. */
  readonly size: number;
}

/**
 * Searches several worlds side by side, so that a network judges a position of each in one call.
 * After `begin` and an `add` for each world, judge the `positions` and `advance` until `count`
 * is 0, and then `end`.
 */
export class Search {
  /** The first `count` rows wait to be judged. They are raw observations, with `actionMasks`. */
  readonly positions: Batch;
  count = 0;
  /** In the order in which worlds were added. */
  readonly trees: readonly Tree[];
  readonly #actionSpace: Discrete;
  readonly #masks: Uint8Array;
  /** The tree that each row belongs to. */
  readonly #owners: Int32Array;
  readonly #worlds: World[] = [];
  /** For each node of each tree: the world's state, and who moves. */
  readonly #states: unknown[][];
  readonly #players: string[][];
  #gamma = 1;

  constructor({ observationSpace, actionSpace, simulations, size }: SearchSettings) {
    this.positions = new Batch(observationSpace, size);
    this.#masks = this.positions.actionMasks = new Uint8Array(size * actionSpace.n);
    this.#actionSpace = actionSpace;
    this.#owners = new Int32Array(size);
    this.trees = Array.from({ length: size }, () => new Tree(actionSpace.n, simulations));
    this.#states = this.trees.map(() => []);
    this.#players = this.trees.map(() => []);
  }

  begin(gamma: number): void {
    this.#gamma = gamma;
    this.count = this.#worlds.length = 0;
  }

  /** Gives the row of `positions` in which the caller must put what `player` sees, and its mask. */
  add(world: World, player: string, temperature: number, random: Random): number {
    const row = this.count;
    this.#states[row][0] = saveState(world);
    this.#players[row][0] = player;
    this.#worlds[row] = world;
    this.#owners[row] = row;
    this.trees[row].begin(temperature, random);
    return this.count++;
  }

  /** Takes what the network made of the positions, and finds the next. */
  advance(probabilities: Float32Array, values: Float32Array): void {
    const judged = this.count;
    this.count = 0;
    for (let row = 0; row < judged; row++) {
      const owner = this.#owners[row];
      this.trees[owner].expand(probabilities, this.#masks, row, values[row]);
      if (this.#findPosition(owner, this.count)) this.#owners[this.count++] = owner;
    }
    const bad = findNonFinite(this.positions);
    if (bad) throw new EnvError(`In a search, an observation had ${bad.what}, but must be finite.`);
  }

  /** Puts each world back as it was. Call it after an error too. */
  end(): void {
    this.#worlds.forEach((world, owner) => loadState(world, this.#states[owner][0]));
  }

  /** Plays new moves until one leads to a position to judge, or the simulations are used up. */
  #findPosition(owner: number, row: number): boolean {
    const tree = this.trees[owner];
    const world = this.#worlds[owner];
    const states = this.#states[owner];
    const players = this.#players[owner];
    for (let node; (node = tree.select()) !== FINISHED;) {
      const player = players[node];
      loadState(world, states[node]);
      const result = playMove(world, player, tree.action + this.#actionSpace.start);
      const next = nextPlayer(result);
      const sign = next === player ? 1 : -1;
      tree.play(payoff(result, player), next === undefined ? undefined : sign * this.#gamma);
      if (next === undefined) continue;
      this.positions.space.write(result.observations[next], this.positions.columns, row);
      this.#writeMask(world.actionMask?.(next), next, row);
      states[tree.nextNode] = saveState(world);
      players[tree.nextNode] = next;
      return true;
    }
    return false;
  }

  #writeMask(mask: ArrayLike<number | boolean> | undefined, player: string, row: number): void {
    const { n } = this.#actionSpace;
    let any = 0;
    for (let i = 0; i < n; i++) any |= this.#masks[row * n + i] = !mask || mask[i] ? 1 : 0;
    if (any && (!mask || mask.length === n)) return;
    throw new EnvError(
      `In a search, the actionMask() of ${inspect(player)} was ${inspect(mask)}, but it must have ` +
        `${n} flags and allow a move. Give a player who is stuck a move that passes.`,
    );
  }
}
