import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { onTestFinished, vi } from "vitest";

/**
 * Makes the function `name` of node:fs, or of its promises, fail on the paths that match, as it
 * does on Windows when another program has the file open. `free()` ends that early.
 */
export function failWith(code: string, name: string, paths: RegExp, times = Infinity) {
  const owner = name.endsWith("Sync") ? fs : fs.promises;
  const real = owner[name];
  let failures = 0;
  const free = () => {
    times = 0;
  };
  const call = (...args) => {
    const given = args.slice(0, /rename|copy/.test(name) ? 2 : 1);
    if (failures >= times || !given.some((path) => paths.test(`${path}`))) return real(...args);
    failures++;
    const error = Object.assign(new Error(`${code}: simulated, ${name}`), { code });
    if (owner === fs) throw error;
    return Promise.reject(error);
  };
  const spy = vi.spyOn(owner, name).mockImplementation(call);
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
  return { free, failures: () => failures };
}

/** Keeps the current test's warnings off the terminal, and gives their texts. */
export function catchWarnings(): string[] {
  const warnings = [];
  const spy = vi.spyOn(process, "emitWarning").mockImplementation((text) => {
    warnings.push(`${text}`);
  });
  onTestFinished(() => spy.mockRestore());
  return warnings;
}
