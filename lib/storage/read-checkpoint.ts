import type { TypedArray } from "../../core/arrays.js";
import { CheckpointError, messageOf } from "../../core/errors.js";
import type { Serializable } from "../../core/serializable.js";
import type { JsonSchema } from "../../core/options/index.js";
import { fits } from "./json-schema.js";
import {
  asBuffer,
  buffer,
  createReadStream,
  existsSync,
  join,
  posix,
  resolve,
  stat,
} from "../../host/node.js";
import { crc32 } from "../../host/platform.js";
import { checkpointPath } from "./checkpoint-path.js";
import {
  damaged,
  FORMAT,
  FORMAT_VERSION,
  FormatError,
  LIMITS,
  MANIFEST_FILE,
  type Manifest,
} from "./format.js";
import { decodeSafetensors } from "./safetensors.js";
import { joinTree } from "./tree.js";
import { ZipReader } from "./zip.js";

const MANIFEST: JsonSchema = {
  type: "object",
  properties: {
    version: { enum: [FORMAT_VERSION] },
    tensorFiles: {
      type: "array",
      maxItems: LIMITS.files,
      items: { type: "object", properties: { name: { type: "string" } }, required: ["name"] },
    },
  },
  required: ["version", "tensorFiles", "state"],
};

/**
 * Reads what `writeCheckpoint` or `serializeCheckpoint` was given. The checksums rule out damage,
 * but anyone can write a checkpoint: check the tree before using it.
 */
export async function readCheckpoint(source: string | URL | Uint8Array): Promise<Serializable> {
  const input = source instanceof Uint8Array ? source : checkpointPath(source);
  try {
    return await openModelZip(input, readState);
  } catch (cause) {
    const name = typeof input === "string" ? input : "the model";
    throw new CheckpointError(`Cannot load ${name}: ${reasonFor(cause)}`, { cause });
  }
}

/** Opens a model's file or bytes for as long as `use` runs. `reasonFor` explains its errors. */
export async function openModelZip<Result>(
  source: string | Uint8Array,
  use: (zip: ZipReader) => Promise<Result>,
): Promise<Result> {
  if (typeof source === "string") await checkIsFile(source);
  const input = typeof source === "string" ? source : asBuffer(source);
  return ZipReader.open(input, use).catch(async (error: unknown) => {
    throw (await describeExport(input)) ?? error;
  });
}

/** Knows the files of `exportModel` by their first bytes, which for ONNX name the producer. */
async function describeExport(source: string | Buffer): Promise<FormatError | undefined> {
  const bytes =
    typeof source === "string" ? await buffer(createReadStream(source, { end: 15 })) : source;
  const head = bytes.toString("latin1", 0, 16);
  const notAModel = (kind: string, player: string): FormatError =>
    new FormatError(
      `it is ${kind} export, not a saved model. Play it with ${player}, or give the zip that it ` +
        `was exported from.`,
    );
  if (head.startsWith("\0asm")) return notAModel("a web", 'loadAgent from "steady-rl/runtime"');
  if (head.startsWith("\x12\x09steady-rl", 2)) return notAModel("an ONNX", "an ONNX runtime");
  return undefined;
}

async function checkIsFile(path: string): Promise<void> {
  const stats = await stat(path).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ENOENT"
      ? new FormatError(
          `there is no file at ${resolve(path)}.${suggestModelIn(path.replace(/\.zip$/, ""))}`,
        )
      : error;
  });
  if (!stats.isFile()) {
    throw new FormatError(
      `it is not a file.${suggestModelIn(path) || " Give the path of a model's zip."}`,
    );
  }
  if (stats.size === 0) throw new FormatError("the file is empty.");
}

/** The command line takes a run's folder for its model, so a program may be given one too. */
function suggestModelIn(folder: string): string {
  const model = ["model.zip", "best_model.zip"].map((name) => join(folder, name)).find(existsSync);
  return model ? ` Did you mean ${model}?` : "";
}

export function reasonFor(error: unknown): string {
  const message = messageOf(error);
  if (error instanceof FormatError || (error as NodeJS.ErrnoException).syscall) return message;
  if (/end of central directory record signature not found/i.test(message)) {
    return "it is cut off, or is not a zip file. Copy it again or use an earlier checkpoint.";
  }
  return damaged(message).message;
}

async function readState(zip: ZipReader): Promise<Serializable> {
  const manifestPath = findManifest(zip.names);
  const manifest = parseManifest(await zip.read(manifestPath, LIMITS.jsonBytes));

  const tensors = new Map<string, TypedArray>();
  for (const file of manifest.tensorFiles) {
    const path = posix.join(posix.dirname(manifestPath), file.name);
    const bytes = await zip.read(path, 8 + LIMITS.jsonBytes + LIMITS.tensorFileBytes);
    if (zip.checksumOf(path) !== file.crc32)
      throw damaged(`${path} was changed after it was saved`);
    for (const { name, data } of decodeSafetensors(bytes)) {
      if (tensors.has(name)) throw damaged(`two tensors are named ${name}`);
      tensors.set(name, data);
    }
  }
  return joinTree(manifest.state, tensors);
}

/** A user who unzips a model and zips it again often puts its files in a folder. */
function findManifest(names: readonly string[]): string {
  const found = names.filter((name) => posix.basename(name) === MANIFEST_FILE);
  if (found.length === 1) return found[0];
  if (found.length > 1) throw new FormatError(`it holds several models: ${found.join(", ")}.`);

  const has = (file: string): boolean => names.some((name) => posix.basename(name) === file);
  if (has("policy.pth") || has("parameter_list")) {
    const library = has("policy.pth") ? "Stable-Baselines3 (SB3)" : "Stable-Baselines 2";
    const advice = has("policy.pth") ? " Convert it with steady-rl import or importSb3()." : "";
    throw new FormatError(`it was saved by ${library} in Python, not by steady-rl.${advice}`);
  }
  throw new FormatError(`it is a zip file, but not a steady-rl model: it has no ${MANIFEST_FILE}.`);
}

function parseManifest(bytes: Buffer): Manifest {
  const manifest = JSON.parse(new TextDecoder().decode(bytes)) as Manifest | null;
  if (manifest?.format !== FORMAT) {
    throw new FormatError(`its ${MANIFEST_FILE} is not that of a steady-rl model.`);
  }
  if (Number.isInteger(manifest.version) && manifest.version > FORMAT_VERSION) {
    throw new FormatError(
      `it was saved by a newer steady-rl, in format version ${manifest.version}, and this one ` +
        `reads version ${FORMAT_VERSION}. Update steady-rl.`,
    );
  }
  if (!fits(MANIFEST, manifest) || crc32(JSON.stringify(manifest.state)) !== manifest.stateCrc32) {
    throw damaged(`${MANIFEST_FILE} was changed after it was saved`);
  }
  return manifest;
}
