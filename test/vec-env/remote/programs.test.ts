// Workers as whole programs meet them: exits, signals, output and Node's options.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { inheritedOptions } from "../../../host/workers/exec-argv.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { PROBES, expectToEnd, script, startNode } from "../../support/vec-envs.js";

const LIBRARY = new URL("../../../dist/vec-env/index.js", import.meta.url);

function writeTemporary(name, text) {
  const path = join(temporaryFolder(), name);
  writeFileSync(path, text);
  return path;
}

describe.each(["subproc", "thread"])("%s", (vecEnv) => {
  const start = (options = {}, nEnvs = 2) => `
    const env = await makeVecEnv({ module, options: ${JSON.stringify(options)} },
      { vecEnv: "${vecEnv}", nEnvs: ${nEnvs}, nWorkers: ${nEnvs} });
    await env.reset();
    const pids = (await env.envMethod("where")).map(({ pid }) => pid);`;

  test("a script that never calls close() exits, with what its envs printed", async () => {
    const code = `${start()}
      console.log(JSON.stringify(pids));
      for (let t = 0; t < 3; t++) await env.envMethod("print", ["hello " + t], [1]);
      console.log((await env.step([1, 2])).rewards.join());`;
    const node = startNode(script(code));
    const ended = await node.ended;
    expect(ended).toMatchObject({ code: 0, stderr: "" });
    for (const line of ["hello 0", "hello 2", "1,2"]) expect(ended.stdout).toContain(line);
    await expectToEnd(await node.firstLine());
  });

  test("Ctrl-C during learn() ends the program without a word from its workers", async () => {
    const node = startNode(
      script(`${start({}, 4)}
      const { A2C } = await import("steady-rl");
      const onUpdate = () => console.log(JSON.stringify(pids));
      await new A2C("MlpPolicy", env).learn(Infinity, { callback: { onUpdate } });`),
    );
    const pids = await node.firstLine();
    process.kill(-node.child.pid, "SIGINT");
    expect(await node.ended).toMatchObject({ signal: "SIGINT", stderr: "" });
    await expectToEnd(pids);
  });

  test.each(["SIGINT", "SIGTERM"])(
    "workers go on while their parent handles %s",
    async (signal) => {
      const node = startNode(
        script(`${start()}
      const timer = setInterval(() => {}, 1000);
      process.on("${signal}", () => setTimeout(async () => {
        console.log((await env.step([1, 2])).rewards.join());
        clearInterval(timer);
      }, 100));
      console.log("0");`),
      );
      await node.firstLine();
      process.kill(-node.child.pid, signal);
      expect(await node.ended).toMatchObject({ code: 0, stdout: "0\n1,2\n", stderr: "" });
    },
  );

  test("a script that is its own env module stops with advice, or works under a guard", async () => {
    const write = (guard) =>
      writeTemporary(
        "main.mjs",
        `import { isEnvWorker, makeVecEnv } from "${LIBRARY}";
        export { default } from "${PROBES}";
        ${guard} console.log((await makeVecEnv({ module: import.meta.url }, { vecEnv: "${vecEnv}" })).numEnvs);`,
      );
    const unguarded = await startNode([write("")]).ended;
    expect(unguarded.code).toBe(1);
    expect(unguarded.stderr).toContain("Move the env to a file of its own");
    expect(await startNode([write("if (!isEnvWorker())")]).ended).toMatchObject({
      code: 0,
      stdout: "1\n",
    });
  });

  test("workers load TypeScript if their parent does, and ignore its debugger", async () => {
    const path = writeTemporary(
      "env.mts",
      `import Counter from "${PROBES}";
      enum Bonus { Large = 40 }
      export default class extends Counter { bonus: number = Bonus.Large; }`,
    );
    const code = `const env = await makeVecEnv({ module: ${JSON.stringify(path)} }, { vecEnv: "${vecEnv}" });
      console.log(await env.getAttr("bonus"));`;
    const ended = await startNode([
      "--import",
      "tsx",
      "--inspect=127.0.0.1:0",
      "--max-old-space-size=500",
      ...script(code),
    ]).ended;
    expect(ended, ended.stderr).toMatchObject({ code: 0, stdout: "[ 40 ]\n" });
    expect(ended.stderr.match(/Debugger listening/g)).toHaveLength(1);
  });
});

test("no process outlives a parent that is killed, even one in an endless loop", async () => {
  const node = startNode(
    script(`
    const options = { fault: "loop", faultyEnv: 1, faultAt: 1 };
    const env = await makeVecEnv({ module, options }, { vecEnv: "subproc", nEnvs: 2, nWorkers: 2 });
    await env.reset();
    const pids = (await env.envMethod("where")).map(({ pid }) => pid);
    pids.push(...(await env.envMethod("startHelper")));
    env.stepAsync([0, 0]);
    console.log(JSON.stringify(pids));`),
  );
  const pids = await node.firstLine();
  node.child.kill("SIGKILL");
  await expectToEnd(pids);
});

test("a script that awaits its own import is told so", async () => {
  const path = writeTemporary(
    "main.mjs",
    `import { makeVecEnv } from "${LIBRARY}";
    export { default } from "${PROBES}";
    await makeVecEnv({ module: import.meta.url });`,
  );
  expect((await startNode([path]).ended).stderr).toContain("is the script that is running");
});

test("a child inherits loaders and limits, but not what to run or watch", () => {
  const options =
    "--import tsx -e -1 --inspect-port 9 --stack-size=900 -p x --watch -r a --test-only";
  expect(inheritedOptions(options.split(" ")).join(" ")).toBe("--import tsx --stack-size=900 -r a");
});
