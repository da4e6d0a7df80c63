import { createRequire } from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

/** The package's name, or one of its files as the `tsx` command passes them. */
const TSX = /(^|=)tsx($|\/)|(file:\/\/.*\/node_modules\/tsx\/.*)/;

/**
 * Lets this thread import TypeScript if the program runs under tsx, which on Node 20 sets
 * itself up on the main thread only.
 */
export async function inheritTsx(): Promise<void> {
  const options = [...process.execArgv, ...(process.env.NODE_OPTIONS?.split(" ") ?? [])];
  const match = options.map((option) => TSX.exec(option)).find(Boolean);
  if (!match) return;
  const required = createRequire(match[3] ?? resolve("script.js")).resolve("tsx/esm/api");
  // Only the ES build of its API can register hooks.
  const api = pathToFileURL(required.replace(/\.cjs$/, ".mjs")).href;
  ((await import(api)) as { register(): void }).register();
}
