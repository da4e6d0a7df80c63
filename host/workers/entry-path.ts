import { createRequire } from "node:module";

/** A file of the bundle. Written out whole, in double quotes, it becomes an entry for a worker to start on. */
export type Entry = `#dist/${string}`;

/** Where that file is, wherever the package is installed. */
export function entryPath(entry: Entry): string {
  return createRequire(import.meta.url).resolve(entry);
}
