import { maskLength, maskedElements } from "../core/acting/action-masks.js";
import { Batch, type Random, type Space } from "../core/index.js";

/** A random action for each of `count` envs, among those that any `masks` allow. */
export function randomActions(
  space: Space,
  count: number,
  masks: Uint8Array | undefined,
  random: Random,
): Batch {
  const samples = Array.from({ length: count }, () => space.sample(random));
  return obeyMasks(Batch.from(space, samples), masks, random);
}

/** Replaces each choice that `masks` forbid by a random one that they allow. */
export function obeyMasks(actions: Batch, masks: Uint8Array | undefined, random: Random): Batch {
  if (!masks) return actions;
  const { space, columns, size } = actions;
  const length = maskLength(space);
  for (const { leaf, element, first, offset, nOptions } of maskedElements(space)) {
    for (let row = 0; row < size; row++) {
      const at = row * space.leaves[leaf].space.size + element;
      const flags = row * length + offset;
      if (masks[flags + columns[leaf][at] - first]) continue;
      const allowed = [...Array(nOptions).keys()].filter((option) => masks[flags + option]);
      columns[leaf][at] = first + allowed[random.integer(allowed.length)];
    }
  }
  return actions;
}
