import { rescale } from "../../../core/acting/rescaled-actions.js";
import { Batch, Box, OptionError, SpaceError, clamp, isFloat } from "../../../core/index.js";
import type { Bound, TypedArray } from "../../../core/index.js";
import type { Env } from "../../env.js";
import { checkKnownOptions } from "../../../core/options/index.js";
import { ActionWrapper } from "./transform-wrappers.js";

/** The options of `RescaleAction`. */
export interface RescaleActionOptions {
  /** Defaults to −1. */
  low?: Bound;
  /** Defaults to 1. */
  high?: Bound;
}

/** Clips each action to the bounds of the env's Box, which stays the action space. */
export class ClipAction extends ActionWrapper {
  readonly #box: Box;
  readonly #given: Batch<TypedArray>;

  constructor(env: Env, options: object = {}) {
    super(env);
    checkKnownOptions("ClipAction", options, []);
    this.#box = floatBoxOf("ClipAction", env);
    this.#given = new Batch(this.#box, 1);
  }

  protected action(action: unknown): TypedArray {
    const { low, high } = this.#box;
    this.#given.set(0, action);
    const clipped = this.#given.at(0);
    for (let i = 0; i < clipped.length; i++) clipped[i] = clamp(clipped[i], low[i], high[i]);
    return clipped;
  }
}

/** Takes actions from `low` to `high`, and maps them linearly onto the env's own bounds. */
export class RescaleAction extends ActionWrapper {
  readonly #box: Box;
  readonly #given: Batch<TypedArray>;

  constructor(env: Env, options: RescaleActionOptions = {}) {
    super(env);
    checkKnownOptions("RescaleAction", options, ["low", "high"]);
    const box = floatBoxOf("RescaleAction", env);
    if (!box.isBounded) {
      throw new SpaceError(`RescaleAction needs finite bounds, but the env has ${box.toString()}.`);
    }
    const { low = -1, high = 1 } = options;
    const outer = new Box({ low, high, shape: box.shape, dtype: box.dtype });
    if (!outer.isBounded || outer.low.some((bound, i) => bound === outer.high[i])) {
      throw new OptionError(
        `RescaleAction was asked for ${outer.toString()} but needs finite bounds with low < high.`,
      );
    }
    this.actionSpace = outer;
    this.#box = box;
    this.#given = new Batch(outer, 1);
  }

  protected action(action: unknown): TypedArray {
    this.#given.set(0, action);
    const scaled = this.#given.at(0);
    rescale(scaled, this.#given.space as Box, this.#box, scaled);
    return scaled;
  }
}

function floatBoxOf(owner: string, { actionSpace }: Env): Box {
  const box = actionSpace as Box;
  if (box.type === "Box" && isFloat(box.dtype)) return box;
  throw new SpaceError(
    `${owner} was given the action space ${actionSpace.toString()} but needs a Box of floats.`,
  );
}
