import { existsSync } from "node:fs";
import { OptionError, inspect } from "../core/index.js";
import type { ModuleSource } from "../vec-env/env.js";
import { envIds } from "../vec-env/sources/registry.js";

const EXTENSIONS = [".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".py"];

/** Whether an env, a policy or an algorithm is given as the path of a module rather than a name. */
export function isModulePath(text: unknown): boolean {
  return (
    typeof text === "string" && !text.startsWith("gym:") && /[/\\]|\.([cm]?[jt]s|py)$/.test(text)
  );
}

/** What `--env` stands for: an id, a `gym:` id or a module. */
export function envSource(idOrPath: string): string | ModuleSource {
  const file = EXTENSIONS.map((extension) => idOrPath + extension).find(existsSync);
  if (file && !envIds().includes(idOrPath)) {
    throw new OptionError(
      `There is no env ${inspect(idOrPath)}. For the file, write --env ${file}.`,
    );
  }
  return isModulePath(idOrPath) ? { module: idOrPath } : idOrPath;
}
