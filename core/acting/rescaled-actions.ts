import { clamp, isList, type TypedArray } from "../arrays.js";
import { Batch } from "../batch.js";
import type { Box, Space } from "../spaces/index.js";

/** The actions that agents gave in a bare env's units, so that no wrapper rescales them again. */
const RESCALED = new WeakMap<object, Rescaling>();
/** The latest of them, until an env takes an action. A copy of it is known by its values. */
let latest: { values: TypedArray; rescaling: Rescaling } | undefined;

/** Maps rows of actions linearly from the bounds of one Box onto those of another. */
export function rescale(values: TypedArray, from: Box, to: Box, out: TypedArray): void {
  for (let at = 0; at < values.length; at++) {
    const i = at % to.size;
    const low = to.low[i];
    const high = to.high[i];
    const fraction = (values[at] - from.low[i]) / (from.high[i] - from.low[i] || 1);
    const value = clamp(low + fraction * (high - low), low, high);
    out[at] = to.isWhole ? Math.round(value) + 0 : value;
  }
}

/** Turns a policy's actions into the bare env's, as the RescaleAction of its training did. */
export class Rescaling {
  readonly policy: Box;
  readonly bare: Box;

  constructor(policy: Box, bare: Box) {
    this.policy = policy;
    this.bare = bare;
  }

  /** `actions` is one action or a Batch. */
  apply(actions: Batch | TypedArray): Batch | TypedArray {
    const isBatch = actions instanceof Batch;
    const out = new RescaledBatch(this.bare, isBatch ? actions.size : 1);
    rescale(isBatch ? actions.columns[0] : actions, this.policy, this.bare, out.columns[0]);
    const result = isBatch ? out : out.columns[0];
    RESCALED.set(result, this);
    latest = { values: out.columns[0], rescaling: this };
    return result;
  }
}

class RescaledBatch extends Batch {
  override at(index: number): never {
    const row = super.at<TypedArray>(index);
    RESCALED.set(row, RESCALED.get(this)!);
    // TypeScript cannot match two generic signatures that return a NoInfer.
    return row as never;
  }
}

/** `actions` as they are, unless an agent rescaled them and `space` takes the policy's own. */
export function inUnitsOf<Actions>(space: Space, actions: Actions): Actions {
  const last = latest;
  latest = undefined;
  const rescaling = RESCALED.get(actions as object) ?? last?.rescaling;
  if (!rescaling?.policy.equals(space)) return actions;
  const values = numbersIn(actions);
  const isCopy = (): boolean =>
    values.length === last!.values.length && values.every((value, i) => value === last!.values[i]);
  if (!RESCALED.has(actions as object) && !isCopy()) return actions;

  const out = new Batch(rescaling.policy, values.length / rescaling.policy.size);
  rescale(Float64Array.from(values), rescaling.bare, rescaling.policy, out.columns[0]);
  if (actions instanceof Batch) return out as Actions;
  if (ArrayBuffer.isView(actions)) return out.columns[0] as Actions;
  let at = 0;
  const refill = (part: unknown): unknown =>
    isList(part) ? Array.from(part, refill) : out.columns[0][at++];
  return refill(actions) as Actions;
}

function numbersIn(given: unknown): number[] {
  if (given instanceof Batch) return Array.from(given.columns[0]);
  return isList(given) ? Array.from(given).flatMap(numbersIn) : [given as number];
}
