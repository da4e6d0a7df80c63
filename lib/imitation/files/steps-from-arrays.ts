import { isFloat, sizeOf, type TypedArray, dtypeOf } from "../../../core/arrays.js";
import { inspect } from "../../../core/inspect.js";
import { Box, Dict, Discrete, spaceFromJson } from "../../../core/spaces/index.js";
import type { Space, SpaceJson } from "../../../core/spaces/index.js";
import type { Spaces } from "../../../policies/policy.js";
import { countElements } from "../../model/saved-model.js";
import { FormatError } from "../../../core/file-format.js";
import { castColumns, type Column } from "../dataset/cast.js";
import { NO_ENDING, UNKNOWN, type Steps } from "../dataset/steps.js";
import { KEYS, partPath } from "./layout.js";
import type { NumpyArray } from "./npy.js";

type Arrays = ReadonlyMap<string, NumpyArray>;

/** The spaces are those `given`, or else the file's own, or else what its arrays suggest. */
export function stepsFromArrays(
  arrays: Arrays,
  given: Spaces | undefined,
  saved: unknown,
): Omit<Steps, "provenance"> {
  const rows = arrays.get(KEYS.starts)?.shape[0] ?? 0;
  if (rows === 0) throw new FormatError(`it has no steps: ${KEYS.starts} is empty.`);
  const [observations, actions] = [KEYS.observations, KEYS.actions].map((key) =>
    columns(arrays, key, rows),
  );
  const own = saved as Record<keyof Spaces, SpaceJson> | undefined;
  const [masks] = columns(arrays, KEYS.masks, rows);
  const observationSpace =
    given?.observationSpace ??
    (own ? savedSpace(own.observationSpace, observations) : inferSpace(observations));
  const actionSpace =
    given?.actionSpace ??
    (own ? savedSpace(own.actionSpace, actions) : inferActionSpace(actions, masks));

  const bounds = episodeBounds(flags(KEYS.starts, list(arrays, KEYS.starts, rows)!));
  const episodes = bounds.length - 1;
  const last = columns(arrays, KEYS.lastObservations, episodes);
  const terminated =
    last.length > 0 &&
    (list(arrays, KEYS.terminated, episodes) ?? new Int8Array(episodes).fill(UNKNOWN));
  const infos = columns(arrays, KEYS.infos, rows).filter(({ shape }) => sizeOf(shape) === 1);
  return {
    observations: castColumns("observations", observations, rows, observationSpace),
    actions: castColumns("actions", actions, rows, actionSpace),
    rewards: new Float64Array(list(arrays, KEYS.rewards, rows) ?? new Uint8Array(rows)),
    weights: new Float32Array(list(arrays, KEYS.weights, rows) ?? new Uint8Array(rows).fill(1)),
    actionMasks: masks && flags(KEYS.masks, masks.data),
    infos: Object.fromEntries(infos.map(({ path, data }) => [path, new Float64Array(data)])),
    bounds,
    endings: terminated
      ? {
          observations: castColumns("last observations", last, episodes, observationSpace),
          terminated: new Int8Array(flags(KEYS.terminated, terminated, [UNKNOWN, NO_ENDING])),
        }
      : undefined,
  };
}

/** The array `key`, or its parts. */
function columns(arrays: Arrays, key: string, rows: number): Column[] {
  return [...arrays].flatMap(([name, { shape, data }]) => {
    const path = partPath(key, name);
    if (path === undefined) return [];
    if (shape[0] === rows && data.length > 0) return [{ path, shape: shape.slice(1), data }];
    throw new FormatError(
      `${name} has the shape ${inspect(shape)}, but going by ${KEYS.starts} it needs ${rows} rows.`,
    );
  });
}

/** An array with one number in each row. */
function list(arrays: Arrays, key: string, rows: number): TypedArray | undefined {
  const column = columns(arrays, key, rows).find(({ path }) => path === "");
  if (!column || column.data.length === rows) return column?.data;
  throw new FormatError(`${key} has rows of shape ${inspect(column.shape)} but needs one number.`);
}

/** `others` are allowed beside 0 and 1. */
function flags(key: string, values: TypedArray, others: readonly number[] = []): Uint8Array {
  const wrong = values.findIndex((value) => value !== 0 && value !== 1 && !others.includes(value));
  if (wrong < 0) return new Uint8Array(values);
  throw new FormatError(`element ${wrong} of ${key} is ${values[wrong]} but must be a boolean.`);
}

function episodeBounds(starts: Uint8Array): Int32Array {
  if (!starts[0] && starts.includes(1)) {
    throw new FormatError(
      `${KEYS.starts} is false for the first step, so it may mark the ends of episodes rather than ` +
        `their starts. If so, shift it by one step; in any case, make its first element true.`,
    );
  }
  const bounds = [0];
  for (let row = 1; row < starts.length; row++) if (starts[row]) bounds.push(row);
  return new Int32Array([...bounds, starts.length]);
}

function savedSpace(json: SpaceJson, parts: readonly Column[]): Space {
  // A few bytes can describe a space whose bounds take gigabytes.
  const stored = parts.reduce((sum, { shape }) => sum + sizeOf(shape), 0);
  if (json && countElements(json) <= stored) return spaceFromJson(json);
  throw new FormatError(`its arrays are not of the space that it names, ${inspect(json)}.`);
}

function inferActionSpace(parts: readonly Column[], masks: Column | undefined): Space {
  const space = inferSpace(parts);
  // A mask tells of actions that the expert never took.
  return masks && space.type === "Discrete" ? new Discrete(sizeOf(masks.shape)) : space;
}

function inferSpace(parts: readonly Column[]): Space {
  if (parts.length === 1 && parts[0].path === "") return inferLeaf(parts[0]);
  return new Dict(Object.fromEntries(parts.map((part) => [part.path, inferLeaf(part)])));
}

function inferLeaf({ shape, data }: Column): Space {
  const dtype = dtypeOf(data)!;
  if (isFloat(dtype)) return new Box({ low: -Infinity, high: Infinity, shape, dtype });
  let [low, high] = [0, dtype === "uint8" && shape.length === 3 ? 255 : 0];
  for (let i = 0; i < data.length; i++) {
    if (data[i] < low) low = data[i];
    if (data[i] > high) high = data[i];
  }
  const isChoice = sizeOf(shape) === 1 && high - low < 2 ** 24;
  return isChoice
    ? new Discrete(high - low + 1, { start: low })
    : new Box({ low, high, shape, dtype });
}
