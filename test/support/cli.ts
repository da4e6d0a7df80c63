import { spawn } from "node:child_process";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** Starts a program in a process group of its own, as a shell does. */
export function start(cwd: string, program: string, args: string[]) {
  const child = spawn(program, args, { cwd, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  let [stdout, stderr] = ["", ""];
  child.stdout.setEncoding("utf8").on("data", (text) => (stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (stderr += text));
  const isRunning = () => child.exitCode === null && child.signalCode === null;
  /** Signals the whole group, as a terminal does for Ctrl-C. */
  const kill = (signal: NodeJS.Signals) => void (isRunning() && process.kill(-child.pid!, signal));
  onTestFinished(() => kill("SIGKILL"));
  return {
    kill,
    printed: () => stdout,
    ended: new Promise<{ status: number | null; stdout: string; stderr: string }>((resolve) => {
      child.on("close", (status) => resolve({ status, stdout, stderr }));
    }),
    async until(condition: () => boolean) {
      while (!condition()) {
        if (!isRunning()) throw new Error(`The program ended too soon:\n${stdout}${stderr}`);
        await setTimeout(2);
      }
    },
  };
}

/** Starts `steady-rl` with these arguments, which are separated by spaces. */
export function startCli(cwd: string, args: string) {
  return start(cwd, process.execPath, [CLI, ...args.split(" ")]);
}

export function cli(cwd: string, args: string) {
  return startCli(cwd, args).ended;
}
