import type { Batch } from "../batch.js";
import type { Space } from "../spaces/index.js";

/** The floats in one of a policy's actions. */
export function actionSize(actionSpace: Space): number {
  return actionSpace.leaves.reduce((size, leaf) => size + leaf.space.size, 0);
}

/**
 * Turns `count` of a policy's actions into members of the action space, in `out` from row `first`:
 * a Box is clipped, and rounded if it is whole, and a Discrete choice counts from its `start`.
 */
export function writeEnvActions(
  actions: Float32Array,
  count: number,
  out: Batch<unknown>,
  first: number,
): void {
  const { leaves } = out.space;
  for (let row = first, from = 0; row < first + count; row++) {
    for (let leaf = 0; leaf < leaves.length; leaf++) {
      const { space } = leaves[leaf];
      const column = out.columns[leaf];
      const to = row * space.size;
      if (space.type === "Discrete") {
        column[to] = actions[from++] + space.start;
      } else if (space.type === "Box") {
        for (let i = 0; i < space.size; i++) {
          const clipped = Math.min(Math.max(actions[from++], space.low[i]), space.high[i]);
          // Adding 0 turns −0 into 0.
          column[to + i] = space.isWhole ? Math.round(clipped) + 0 : clipped;
        }
      } else {
        for (let i = 0; i < space.size; i++) column[to + i] = actions[from++];
      }
    }
  }
}
