import { requirePackage } from "./node.js";

/** The installed version of a package, steady-rl's own included. */
export function versionOf(packageName: string): string {
  return (requirePackage(`${packageName}/package.json`) as { version: string }).version;
}
