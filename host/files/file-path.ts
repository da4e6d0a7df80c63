import { OptionError, inspect } from "../../core/index.js";
import { extname, fileURLToPath } from "../node.js";

/** Adds `.zip` to a path with no extension. */
export function checkpointPath(given: string | URL): string {
  return filePath(given, "model", ".zip");
}

/** Adds `extension` to a path with none. */
export function filePath(given: string | URL, kind: string, extension: string): string {
  const path = given instanceof URL && given.protocol === "file:" ? fileURLToPath(given) : given;
  if (typeof path !== "string" || /(^|[/\\])\.{0,2}$/.test(path)) {
    throw new OptionError(
      `A ${kind}'s path must name a file, such as "saves/${kind}${extension}", but it is ${inspect(path)}.`,
    );
  }
  return hasExtension(path) ? path : path + extension;
}

/** The "001" of `ppo-lr0.001` is not an extension. */
export function hasExtension(path: string): boolean {
  return /^\.[a-z][a-z\d]*$/i.test(extname(path));
}
