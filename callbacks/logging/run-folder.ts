import {
  existsSync,
  mkdirSync,
  readFileSync,
  readdirSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { isRunning } from "../../vec-env/files/atomic-write.js";

const LOCK_NAME = ".writing";

const lockedHere = new Set<string>();

/** Makes `<name>_<n>` in every root, with a number above all that are there. */
export function makeSubfolder(roots: readonly string[], name: string): string {
  for (const root of roots) mkdirSync(root, { recursive: true });
  const distinctRoots = [...new Set(roots.map((root) => realpathSync(root)))];
  for (;;) {
    const last = distinctRoots
      .flatMap((root) => readdirSync(root))
      .filter((entry) => entry.toLowerCase().startsWith(`${name.toLowerCase()}_`))
      .map((entry) => entry.slice(name.length + 1))
      .filter((number) => /^\d+$/.test(number))
      .reduce((highest, number) => (BigInt(number) > highest ? BigInt(number) : highest), 0n);
    const subfolder = `${name}_${last + 1n}`;
    try {
      for (const root of distinctRoots) mkdirSync(join(root, subfolder));
      return subfolder;
    } catch (error) {
      // Another process started a run at the same moment.
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
  }
}

/** Whether a model is training into this folder now, in this process or another on this machine. */
export function isLocked(folder: string): boolean {
  const path = join(folder, LOCK_NAME);
  if (!existsSync(path)) return false;
  const pid = Number(readFileSync(path, "utf8"));
  // In a container, a crashed run often had the same id as this one.
  return pid === process.pid ? lockedHere.has(realpathSync(folder)) : pid > 0 && isRunning(pid);
}

/** Returns the function that unlocks. */
export function lock(folder: string): () => void {
  const realFolder = realpathSync(folder);
  writeFileSync(join(realFolder, LOCK_NAME), `${process.pid}`);
  lockedHere.add(realFolder);
  return () => {
    lockedHere.delete(realFolder);
    rmSync(join(realFolder, LOCK_NAME), { force: true });
  };
}
