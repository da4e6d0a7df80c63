import { statSync } from "../node.js";

/** Near the longest string that V8 can hold. */
const MAX_BYTES = 500e6;

/** Refuses a path that cannot be read as a table. It returns what changes when the file does. */
export function checkTableFile(path: string | URL, Refusal: new (what: string) => Error): number[] {
  const refuse = (reason: string): never => {
    throw new Refusal(`Cannot read ${String(path)}: ${reason}.`);
  };
  const file = statSync(path, { throwIfNoEntry: false }) ?? refuse("there is no such file");
  if (!file.isFile()) refuse("it is not a file. Give a CSV file");
  if (file.size > MAX_BYTES) refuse(`it is over the limit of ${MAX_BYTES / 1e6} MB`);
  return [file.ino, file.size, file.mtimeMs];
}
