import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { OptionError } from "../../core/errors.js";
import { inspect } from "../../core/inspect.js";

/** Adds `.zip` to a path with no extension. */
export function checkpointPath(given: string | URL): string {
  const path = given instanceof URL && given.protocol === "file:" ? fileURLToPath(given) : given;
  if (typeof path !== "string" || /(^|[/\\])\.{0,2}$/.test(path)) {
    throw new OptionError(
      `A model's path must name a file, such as "saves/model.zip", but it is ${inspect(path)}.`,
    );
  }
  return hasExtension(path) ? path : `${path}.zip`;
}

/** The "001" of `ppo-lr0.001` is not an extension. */
export function hasExtension(path: string): boolean {
  return /^\.[a-z][a-z\d]*$/i.test(extname(path));
}
