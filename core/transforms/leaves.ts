import { sameShape } from "../arrays.js";
import { Dict, Tuple, type Space } from "../spaces/index.js";

/** A space of the same structure, with `leaves` in place of its own, in order. */
export function withLeaves(space: Space, leaves: readonly Space[]): Space {
  let next = 0;
  const rebuild = (part: Space): Space => {
    if (part.type === "Tuple") return new Tuple((part as Tuple).spaces.map(rebuild));
    if (part.type !== "Dict") return leaves[next++];
    const { keys, spaces } = part as Dict;
    return new Dict(Object.fromEntries(keys.map((key) => [key, rebuild(spaces[key])])));
  };
  return rebuild(space);
}

/** Whether the leaf at `path` is, or lies within, the part that `key` names. */
export function isUnder(path: string, key: string): boolean {
  return path === key || path.startsWith(`${key}.`);
}

/** Whether two spaces have the same parts and shapes, whatever their bounds. */
export function sameLayout(a: Space, b: Space): boolean {
  if (a === b) return true;
  return (
    a.leaves.length === b.leaves.length &&
    a.leaves.every(
      ({ path, space }, i) =>
        path === b.leaves[i].path && sameShape(space.shape, b.leaves[i].space.shape),
    )
  );
}
