import type { ModuleSource } from "../../vec-env/env.js";

/** Whether `--env` was given the path of a module rather than a name. */
export function isModulePath(text: string): boolean {
  return !text.startsWith("gym:") && /[/\\]|\.([cm]?[jt]s|py)$/.test(text);
}

/** What `--env` stands for: an id, a `gym:` id or a module. */
export function envSource(idOrPath: string): string | ModuleSource {
  return isModulePath(idOrPath) ? { module: idOrPath } : idOrPath;
}
