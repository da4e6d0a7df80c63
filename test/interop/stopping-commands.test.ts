import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadModel } from "steady-rl";
import { expect, test } from "vitest";
import { CLI, cli, start, startCli } from "../support/cli.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { startRedis } from "./redis/support.js";

const LIBRARY = new URL("../../dist/vec-env/index.js", import.meta.url);
const NEVER = "return new Promise(() => setInterval(() => {}, 1000));";
const RUN = "--algo a2c --env env.mjs --timesteps 1e9 --seed 0 --out run";

/** A folder with an env that, at its step 13, notes its process in the file `stuck` and does `then`. */
function projectWith(then: string): string {
  const cwd = temporaryFolder();
  const source = `import { writeFileSync } from "node:fs";
    import { CartPole } from "${LIBRARY}";
    let steps = 0;
    export default class extends CartPole {
      step(action) {
        if (++steps === 13) {
          writeFileSync("stuck", String(process.pid));
          ${then}
        }
        return super.step(action);
      }
    }`;
  writeFileSync(join(cwd, "env.mjs"), source);
  return cwd;
}

/** Signals the command alone, and not its children, once its env is stuck. */
async function stopWhenStuck(cwd: string, args: string, signal: NodeJS.Signals, node = "") {
  const line = `echo $$; exec ${process.execPath} ${node} ${CLI} ${args}`;
  const command = start(cwd, "sh", ["-c", line]);
  await command.until(() => existsSync(join(cwd, "stuck")));
  process.kill(parseInt(command.printed()), signal);
  return command.ended;
}

const stepsOf = async (...path: string[]) =>
  (await loadModel(join(...path, "model.zip"))).numTimesteps;
const LIMIT = { timeout: 90_000 };

test.for([
  ["SIGTERM", 143, "dummy"],
  ["SIGINT", 130, "subproc"],
  ["SIGHUP", 129, "thread"],
] as const)("%s ends a run whose env is stuck", LIMIT, async ([signal, status, vecEnv]) => {
  const cwd = projectWith(NEVER);
  const ended = await stopWhenStuck(cwd, `train ${RUN} --vec-env ${vecEnv}`, signal);
  expect(ended).toMatchObject({ status, stdout: expect.stringContaining("--resume") });
  expect(await stepsOf(cwd, "run")).toBe(12);
});

test.for([
  ["running", ""],
  ["stuck", NEVER],
])("%s seeds are saved, also where every signal kills a child", LIMIT, async ([, then]) => {
  const cwd = projectWith(then);
  writeFileSync(
    join(cwd, "as-windows.cjs"),
    `const { prototype } = require("node:child_process").ChildProcess, { kill } = prototype;
     prototype.kill = function () { return kill.call(this, "SIGKILL"); };`,
  );
  const args = `train ${RUN} --seeds 2 --jobs 1`;
  expect((await stopWhenStuck(cwd, args, "SIGTERM", "-r ./as-windows.cjs")).status).toBe(143);
  expect(await stepsOf(cwd, "run/seed_0")).toBeGreaterThanOrEqual(12);
});

test("a seed in an endless loop does not keep the command alive", LIMIT, async () => {
  const args = `train ${RUN} --seeds 2 --jobs 1`;
  expect((await stopWhenStuck(projectWith("for (;;);"), args, "SIGTERM")).status).toBe(143);
});

test("SIGHUP ends a search whose env is stuck", LIMIT, async () => {
  const ended = await stopWhenStuck(projectWith(NEVER), `tune ${RUN} --jobs 1`, "SIGHUP");
  expect(ended).toMatchObject({ status: 129, stdout: expect.stringContaining("--resume") });
});

test.for(["tune --jobs 0", "train --n-workers 0"])(
  "SIGTERM ends a stuck worker of %s, and then the run",
  LIMIT,
  async (command) => {
    const [cwd, { url }] = [projectWith(NEVER), await startRedis()];
    const algo = command.startsWith("train") ? "impala" : "a2c";
    const host = startCli(cwd, `${command} ${RUN} --algo ${algo} --redis ${url}`);
    await host.until(() => host.printed().includes("Workers can join"));
    const args = `worker --jobs 1 --config run/config.json --redis '${url}'`;
    expect((await stopWhenStuck(cwd, args, "SIGTERM")).status).toBe(143);
    host.kill("SIGTERM");
    expect((await host.ended).status).toBe(143);
  },
);

test("after an env's process is killed, --resume says that it is not exact", async () => {
  const cwd = projectWith('process.kill(process.pid, "SIGKILL");');
  await cli(cwd, `train ${RUN} --vec-env subproc --timesteps 20 --save-freq 5`);
  const { status, stderr } = await cli(cwd, "train --resume --out run");
  expect([status, stderr]).toEqual([0, expect.stringContaining("is not exact")]);
});

test("a slow seed that is killed resumes from a default checkpoint", LIMIT, async () => {
  const cwd = projectWith(
    "steps--; Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);",
  );
  const seeds = startCli(cwd, `train ${RUN} --seeds 2 --jobs 1`);
  const saves = join(cwd, "run/seed_0/checkpoints");
  await seeds.until(() => existsSync(saves) && readdirSync(saves).join().includes(".zip"));
  seeds.kill("SIGKILL");
  await seeds.ended;
  const resumed = startCli(cwd, "train --resume --out run/seed_0");
  await resumed.until(() => resumed.printed().includes("Training"));
  expect(resumed.printed()).toMatch(/from step \d+/);
});

test("a module that waits for nothing is named, in place of a silent exit", async () => {
  const cwd = temporaryFolder();
  writeFileSync(join(cwd, "env.mjs"), "export default () => new Promise(() => {});");
  expect(await cli(cwd, `train ${RUN}`)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/promise/),
  });
});
