import { DatasetError, FormatError, LIMITS, messageOf } from "../../../core/index.js";
import { asBuffer, posix } from "../../../host/node.js";
import type { Spaces } from "../../../policies/policy.js";
import { inGib, machineMemory } from "../../buffers/machine-memory.js";
import { readCheckpoint } from "../../storage/read-checkpoint.js";
import { NotAZip } from "../../../host/zip/directory.js";
import { ZipReader } from "../../../host/zip/read-zip.js";
import { MAX_ARRAY_BYTES, type Steps } from "../dataset/steps.js";
import { KEYS, PROVENANCE_FILE, SPACES_FILE, datasetPath, partPath } from "./layout.js";
import { MAX_HEADER_BYTES, decodeNpy, type NumpyArray } from "./npy.js";
import { stepsFromArrays } from "./steps-from-arrays.js";

/** Frames of a game can compress almost as well as deflate allows, which is 1,032 times. */
const EXPANSION = 1032;

/** Reads a .npz file and hands it to `accept`. Whatever fails is reported as the file's fault. */
export async function readDataset<Result>(
  source: string | URL | Uint8Array,
  spaces: Spaces | undefined,
  accept: (steps: Steps) => Result,
): Promise<Result> {
  const input = source instanceof Uint8Array ? source : datasetPath(source);
  try {
    const read = async (zip: ZipReader): Promise<Steps> => ({
      ...stepsFromArrays(await readArrays(zip), spaces, await readSpaces(zip)),
      provenance: await readProvenance(zip),
    });
    return accept(await ZipReader.open(input, read, EXPANSION));
  } catch (cause) {
    const name = typeof input === "string" ? input : "the dataset";
    const reason =
      cause instanceof NotAZip
        ? "it is cut off, or is not a .npz file, as numpy.savez writes."
        : messageOf(cause);
    throw new DatasetError(`Cannot load ${name}: ${reason}`, { cause });
  }
}

/** Arrays of other names are not even unpacked, so they may hold anything. */
async function readArrays(zip: ZipReader): Promise<Map<string, NumpyArray>> {
  const nameOf = (file: string): string => posix.basename(file, ".npy");
  const all = zip.names.filter((file) => file.endsWith(".npy"));
  const filesOf = (key: string): string[] =>
    all.filter((file) => partPath(key, nameOf(file)) !== undefined);
  for (const key of [KEYS.observations, KEYS.actions, KEYS.starts]) {
    if (filesOf(key).length > 0) continue;
    throw new FormatError(
      `it has ${all.length > 0 ? `the arrays ${all.map(nameOf).join(", ")}` : "no arrays"}, but ` +
        `needs obs, actions and episode_starts, each with a row for each step.`,
    );
  }

  const files = Object.values(KEYS).flatMap((key) => (key === KEYS.returns ? [] : filesOf(key)));
  const bytes = files.reduce((sum, file) => sum + zip.sizeOf(file), 0);
  if (bytes > machineMemory() / 2) {
    throw new FormatError(`it unpacks to ${inGib(bytes)}, over half of this machine's memory.`);
  }
  const arrays = new Map<string, NumpyArray>();
  for (const file of files) {
    if (arrays.has(nameOf(file))) throw new FormatError(`it has two arrays ${nameOf(file)}.`);
    const contents = asBuffer(await zip.read(file, MAX_ARRAY_BYTES + MAX_HEADER_BYTES));
    try {
      arrays.set(nameOf(file), decodeNpy(contents));
    } catch (cause) {
      throw new FormatError(`the array ${nameOf(file)} is refused: ${messageOf(cause)}`, { cause });
    }
  }
  return arrays;
}

async function readSpaces(zip: ZipReader): Promise<unknown> {
  const json = await readIfThere(zip, SPACES_FILE, LIMITS.jsonBytes);
  return json && JSON.parse(new TextDecoder().decode(json));
}

async function readProvenance(zip: ZipReader): Promise<Steps["provenance"]> {
  const bytes = await readIfThere(zip, PROVENANCE_FILE, MAX_ARRAY_BYTES);
  const records = bytes ? await readCheckpoint(bytes).catch(() => undefined) : [];
  if (Array.isArray(records)) return records as Steps["provenance"];
  throw new FormatError(`its ${PROVENANCE_FILE} is damaged, or needs a newer steady-rl.`);
}

async function readIfThere(
  zip: ZipReader,
  name: string,
  limit: number,
): Promise<Buffer | undefined> {
  const file = zip.names.find((one) => posix.basename(one) === name);
  return file === undefined ? undefined : asBuffer(await zip.read(file, limit));
}
