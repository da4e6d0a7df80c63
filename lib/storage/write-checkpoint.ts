import { CheckpointError, messageOf } from "../../core/errors.js";
import type { Serializable } from "../../core/serializable.js";
import { writeAtomically } from "../../host/files/atomic-write.js";
import { Buffer, buffer } from "../../host/node.js";
import { crc32 } from "../../host/platform.js";
import { checkpointPath } from "./checkpoint-path.js";
import {
  FORMAT,
  FORMAT_VERSION,
  inMebibytes,
  LIMITS,
  MANIFEST_FILE,
  type Manifest,
} from "./format.js";
import { encodeSafetensors, type Tensor } from "./safetensors.js";
import { splitTree } from "./tree.js";
import { zipStream } from "./zip.js";

const DISK_IS_FULL = ["ENOSPC", "EDQUOT", "EFBIG"];

/** Saves `state` as it is at the moment of the call, and returns the path written. */
export async function writeCheckpoint(path: string | URL, state: Serializable): Promise<string> {
  const target = checkpointPath(path);
  try {
    const files = snapshot(state);
    await writeAtomically(target, () => zipStream(files));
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
    const files = snapshot(state);
    return await buffer(await zipStream(files));
  } catch (cause) {
    throw new CheckpointError(`Cannot save the model: ${messageOf(cause)}`, { cause });
  }
}

/** The files of a checkpoint. Later changes to `state` leave them as they are, so training may go on. */
function snapshot(state: Serializable): Map<string, Buffer[]> {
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
    tensorFiles: Array.from(tensorFiles, ([name, pieces]) => ({ name, crc32: checksum(pieces) })),
    stateCrc32: crc32(JSON.stringify(json)),
    state: json,
  };
  const text = Buffer.from(JSON.stringify(manifest));

  // What could not be loaded again must not replace an older file.
  const headers = Array.from(tensorFiles.values(), ([header]) => Number(header.readBigUInt64LE()));
  const jsonBytes = Math.max(text.length, ...headers);
  if (jsonBytes > LIMITS.jsonBytes) {
    throw new Error(
      `its JSON takes ${inMebibytes(jsonBytes)}, over the limit of ${inMebibytes(LIMITS.jsonBytes)}. ` +
        `Keep large env state in a few typed arrays.`,
    );
  }
  return new Map([[MANIFEST_FILE, [text]], ...tensorFiles]);
}

function checksum(pieces: readonly Buffer[]): number {
  return pieces.reduce((sum, piece) => crc32(piece, sum), 0);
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
