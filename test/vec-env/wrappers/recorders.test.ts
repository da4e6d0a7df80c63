import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { DummyVecEnv, LogError, VecMonitor, VecVideoRecorder } from "steady-rl/vec-env";
import { Script } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

async function run(env, steps) {
  await env.reset();
  for (let step = 0; step < steps; step++) await env.step(Array(env.numEnvs).fill(0));
  return env;
}

describe("VecMonitor", () => {
  const steps = [
    { reward: 1.5 },
    { reward: -2, terminated: true, info: { note: "=1+1", cash: -3 } },
  ];
  const makeEnv = (options) =>
    new DummyVecEnv([() => new Script(steps), () => new Script()], options);

  test("each episode is on disk at once, and text stays text", async () => {
    const options = { infoKeywords: ["note", "cash", "absent"] };
    const env = await run(
      new VecMonitor(makeEnv({ envId: "a,=b" }), temporaryFolder(), options),
      4,
    );
    const [header, columns, ...rows] = readFileSync(env.paths[0], "utf8").trim().split("\n");
    expect(JSON.parse(header.slice(1)).env_id).toBe("a,=b");
    expect(header).not.toContain(",=");
    expect(columns).toBe("r,l,t,note,cash,absent");
    expect(rows).toEqual(Array(2).fill(expect.stringMatching(/^-0\.5,2,[\d.]+,'=1\+1,-3,$/)));
    await env.close();
  });

  test("a second run keeps the first one's files, and a finished env counts once", async () => {
    const folder = temporaryFolder();
    for (const autoReset of [true, false])
      await (await run(new VecMonitor(makeEnv({ autoReset }), folder), 6)).close();
    const episodes = (name) => [
      name,
      readFileSync(join(folder, name), "utf8").split("\n").length - 3,
    ];
    expect(readdirSync(folder).sort().map(episodes)).toEqual([
      ["0.monitor.csv", 3],
      ["0.run2.monitor.csv", 1],
      ["1.monitor.csv", 0],
      ["1.run2.monitor.csv", 0],
    ]);
  });

  test("the infos of a reset are still there", async () => {
    const reset = () => ({ observation: [0], info: { level: 3 } });
    const bare = new DummyVecEnv([() => Object.assign(new Script(), { reset })]);
    const env = await run(new VecMonitor(bare, temporaryFolder()), 0);
    expect(env.resetInfos).toEqual([{ level: 3 }]);
    await env.close();
  });

  test("a folder that cannot be made is reported at once", () => {
    const file = join(temporaryFolder(), "file");
    writeFileSync(file, "");
    expect(() => new VecMonitor(makeEnv(), file)).toThrow(LogError);
  });
});

describe("VecVideoRecorder", () => {
  const render = () => ({ width: 2, height: 2, data: new Uint8Array(12) });
  const makeEnv = () => new DummyVecEnv([() => Object.assign(new Script(), { render })]);
  /** Each frame of a GIF starts with a graphic control extension. */
  const countFrames = (path) => readFileSync(path, "latin1").split("\x21\xf9\x04").length - 1;

  test("records when told to, leaves whole files without close(), and replaces none", async () => {
    const folder = temporaryFolder();
    const options = {
      recordVideoTrigger: (step) => step % 5 === 0,
      videoLength: 3,
      namePrefix: "a",
    };
    const { paths } = await run(new VecVideoRecorder(makeEnv(), folder, options), 6);
    expect(paths).toEqual(
      ["a-step-0-to-step-3.gif", "a-step-5-to-step-8.gif"].map((name) => join(folder, name)),
    );
    expect(paths.map(countFrames)).toEqual([4, 2]);
    expect(readFileSync(paths[1], "latin1")).toMatch(/^GIF89a.*;$/s);

    await (await run(new VecVideoRecorder(makeEnv(), folder, options), 1)).close();
    expect(readdirSync(folder)).toContain("a-step-0-to-step-3-2.gif");
    expect(countFrames(paths[0])).toBe(4);
  });

  test("says so if the env draws nothing", async () => {
    const env = new VecVideoRecorder(new DummyVecEnv([() => new Script()]), temporaryFolder());
    await expect(env.reset()).rejects.toThrow(/nothing to record/);
  });
});
