import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, vi } from "vitest";
import { makeVecEnv } from "steady-rl/vec-env";

export const PROBES = new URL("./probe-envs.js", import.meta.url);
const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** The source of an env in probe-envs.js. */
export const probe = (options = {}, name = "default") => ({
  module: PROBES,
  export: name,
  options,
});

/** A VecEnv that is closed after the test. */
export async function openVecEnv(source, options = {}) {
  const env = await makeVecEnv(source, options);
  onTestFinished(() => env.close());
  return env;
}

export const rejection = (promise) =>
  promise.then(
    () => expect.unreachable("The promise should have been rejected."),
    (error) => error,
  );

/** Runs Node in a process group of its own, as a shell does. */
export function startNode(args, env = {}) {
  const child = spawn(process.execPath, args, {
    cwd: ROOT,
    detached: true,
    env: { ...process.env, ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  child.stdout.on("data", (text) => (output.stdout += text));
  child.stderr.on("data", (text) => (output.stderr += text));
  return {
    child,
    ended: new Promise<{ code; signal; stdout; stderr }>((resolve) =>
      child.on("close", (code, signal) => resolve({ code, signal, ...output })),
    ),
    async firstLine() {
      await vi.waitFor(() => expect(output.stdout, output.stderr).toContain("\n"), 60_000);
      return JSON.parse(output.stdout.split("\n")[0]);
    },
  };
}

/** Node's arguments for a script that has `makeVecEnv` and `module`, the probes' URL. */
export const script = (code) => [
  "--input-type=module",
  "-e",
  `import { makeVecEnv } from "steady-rl/vec-env"; const module = "${PROBES}"; ${code}`,
];

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    // A zombie has ended, though nobody has collected it yet.
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export const expectToEnd = (pids) =>
  vi.waitFor(() => expect(pids.filter(isAlive)).toEqual([]), 30_000);
