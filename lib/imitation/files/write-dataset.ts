import type { TypedArray } from "../../../core/arrays.js";
import { Batch } from "../../../core/batch.js";
import { DatasetError, messageOf } from "../../../core/errors.js";
import type { Space } from "../../../core/spaces/index.js";
import { writeAtomically } from "../../../vec-env/files/atomic-write.js";
import { asText, formatCsv } from "../../../vec-env/files/csv-text.js";
import { zipStream } from "../../storage/zip.js";
import { columnsOf } from "../dataset/cast.js";
import { episodeRewards } from "../dataset/steps.js";
import type { Steps } from "../dataset/steps.js";
import { transitionsOf } from "../dataset/transitions.js";
import { KEYS, SPACES_FILE, datasetPath, partName } from "./layout.js";
import { encodeNpy } from "./npy.js";
import type { NumpyArray } from "./npy.js";

/** Text is written in pieces of about this many characters. */
const PIECE = 2 ** 16;

export async function writeDataset(path: string | URL, steps: Steps): Promise<string> {
  return write(datasetPath(path), () => {
    const { observations, actions } = steps;
    const spaces = { observationSpace: observations.space, actionSpace: actions.space };
    const files = new Map<string, Buffer[]>([[SPACES_FILE, [Buffer.from(JSON.stringify(spaces))]]]);
    for (const [name, array] of arraysOf(steps)) {
      if (files.has(`${name}.npy`)) throw new Error(`two of its parts are named ${name}`);
      files.set(`${name}.npy`, encodeNpy(array));
    }
    return zipStream(files);
  });
}

export async function writeCsv(path: string | URL, steps: Steps): Promise<string> {
  return write(datasetPath(path, ".csv"), () => csvPieces(steps));
}

async function write(
  path: string,
  contents: Parameters<typeof writeAtomically>[1],
): Promise<string> {
  try {
    await writeAtomically(path, contents);
    return path;
  } catch (cause) {
    throw new DatasetError(
      `Cannot save ${path}: ${messageOf(cause)}. Any older file there is unchanged.`,
      { cause },
    );
  }
}

function* arraysOf(steps: Steps): Generator<[string, NumpyArray]> {
  const { observations, actions, rewards, weights, actionMasks, bounds, endings } = steps;
  const { size } = observations;
  const list = (data: TypedArray, isBoolean = false): NumpyArray => ({
    shape: [data.length],
    data,
    isBoolean,
  });
  const starts = new Uint8Array(size);
  for (const first of bounds.subarray(0, -1)) starts[first] = 1;

  yield* partsOf(KEYS.observations, observations);
  yield* partsOf(KEYS.actions, actions);
  yield [KEYS.rewards, list(rewards)];
  yield [KEYS.starts, list(starts, true)];
  yield [KEYS.returns, list(new Float64Array(episodeRewards(steps)))];
  if (weights.some((weight) => weight !== 1)) yield [KEYS.weights, list(weights)];
  if (actionMasks) {
    const shape = [size, actionMasks.length / size];
    yield [KEYS.masks, { shape, data: actionMasks, isBoolean: true }];
  }
  if (endings) {
    yield* partsOf(KEYS.lastObservations, endings.observations);
    yield [KEYS.terminated, list(endings.terminated, true)];
  }
  for (const [key, values] of Object.entries(steps.infos)) {
    yield [partName(KEYS.infos, key), list(values)];
  }
}

function partsOf(key: string, batch: Batch): [string, NumpyArray][] {
  return columnsOf(batch).map(({ path, shape, data }) => [
    partName(key, path),
    { shape: [batch.size, ...shape], data },
  ]);
}

async function* csvPieces(steps: Steps): AsyncGenerator<Uint8Array> {
  const { observations, actions, bounds, infos } = steps;
  const header = [
    ...["episode", "step"],
    ...elementNames("obs", observations.space),
    ...elementNames("action", actions.space),
    "reward",
    ...elementNames("next_obs", observations.space),
    ...["terminated", "truncated"],
    ...Object.keys(infos).map((key) => `info.${key}`),
  ];
  const extras = Object.values(infos);
  const [observation, action] = [observations, actions].map(({ space }) => new Batch(space, 1));
  const cells = (batch: Batch, value: unknown): string => {
    batch.set(0, value);
    return batch.columns.map((column) => column.join()).join();
  };

  let text = formatCsv([header.map(asText)]);
  for (const { episode, row, transition: step } of transitionsOf(steps)) {
    text +=
      `${episode},${row - bounds[episode]},${cells(observation, step.observation)},` +
      `${cells(action, step.action)},${step.reward},${cells(observation, step.nextObservation)},` +
      `${Number(step.terminated)},${Number(step.truncated)}`;
    for (const values of extras) text += Number.isNaN(values[row]) ? "," : `,${values[row]}`;
    text += "\n";
    if (text.length < PIECE) continue;
    yield Buffer.from(text);
    text = "";
  }
  yield Buffer.from(text);
}

function elementNames(key: string, { leaves }: Space): string[] {
  return leaves.flatMap(({ path, space: { size } }) => {
    const name = path === "" ? key : `${key}.${path}`;
    return size === 1 ? [name] : Array.from({ length: size }, (_, i) => `${name}_${i}`);
  });
}
