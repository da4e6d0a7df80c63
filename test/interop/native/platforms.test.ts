import { spawnSync } from "node:child_process";
import { closeSync, cpSync, openSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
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

test("Node for Windows trains on machine code, with envs in child processes", async () => {
  // There it finds koffi for Windows first, and every other package in the repository.
  const cwd = join(WINDOWS, "app");
  rmSync(cwd, { recursive: true, force: true });
  for (const part of ["dist", "package.json", SCRIPT])
    cpSync(join(ROOT, part), join(cwd, part), { recursive: true });
  const env = {
    WINEPREFIX: join(WINDOWS, "prefix"),
    WINEDEBUG: "-all",
    NODE_SKIP_PLATFORM_CHECK: "1",
  };
  const { platform, auto, native } = await report(
    ["wine", join(WINDOWS, "node/node.exe")],
    "30000 subproc",
    { cwd, env },
  );
  expect(platform).toBe("win32");
  expect(auto).toEqual(native);
  // A random policy gets about 22.
  expect(native.meanReward).toBeGreaterThan(150);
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
