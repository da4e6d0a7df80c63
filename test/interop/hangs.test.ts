import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { test, vi } from "vitest";
import { loadModel } from "steady-rl";

const SUPPORT = join(import.meta.dirname, "../support");
const COMMAND = join(import.meta.dirname, "../../dist/cli/main.js");

test.concurrent.for([
  ["checkEnv", /The env's step\(\d\)/],
  ["evaluatePolicy", /Env 0's step\(\)/],
  ["recordExpert", /Choosing an action/],
  ["makeVecEnv", /Making the env/],
  ["learn", /Env 0's step\(\)/],
  ["wrapper", /The env's step\(\)/],
  ["hook", /A callback's onStep/],
  ["thread", /Env 0's step\(\)/],
  ["subproc", /Env 0's step\(\)/],
  ["actor", /Env \d's step\(\)/],
])("a wait that can never end is an error: %s", async ([name, call], { expect }) => {
  const script = join(SUPPORT, "stuck-programs.js");
  const { stdout } = await promisify(execFile)(process.execPath, [script, name], {
    timeout: 180_000,
  });
  expect(stdout).toMatch(new RegExp(`^EnvError.*${call.source} can never finish`, "s"));
});

test.concurrent.for([
  ["ppo", "step", "sleeps", []],
  ["dqn", "getState", "sleeps", ["--save-freq", "20"]],
  ["a2c", "step", "spins", ["--vec-env", "subproc"]],
  ["a2c", "step", "sleeps", ["--vec-env", "thread"]],
  ["a3c", "step", "spins", ["--n-workers", "1"]],
  ["impala", "step", "spins", ["--n-workers", "1"]],
])(
  "SIGTERM saves and ends a run of %s whose %s %s",
  async ([algo, hangsIn, how, flags], { expect, onTestFinished }) => {
    const folder = await mkdtemp(join(tmpdir(), "steady-rl-"));
    const [marker, env, out] = ["hung", "env.mjs", "run"].map((name) => join(folder, name));
    const fault = JSON.stringify({ hangsIn, how, after: 70, marker });
    await writeFile(
      env,
      `import Site from ${JSON.stringify(join(SUPPORT, "site.js"))};
       export default () => new Site(${fault});`,
    );
    const args = ["train", "--algo", algo, "--env", env, "--out", out, "--n-envs", "1", "--quiet"];
    const child = spawn(process.execPath, [COMMAND, ...args, ...flags], { stdio: "ignore" });
    onTestFinished(() => {
      child.kill("SIGKILL");
      rmSync(folder, { recursive: true, force: true });
    });
    await vi.waitUntil(() => existsSync(marker), 180_000);
    child.kill("SIGTERM");
    const [code] = await once(child, "exit", { signal: AbortSignal.timeout(60_000) });
    expect(code).toBe(143);
    expect((await loadModel(join(out, "model.zip"))).numTimesteps).toBeGreaterThan(0);
  },
);
