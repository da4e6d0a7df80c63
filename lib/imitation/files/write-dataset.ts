import { DatasetError, messageOf, type Batch, type TypedArray } from "../../../core/index.js";
import { writeAtomically } from "../../../host/files/atomic-write.js";
import { Buffer } from "../../../host/node.js";
import { serializeCheckpoint } from "../../storage/write-checkpoint.js";
import { zipPieces } from "../../../host/zip/write-zip.js";
import { columnsOf } from "../dataset/cast.js";
import { UNKNOWN, episodeRewards, type Steps } from "../dataset/steps.js";
import { checkEndingsKnown } from "../dataset/transitions.js";
import { KEYS, PROVENANCE_FILE, SPACES_FILE, datasetPath, partName } from "./layout.js";
import { encodeNpy, type NumpyArray } from "./npy.js";
import { csvPieces } from "../csv/csv-pieces.js";

export async function writeDataset(path: string | URL, steps: Steps): Promise<string> {
  const { provenance } = steps;
  const origin = provenance.length > 0 && (await serializeCheckpoint(provenance));
  return write(datasetPath(path), () => {
    const { observations, actions } = steps;
    const spaces = { observationSpace: observations.space, actionSpace: actions.space };
    const files = new Map<string, Buffer[]>([[SPACES_FILE, [Buffer.from(JSON.stringify(spaces))]]]);
    if (origin) files.set(PROVENANCE_FILE, [Buffer.from(origin)]);
    for (const [name, array] of arraysOf(steps)) {
      if (files.has(`${name}.npy`)) throw new Error(`two of its parts are named ${name}`);
      files.set(`${name}.npy`, encodeNpy(array));
    }
    return zipPieces(files);
  });
}

export async function writeCsv(path: string | URL, steps: Steps): Promise<string> {
  checkEndingsKnown(steps);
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
  const list = (data: TypedArray, isBoolean = false) => ({ shape: [data.length], data, isBoolean });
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
    const { terminated } = endings;
    const isBoolean = terminated.every((flag) => flag >= 0);
    if (terminated.some((flag) => flag !== UNKNOWN))
      yield [KEYS.terminated, list(terminated, isBoolean)];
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
