import { posix } from "node:path";
import { DatasetError, messageOf } from "../../../core/errors.js";
import type { Spaces } from "../../../policies/policy.js";
import { inGib, machineMemory } from "../../buffers/machine-memory.js";
import { FormatError, LIMITS } from "../../storage/format.js";
import { ZipReader } from "../../storage/zip.js";
import { MAX_ARRAY_BYTES } from "../dataset/steps.js";
import type { Steps } from "../dataset/steps.js";
import { KEYS, SPACES_FILE, datasetPath, partPath } from "./layout.js";
import { MAX_HEADER_BYTES, decodeNpy } from "./npy.js";
import type { NumpyArray } from "./npy.js";
import { stepsFromArrays } from "./steps-from-arrays.js";

/** Frames of a game can compress almost as well as deflate allows, which is 1,032 times. */
const EXPANSION = 1032;

/** Reads a .npz file and hands it to `accept`. Whatever fails is reported as the file's fault. */
export async function readDataset<Result>(
  source: string | URL | Uint8Array,
  spaces: Spaces | undefined,
  accept: (steps: Steps) => Result,
): Promise<Result> {
  const input =
    source instanceof Uint8Array
      ? Buffer.from(source.buffer, source.byteOffset, source.byteLength)
      : datasetPath(source);
  try {
    const { arrays, savedSpaces } = await ZipReader.open(input, readArrays, EXPANSION);
    return accept(stepsFromArrays(arrays, spaces, savedSpaces));
  } catch (cause) {
    const name = typeof input === "string" ? input : "the dataset";
    const reason = /end of central directory record/i.test(messageOf(cause))
      ? "it is cut off, or is not a .npz file, as numpy.savez writes."
      : messageOf(cause);
    throw new DatasetError(`Cannot load ${name}: ${reason}`, { cause });
  }
}

/** Arrays of other names are not even unpacked, so they may hold anything. */
async function readArrays(
  zip: ZipReader,
): Promise<{ arrays: Map<string, NumpyArray>; savedSpaces: unknown }> {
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
    const contents = await zip.read(file, MAX_ARRAY_BYTES + MAX_HEADER_BYTES);
    try {
      arrays.set(nameOf(file), decodeNpy(contents));
    } catch (cause) {
      throw new FormatError(`the array ${nameOf(file)} is refused: ${messageOf(cause)}`, { cause });
    }
  }
  const spacesFile = zip.names.find((file) => posix.basename(file) === SPACES_FILE);
  const json = spacesFile && (await zip.read(spacesFile, LIMITS.jsonBytes));
  return { arrays, savedSpaces: json && JSON.parse(new TextDecoder().decode(json)) };
}
