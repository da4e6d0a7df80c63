import { clamp } from "../arrays.js";
import type { TypedArray } from "../arrays.js";
import { Batch } from "../batch.js";
import type { Box, Space } from "../spaces/index.js";

/** The actions that agents gave in a bare env's units, so that no wrapper rescales them again. */
const RESCALED = new WeakMap<object, Rescaling>();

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
  const rescaling = RESCALED.get(actions as object);
  if (!rescaling?.policy.equals(space)) return actions;
  const isBatch = actions instanceof Batch;
  const out = new Batch(rescaling.policy, isBatch ? actions.size : 1);
  const values = isBatch ? actions.columns[0] : (actions as TypedArray);
  rescale(values, rescaling.bare, rescaling.policy, out.columns[0]);
  return (isBatch ? out : out.columns[0]) as Actions;
}
