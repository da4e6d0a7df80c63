import { Batch, type Random, type Space, type TypedArray } from "../../core/index.js";
import type { LeafSpace } from "../../core/spaces/space.js";
import { obeyMasks, randomActions } from "../../vec-env/random-actions.js";
import type { Actor } from "../evaluation/play.js";

/** Enough evenly spaced constants for each choice of a small Discrete, and the middle of a Box. */
const SHARES = [0.5, 0, 1, 0.25, 0.75];

/** Plays at random, and notes whether there was anything to see. */
export class RandomActor implements Actor {
  sawChange = false;
  #first: TypedArray[] | undefined;

  constructor(
    readonly space: Space,
    readonly random: Random,
  ) {}

  act({ columns, size, actionMasks }: Batch): Batch {
    const first = (this.#first ??= columns.map((column) => column.slice()));
    this.sawChange ||= columns.some((column, leaf) => column.some((x, i) => x !== first[leaf][i]));
    return randomActions(this.space, size, actionMasks, this.random);
  }
}

/** Always takes the one action in `action`, or a random one where a mask forbids that. */
export function constantActor(action: Batch, random: Random): Actor {
  return {
    act({ size, actionMasks }) {
      const actions = new Batch(action.space, size);
      for (let row = 0; row < size; row++) actions.copyRow(row, action, 0);
      return obeyMasks(actions, actionMasks, random);
    },
  };
}

/** Distinct actions that are worth trying as constants: `typical`, and some across the space. */
export function constantActions(typical: Batch): Batch[] {
  const { space } = typical;
  const spread = SHARES.map((share) => {
    const action = new Batch(space, 1);
    space.leaves.forEach(({ space: part }, leaf) => {
      for (let i = 0; i < part.size; i++) action.columns[leaf][i] = valueAt(part, i, share);
    });
    return action;
  });
  return [...new Map([typical, ...spread].map((one) => [one.columns.join(), one])).values()];
}

/** The value `share` of the way through the range of element `i`. */
function valueAt(space: LeafSpace, i: number, share: number): number {
  if (space.type === "Discrete") return space.start + Math.round(share * (space.n - 1));
  if (space.type === "MultiDiscrete") return Math.round(share * (space.nvec[i] - 1));
  if (space.type === "MultiBinary") return Math.round(share);
  const [low, high] = [space.low[i], space.high[i]];
  const value = Number.isFinite(high - low)
    ? low + share * (high - low)
    : Math.min(Math.max(0, low), high);
  return space.isWhole ? Math.round(value) : value;
}
