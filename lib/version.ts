import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

/** The installed version of a package, steady-rl's own included. */
export function versionOf(packageName: string): string {
  return (require(`${packageName}/package.json`) as { version: string }).version;
}
