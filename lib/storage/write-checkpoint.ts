import { joinBytes } from "../../core/copy-arrays.js";
import { CheckpointError, messageOf } from "../../core/errors.js";
import type { Serializable } from "../../core/serializable.js";
import { writeAtomically } from "../../host/files/atomic-write.js";
import { crc32 } from "../../host/platform.js";
import { checkpointPath } from "../../host/files/file-path.js";
import {
  FORMAT,
  FORMAT_VERSION,
  inMebibytes,
  LIMITS,
  MANIFEST_FILE,
  type Manifest,
} from "../../core/file-format.js";
import { encodeSafetensors, type Tensor } from "./safetensors.js";
import { splitTree } from "./tree.js";
import { checksumOf, zipPieces } from "../../host/zip/write-zip.js";

const DISK_IS_FULL = ["ENOSPC", "EDQUOT", "EFBIG"];

/** Saves `state` as it is at the moment of the call, and returns the path written. */
export async function writeCheckpoint(path: string | URL, state: Serializable): Promise<string> {
  const target = checkpointPath(path);
  try {
    const pieces = snapshot(state);
    await writeAtomically(target, () => pieces);
    return target;
  } catch (cause) {
    const reason = DISK_IS_FULL.includes((cause as NodeJS.ErrnoException).code ?? "")
      ? `there is no room for it (${messageOf(cause)}). Free some space or save elsewhere`
      : messageOf(cause).replace(/\.$/, "");
    throw new CheckpointError(
      `Cannot save ${target}: ${reason}. Any older file there is unchanged.`,
      { cause },
    );
  }
}

/** The bytes that `writeCheckpoint` would write. */
export async function serializeCheckpoint(state: Serializable): Promise<Uint8Array> {
  try {
    return joinBytes(snapshot(state));
  } catch (cause) {
    throw new CheckpointError(`Cannot save the model: ${messageOf(cause)}`, { cause });
  }
}

/** The pieces of a checkpoint. Later changes to `state` leave them as they are, so training may go on. */
function snapshot(state: Serializable): Uint8Array[] {
  const { json, tensors } = splitTree(state);
  const tensorFiles = new Map(
    groupIntoFiles(tensors).map((group, i) => [
      `tensors-${i}.safetensors`,
      encodeSafetensors(group),
    ]),
  );
  const manifest: Manifest = {
    format: FORMAT,
    version: FORMAT_VERSION,
    tensorFiles: Array.from(tensorFiles, ([name, pieces]) => ({ name, crc32: checksumOf(pieces) })),
    stateCrc32: crc32(JSON.stringify(json)),
    state: json,
  };
  const text = new TextEncoder().encode(JSON.stringify(manifest));

  // What could not be loaded again must not replace an older file.
  const headers = Array.from(tensorFiles.values(), ([header]) => header.length - 8);
  const jsonBytes = Math.max(text.length, ...headers);
  if (jsonBytes > LIMITS.jsonBytes) {
    throw new Error(
      `its JSON takes ${inMebibytes(jsonBytes)}, over the limit of ${inMebibytes(LIMITS.jsonBytes)}. ` +
        `Keep large env state in a few typed arrays.`,
    );
  }
  return zipPieces(new Map([[MANIFEST_FILE, [text]], ...tensorFiles]));
}

function groupIntoFiles(tensors: readonly Tensor[]): Tensor[][] {
  const groups: Tensor[][] = [];
  let bytes = Infinity;
  for (const tensor of tensors) {
    bytes += tensor.data.byteLength;
    if (bytes > LIMITS.tensorFileBytes) {
      groups.push([]);
      bytes = tensor.data.byteLength;
    }
    groups[groups.length - 1].push(tensor);
  }
  return groups;
}
