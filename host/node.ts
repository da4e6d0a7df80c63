// What the layers above use of Node. In the web build, each of these throws when it is used.
import { createRequire } from "node:module";

export { fork, spawnSync } from "node:child_process";
export { createHash } from "node:crypto";
export {
  appendFileSync,
  closeSync,
  copyFileSync,
  createReadStream,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
  writeSync,
} from "node:fs";
export {
  mkdir,
  open,
  readFile,
  readdir,
  realpath,
  rm,
  rmdir,
  stat,
  writeFile,
} from "node:fs/promises";
export { uptime } from "node:os";
export { basename, dirname, extname, join, parse, posix, resolve } from "node:path";
export { buffer, text } from "node:stream/consumers";
export { setTimeout as sleep } from "node:timers/promises";
export { fileURLToPath, pathToFileURL } from "node:url";
export {
  MessageChannel,
  Worker,
  receiveMessageOnPort,
  threadId,
  workerData,
} from "node:worker_threads";

export const { Buffer, process } = globalThis;
export type Buffer = globalThis.Buffer;

/** Loads a package without waiting, for the few calls that need it. */
export const requirePackage: NodeJS.Require = createRequire(import.meta.url);

/** A Buffer on the same memory. */
export function asBuffer({ buffer, byteOffset, byteLength }: ArrayBufferView): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}
