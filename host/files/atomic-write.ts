import {
  copyFile,
  mkdir,
  open,
  readdir,
  realpath,
  rename,
  rm,
  stat,
  writeFile,
} from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join, parse, resolve } from "node:path";
import { crc32 } from "node:zlib";
import { messageOf } from "../../core/errors.js";
import { whenFree } from "./busy-file.js";

type Contents = string | Uint8Array | Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

/** A process id means something only on its own machine, and folders can be shared. */
const TEMPORARY_PREFIX = `.steady-rl-${crc32(hostname()).toString(16)}-`;
const ABANDONED_AFTER_MS = 24 * 60 * 60 * 1000;

/** A file was written to its end, but could not take its name. The message says where it is. */
export class KeptElsewhere extends Error {}

const lastWrites = new Map<string, Promise<void>>();

/**
 * Writes a file so that `path` always holds either the old contents or all of the new: to a
 * temporary file, synced and renamed. Makes the folders. Writes to one path land in call order.
 */
export function writeAtomically(
  path: string,
  contents: () => Contents | Promise<Contents>,
): Promise<void> {
  const key = resolve(path);
  const write = async (): Promise<void> => replaceFile(key, await contents());
  const done = (lastWrites.get(key) ?? Promise.resolve()).then(write, write).finally(() => {
    if (lastWrites.get(key) === done) lastWrites.delete(key);
  });
  lastWrites.set(key, done);
  return done;
}

async function replaceFile(path: string, contents: Contents): Promise<void> {
  // A file that exists keeps its permissions, and a link to it stays a link.
  const existing = await stat(path).catch(() => undefined);
  if (existing && !existing.isFile()) throw new Error("something other than a file is there");
  const target = existing ? await realpath(path) : path;
  const folder = dirname(target);
  await mkdir(folder, { recursive: true });
  await removeAbandonedFiles(folder);

  const temporary = join(folder, `${TEMPORARY_PREFIX}${process.pid}-${randomHex(12)}.tmp`);
  try {
    const file = await whenFree(() => open(temporary, "wx", existing?.mode));
    try {
      // The umask has narrowed the mode. Some file systems have none to set.
      if (existing) await file.chmod(existing.mode).catch(() => {});
      await writeFile(file, contents);
      await file.sync();
    } finally {
      await file.close();
    }
  } catch (error) {
    await rm(temporary, { force: true }).catch(() => {});
    throw error;
  }
  try {
    // A network share says EACCES of a target that is open.
    await whenFree(() => rename(temporary, target), ["EACCES"]);
  } catch (cause) {
    const kept = await keepBeside(target, temporary);
    throw new KeptElsewhere(
      `it was written, but could not be given that name (${messageOf(cause)}). ` +
        `The finished file is ${kept}`,
      { cause },
    );
  }
  // Makes the rename outlast a power cut, where the system can sync a folder at all.
  await syncFolder(folder).catch(() => {});
}

/** Gives a finished temporary file a name that no tidying removes, and returns where it is. */
async function keepBeside(target: string, temporary: string): Promise<string> {
  const { dir, name, ext } = parse(target);
  const kept = join(dir, `${name}.new-${randomHex(6)}${ext}`);
  try {
    // A scanner that holds the file forbids a rename, but not a copy.
    await rename(temporary, kept).catch(() => copyFile(temporary, kept));
  } catch {
    return temporary;
  }
  await rm(temporary, { force: true }).catch(() => {});
  return kept;
}

function randomHex(digits: number): string {
  return crypto.randomUUID().slice(-digits);
}

async function syncFolder(folder: string): Promise<void> {
  const handle = await open(folder, "r");
  await handle.sync().finally(() => handle.close());
}

/** Removes the temporary files of processes that were killed while they wrote. */
async function removeAbandonedFiles(folder: string): Promise<void> {
  const removeIfAbandoned = async (name: string): Promise<void> => {
    const pid = /^\.steady-rl-[\da-f]+-(\d+)-[\da-f]{12}\.tmp$/.exec(name)?.[1];
    if (pid === undefined) return;
    const path = join(folder, name);
    const writerIsGone = name.startsWith(TEMPORARY_PREFIX) && !isRunning(Number(pid));
    if (writerIsGone || Date.now() - (await stat(path)).mtimeMs > ABANDONED_AFTER_MS)
      await rm(path);
  };
  // Another process may get there first, and tidying must never fail a save.
  await Promise.allSettled((await readdir(folder).catch(() => [])).map(removeIfAbandoned));
}

/** Whether a process with this id exists on this machine. */
export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
