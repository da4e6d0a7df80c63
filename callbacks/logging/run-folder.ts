import { join, mkdirSync, readdirSync, realpathSync } from "../../host/node.js";

export { isLocked, lock } from "./folder-lock.js";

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
