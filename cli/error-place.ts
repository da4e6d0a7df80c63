import { resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { messageOf } from "../core/errors.js";
import { entryPath } from "../host/workers/entry-path.js";

/** The file and line of a stack frame, from JavaScript or Python. */
const FRAME = /^ {4}at (?:async |.*? \()?((?:file:|\/|\w:\\).*?)(:\d+)(?::\d+)?\)?$/gm;
const INSTALLED = /[/\\](node_modules|(site|dist)-packages|lib.python[\d.]+)[/\\]/;

/** The innermost `file:line` of the user's own code in an error's stack, or in that of its cause. */
export function placeOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const library = resolve(entryPath("#dist/cli/main.js"), "../../..") + sep;
  for (const [, file, line] of error.stack?.matchAll(FRAME) ?? []) {
    const path = file.startsWith("file:") ? fileURLToPath(file) : file;
    if (!path.startsWith(library) && !INSTALLED.test(path)) return path + line;
  }
  return placeOf(error.cause);
}

/** Rethrows an error with its place in its message, which is all that leaves a job's process. */
export function throwWithPlace(error: unknown): never {
  const place = placeOf(error);
  if (place) (error as Error).message = `${messageOf(error)} (at ${place})`;
  throw error;
}
