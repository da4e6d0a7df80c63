import { createRequire } from "node:module";

/** A file that a process or a thread starts on. The bundler finds it by this text, so write it out whole. */
export type Entry = `#dist/${string}.js`;

export function entryPath(entry: Entry): string {
  return createRequire(import.meta.url).resolve(entry);
}
