import { extname } from "node:path";
import { fileURLToPath } from "node:url";
import { OptionError } from "../../core/errors.js";
import { inspect } from "../../core/inspect.js";

/** Adds `.zip` to a path with no extension. The "001" of `ppo-lr0.001` is not one. */
export function checkpointPath(given: string | URL): string {
  const path = given instanceof URL && given.protocol === "file:" ? fileURLToPath(given) : given;
  if (typeof path !== "string" || /(^|[/\\])\.{0,2}$/.test(path)) {
    throw new OptionError(
      `A model's path must name a file, such as "saves/model.zip", but it is ${inspect(path)}.`,
    );
  }
  return /^\.[a-z][a-z\d]*$/i.test(extname(path)) ? path : `${path}.zip`;
}
