import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, cpSync, openSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { listCheckpoints, loadModel } from "steady-rl";
import { expect, onTestFinished, test } from "vitest";
import { temporaryFolder } from "../../support/temporary-folder.js";

const ROOT = resolve(import.meta.dirname, "../../..");
const SCRIPT = "test/support/engine-report.js";
/** .ci/install-windows-node makes it. */
const WINDOWS = join(ROOT, ".cache/windows");

/** Node under Wine needs files for its standard streams. */
async function report([program, ...args], given, { cwd = ROOT, env = {} } = {}) {
  const path = join(await temporaryFolder(), "output");
  const [input, output] = [openSync(join(cwd, "package.json"), "r"), openSync(path, "w")];
  const { status, error } = spawnSync(program, [...args, SCRIPT, ...given.split(" ")], {
    cwd,
    env: { ...process.env, ...env },
    stdio: [input, output, output],
  });
  [input, output].forEach((file) => closeSync(file));
  const printed = readFileSync(path, "utf8");
  expect({ status, error }, printed).toEqual({ status: 0 });
  return JSON.parse(printed.match(/^\{.*/m)[0]);
}

const WINE = ["wine", join(WINDOWS, "node/node.exe")];
const env = {
  WINEPREFIX: join(WINDOWS, "prefix"),
  WINEDEBUG: "-all",
  NODE_SKIP_PLATFORM_CHECK: "1",
};

/** There it finds koffi for Windows first, and every other package in the repository. */
function windowsApp() {
  const cwd = join(WINDOWS, "app");
  rmSync(cwd, { recursive: true, force: true });
  for (const part of ["dist", "package.json", SCRIPT])
    cpSync(join(ROOT, part), join(cwd, part), { recursive: true });
  return cwd;
}

test("Node for Windows trains on machine code, with envs in child processes", async () => {
  const { platform, auto, native } = await report(WINE, "30000 subproc", {
    cwd: windowsApp(),
    env,
  });
  expect(platform).toBe("win32");
  expect(auto).toEqual(native);
  // A random policy gets about 22.
  expect(native.meanReward).toBeGreaterThan(150);
});

test("on Windows, a run that Ctrl-C stops and --resume finishes ends as an unbroken one", async () => {
  const cwd = windowsApp();
  const train = (flags) => {
    const path = join(temporaryFolder(), "output");
    const [input, output] = [openSync(join(cwd, "package.json"), "r"), openSync(path, "w")];
    const args = [WINE[1], "dist/cli/main.js", "train", "--no-diagnosis", ...flags.split(" ")];
    const child = spawn(WINE[0], args, {
      cwd,
      env: { ...process.env, ...env },
      stdio: [input, output, output],
    });
    [input, output].forEach((file) => closeSync(file));
    onTestFinished(() => void child.kill("SIGKILL"));
    return { child, printed: once(child, "exit").then(() => readFileSync(path, "utf8")) };
  };
  const flags =
    "--env CartPole-v1 --no-preset --n-envs 2 --vec-env subproc --seed 0 --save-freq 4096";
  const { child, printed } = train(`${flags} --timesteps 1e9 --out stopped`);
  const saved = () => listCheckpoints(join(cwd, "stopped/checkpoints"), "model");
  await expect.poll(saved, { timeout: 300_000 }).not.toEqual([]);
  // Wine hands this on as the console's Ctrl-C.
  child.kill("SIGINT");
  const [, step] = /Saved stopped\\model.zip at step (\d+).*\s+To go on/.exec(await printed) ?? [];
  expect(Number(step), await printed).toBeGreaterThanOrEqual(4096);

  const total = `--timesteps ${Number(step) + 8192}`;
  expect(await train(`--out stopped --resume ${total}`).printed).toContain(`from step ${step}`);
  await train(`${flags} ${total} --out whole`).printed;
  const [resumed, whole] = await Promise.all(
    ["stopped", "whole"].map((run) => loadModel(join(cwd, run, "model.zip"))),
  );
  expect(resumed.getParameters()).toEqual(whole.getParameters());
});

test("a processor without AVX2 trains on wasm", async () => {
  const { auto, native } = await report(
    ["qemu-x86_64", "-cpu", "Nehalem", process.execPath],
    "512",
  );
  expect(native.refusal).toContain("lacks AVX2 and FMA");
  const onWasm = await report([process.execPath], "512", { env: { STEADY_RL_NATIVE: "none" } });
  expect(auto).toEqual(onWasm.auto);
});

test("a processor without AVX-512 gets none of it, and the same weights", async () => {
  const emulated = await report(["qemu-x86_64", "-cpu", "Haswell", process.execPath], "512");
  expect(emulated.native.weights).toBeDefined();
  expect(emulated).toEqual(await report([process.execPath], "512"));
});
