import {
  CheckpointError,
  FORMAT,
  FORMAT_VERSION,
  FormatError,
  LIMITS,
  MANIFEST_FILE,
  damaged,
} from "../../core/index.js";
import type { Manifest, Serializable, TypedArray } from "../../core/index.js";
import { allows, type JsonSchema } from "../../core/options/index.js";
import { openModelZip, reasonFor } from "../../host/zip/open-model.js";
import { crc32 } from "../../host/platform.js";
import { checkpointPath } from "../../host/files/file-path.js";
import { decodeSafetensors } from "./safetensors.js";
import { joinTree } from "./tree.js";
import { baseName, type ZipReader } from "../../host/zip/read-zip.js";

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

async function readState(zip: ZipReader): Promise<Serializable> {
  const manifestPath = findManifest(zip.names);
  const manifest = parseManifest(await zip.read(manifestPath, LIMITS.jsonBytes));

  const tensors = new Map<string, TypedArray>();
  for (const file of manifest.tensorFiles) {
    const path = manifestPath.slice(0, -MANIFEST_FILE.length) + file.name;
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
  const found = names.filter((name) => baseName(name) === MANIFEST_FILE);
  if (found.length === 1) return found[0];
  if (found.length > 1) throw new FormatError(`it holds several models: ${found.join(", ")}.`);

  const has = (file: string): boolean => names.some((name) => baseName(name) === file);
  if (has("policy.pth") || has("parameter_list")) {
    const library = has("policy.pth") ? "Stable-Baselines3 (SB3)" : "Stable-Baselines 2";
    const advice = has("policy.pth") ? " Convert it with steady-rl import or importSb3()." : "";
    throw new FormatError(`it was saved by ${library} in Python, not by steady-rl.${advice}`);
  }
  throw new FormatError(`it is a zip file, but not a steady-rl model: it has no ${MANIFEST_FILE}.`);
}

function parseManifest(bytes: Uint8Array): Manifest {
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
  if (
    !allows(MANIFEST, manifest) ||
    crc32(JSON.stringify(manifest.state)) !== manifest.stateCrc32
  ) {
    throw damaged(`${MANIFEST_FILE} was changed after it was saved`);
  }
  return manifest;
}
