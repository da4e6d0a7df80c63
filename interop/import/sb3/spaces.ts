import { sizeOf, type TypedArray } from "../../../core/arrays.js";
import { Box, Dict, Discrete, MultiBinary, MultiDiscrete } from "../../../core/spaces/index.js";
import type { Space } from "../../../core/spaces/index.js";
import { FormatError } from "../../../core/file-format.js";
import { codeOf, dtypeOf, numberOf, numbersOf, shapeOf } from "../../../host/python/numpy.js";
import { entriesOf, isCallOf, nameOf, unexpected } from "../../../host/python/values.js";

/** Pickles share values, so a few bytes could describe very many large parts. */
const MAX_PARTS = 1024;
const MAX_ELEMENTS = 2 ** 23;

/** A space as Python had it. */
export interface PythonSpace {
  readonly space: Space;
  /** The paths of its leaves in Python's order, which need not be ours. */
  readonly order: readonly string[];
}

/** A pickled space of Gym or Gymnasium. */
export function readSpace(pickled: unknown): PythonSpace {
  if (!isCallOf(pickled, "Dict")) return { space: readLeaf(pickled, MAX_ELEMENTS), order: [""] };
  const parts = entriesOf(entriesOf(pickled).get("spaces"));
  if (parts.size > MAX_PARTS) throw new FormatError(`it has over ${MAX_PARTS} parts.`);
  let room = MAX_ELEMENTS;
  const entries = Array.from(parts, ([key, part]) => {
    if (typeof key !== "string") throw unexpected(key, "the key of a Dict");
    const leaf = readLeaf(part, room);
    room -= leaf.leaves[0].space.size;
    return [key, leaf] as const;
  });
  return { space: new Dict(Object.fromEntries(entries)), order: entries.map(([key]) => key) };
}

/** SB3's actions have no parts. */
export function readActionSpace(pickled: unknown): Space {
  return readLeaf(pickled, MAX_ELEMENTS, true);
}

function readLeaf(pickled: unknown, room: number, isAction = false): Space {
  if (!isCallOf(pickled, "Box", "Discrete", "MultiDiscrete", "MultiBinary")) {
    throw unexpected(pickled, "a Box, Discrete, MultiDiscrete or MultiBinary");
  }
  const attributes = entriesOf(pickled);
  const shape = shapeOf(attributes.get("_shape") ?? attributes.get("shape") ?? []);
  if (sizeOf(shape) > room) throw new FormatError(`it has over ${MAX_ELEMENTS} elements.`);
  const numbers = (name: string): TypedArray => numbersOf(attributes.get(name), sizeOf(shape));
  if (attributes.has("start") && numbers("start").some((start) => start !== 0)) {
    throw new FormatError(`its ${nameOf(pickled)} has a start, which SB3 ignores and we do not.`);
  }
  if (isCallOf(pickled, "Discrete")) return new Discrete(numberOf(attributes.get("n")));
  if (isCallOf(pickled, "MultiBinary")) return new MultiBinary(sizeOf(shape));
  if (isCallOf(pickled, "MultiDiscrete")) return new MultiDiscrete(numbers("nvec"));
  const code = codeOf(attributes.get("dtype"));
  const [low, high] = [numbers("low"), numbers("high")].map((bounds) =>
    bounds.every((bound) => bound === bounds[0]) ? bounds[0] : bounds,
  );
  return new Box({
    low,
    high,
    shape,
    dtype: dtypeOf(code),
    whole: isAction && /[iu]8$/.test(code),
  });
}
