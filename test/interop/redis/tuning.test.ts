import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Queue } from "bullmq";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadStudy, search, tune } from "steady-rl";
import { cli, start, startCli } from "../../support/cli.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import objective from "./objective.js";
import {
  RESTARTS,
  WITH_LOG,
  catchWarnings,
  expectAllToExpire,
  expectNoPassword,
  filesIn,
  startRedis,
  until,
} from "./support.js";

// A study's heartbeats can be brought forward, in place of waiting for a worker's silence to count.
const hurried = vi.hoisted(() => ({ beats: 0 }));
vi.mock("../../../distributed/timing.js", async (original) => {
  const timing = await original();
  const repeat = (ms, signal, beat) =>
    timing.repeat(ms, signal, async () => {
      for (await beat(); hurried.beats > 0; hurried.beats--) await beat();
    });
  return { ...timing, repeat };
});

const module = fileURLToPath(new URL("./objective.js", import.meta.url));
const SEARCH = {
  space: { x: search.float(0.1, 1) },
  sampler: "random",
  pruner: "none",
  seed: 0,
  nTrials: 6,
} as const;

/** A server, a folder that workers run in, and a search that has only them to run its trials. */
async function setUp(...settings: string[]) {
  const redis = await startRedis(...settings);
  const folder = temporaryFolder();
  const stopper = new AbortController();
  onTestFinished(() => stopper.abort());
  const notes = () => {
    const path = join(folder, "notes");
    return existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : [];
  };
  const ended: number[] = [];
  return {
    redis,
    folder,
    ended,
    notes,
    warnings: catchWarnings(),
    hold: (number: number) => writeFileSync(join(folder, `hold-${number}`), ""),
    release: (number: number) => rmSync(join(folder, `hold-${number}`)),
    noted: (note: string) => until(() => notes().includes(note)),
    worker: (flags = `--jobs 1 --objective ${module} --objective-options={"notes":true}`) =>
      startCli(folder, `worker --redis ${redis.url} --once ${flags}`),
    run: (options = {}) =>
      tune({
        ...SEARCH,
        objective: { module, options: { notes: true } },
        nWorkers: 0,
        redis: redis.url,
        studyDir: join(folder, "study"),
        signal: stopper.signal,
        onTrialEnd: ({ number }) => void ended.push(number),
        ...options,
      }),
  };
}

const results = ({ trials }) =>
  trials.map(({ state, params, value, reports }) => ({ state, params, value, reports }));
const alone = async (options = {}) => results(await tune({ ...SEARCH, objective, ...options }));
const count = (notes: string[], note: string) => notes.filter((other) => other === note).length;

test("a worker's trials complete, fail and are pruned, and nothing is left behind", async () => {
  const { redis, folder, worker, run, warnings } = await setUp();
  const { ended } = worker();
  const study = await run({
    space: { x: search.float(0, 1) },
    startWith: [0.05, 0.5, 0.6, 0.2, 0.9].map((x) => ({ x })),
    pruner: { type: "median", nStartupTrials: 2 },
    nTrials: 5,
  });
  expect(study.trials).toMatchObject([
    { state: "failed", error: expect.stringContaining("x is too small") },
    { state: "complete", value: 0.5 },
    { state: "complete", value: 0.6 },
    { state: "pruned", reports: [{ step: 1, value: 0.2 }] },
    { state: "complete", value: 0.9 },
  ]);

  const { status, stdout, stderr } = await ended;
  expect({ status, stderr, warnings }).toEqual({ status: 0, stderr: "", warnings: [] });
  expect(stdout).toMatch(/Trial 1 scored 0.5.*The run is over/s);
  expect(await redis.keys()).toEqual([]);
  expectNoPassword(stdout, ...filesIn(folder));
});

test("the same search needs no worker, and gives what it gives without Redis", async () => {
  const { redis, run } = await setUp();
  expect(results(await run({ objective, nWorkers: undefined }))).toEqual(await alone());
  expect(await redis.keys()).toEqual([]);
});

test("the trials of a killed and of a stopped worker go to the next, and count once", async () => {
  const { worker, run, hold, release, noted, notes, ended } = await setUp();
  for (const number of [1, 3]) hold(number);
  const killed = worker();
  const searching = run();
  await noted("start 1");
  killed.kill("SIGKILL");
  await killed.ended;
  hurried.beats = 10;
  await until(() => hurried.beats === 0);
  release(1);

  const stopped = worker();
  await noted("start 3");
  stopped.kill("SIGINT");
  expect(await stopped.ended).toMatchObject({ status: 130, stderr: "" });
  release(3);

  worker();
  expect(results(await searching)).toEqual(await alone());
  expect(ended.sort()).toEqual([0, 1, 2, 3, 4, 5]);
  expect(ended.map((number) => count(notes(), `start ${number}`))).toEqual([1, 2, 1, 2, 1, 1]);
});

test("results that are reached while Redis is away are kept, however long that is and whatever it comes back with", async () => {
  const { redis, folder, worker, run, hold, release, noted, notes, ended, warnings } = await setUp(
    ...WITH_LOG,
  );
  const nTrials = 9;
  for (const number of [1, 3, 4, 6]) hold(number);
  const working = worker();
  const searching = run({ nTrials });
  let skipped = 0;
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + skipped);
  onTestFinished(() => clock.mockRestore());

  for (const [i, [kept, settings]] of RESTARTS.entries()) {
    if (kept === "an old snapshot") {
      await noted("start 4");
      await until(async () => (await redis.keys()).some((key) => key.endsWith("trial-5-1")));
      await redis.ask((client) => client.save());
      release(4);
    }
    const number = [1, 3, 6][i];
    await noted(`start ${number}`);
    await redis.kill();
    release(number);
    await noted(`end ${number}`);
    if (kept === "its log") {
      // Two hours are past the trial's time limit, which the study looks at each second.
      await until(() => warnings.length > 0);
      skipped = 7_200_000;
      await setTimeout(1100);
    }
    expect(ended).not.toContain(number);
    await redis.start(...settings);
  }

  const study = await searching;
  const expected = await alone({ nTrials });
  expect(results(study)).toEqual(expected);
  expect(ended.sort()).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8]);
  expect(notes().sort()).toEqual(
    ["end", "start"].flatMap((what) => ended.map((n) => `${what} ${n}`)),
  );
  expect(results(await loadStudy(join(folder, "study")))).toEqual(expected);

  const { status, stderr } = await working.ended;
  expect(status).toBe(0);
  for (const text of [stderr, warnings.join()]) expect(text).toMatch(/out of reach/);
  expectNoPassword(stderr, ...warnings);
  await expectAllToExpire(redis);
});

test("malformed messages and jobs are ignored, and a module that a job names is not loaded", async () => {
  const { redis, folder, worker, run, hold, release, noted, warnings } = await setUp();
  const planted = join(folder, "planted.js");
  writeFileSync(planted, `import("node:fs").then((fs) => fs.writeFileSync("loaded", ""));`);
  hold(0);
  const working = worker();
  const searching = run({ nTrials: 2 });
  await noted("start 0");

  await redis.ask(async (client) => {
    const id = await client.hget("steady-rl:default", "id");
    const prefix = `steady-rl:default:${id}`;
    const about = { worker: id, serial: 0, trial: 1 };
    for (const message of [
      "{",
      "null",
      JSON.stringify({
        ...about,
        news: { type: "finished", outcome: { state: "complete", value: "9" } },
      }),
      JSON.stringify({
        ...about,
        news: { type: "finished", outcome: { state: "pruned", trial: 0 } },
      }),
    ]) {
      await client.publish(`${prefix}:inbox`, message);
    }
    const queue = new Queue("trials", { connection: client, prefix });
    const task = {
      number: 1,
      attempt: 1,
      seed: 0,
      params: { x: 9 },
      objective: { module: planted },
    };
    await queue.add("trial", task, { lifo: true, removeOnComplete: true });
    await queue.close();
  });
  release(0);

  expect(results(await searching)).toEqual(await alone({ nTrials: 2 }));
  expect(warnings).toEqual(["A malformed message about a trial was ignored."]);
  expect((await working.ended).stderr).toBe("warning: A malformed trial was ignored.\n");
  expect(existsSync(join(folder, "loaded"))).toBe(false);
});

test("a worker with other options or a broken objective leaves, and costs no trial", async () => {
  const { folder, worker, run } = await setUp();
  const searching = run({ nTrials: 2 });
  writeFileSync(join(folder, "objective.mjs"), `throw new Error("no licence");`);
  writeFileSync(join(folder, "objective.cjs"), `process.exit(7);`);
  const [other, broken, dying] = await Promise.all([
    worker(`--objective ${module}`).ended,
    worker(`--objective objective.mjs --objective-options={"notes":true}`).ended,
    worker(`--objective objective.cjs --objective-options={"notes":true}`).ended,
  ]);
  expect(dying).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/3 trials in a row.*code 7/),
  });
  expect(other).toMatchObject({ status: 1, stderr: expect.stringMatching(/values of "notes"/) });
  expect(broken).toMatchObject({ status: 1, stderr: expect.stringMatching(/no licence/) });
  worker();
  expect(results(await searching)).toEqual(await alone({ nTrials: 2 }));
});

test("steady-rl tune trains on a worker, and its folder keeps no password", async () => {
  const { redis, folder, worker } = await setUp();
  const flags = "--env CartPole-v1 --timesteps 256 --n-steps 32 --eval-episodes 1 --trials 2";
  const searching = cli(
    folder,
    `tune ${flags} --out study --jobs 0 --redis ${redis.url} --run-name b`,
  );
  await until(async () => (await redis.keys()).includes("steady-rl:b"));
  const working = await worker("--jobs 1 --run-name b --config study/config.json").ended;
  expect(working).toMatchObject({ status: 0, stderr: "" });
  const { status, stdout, stderr } = await searching;
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(stdout).toContain("2 complete");
  expectNoPassword(stdout, working.stdout, ...filesIn(folder));
});

test("a search that was killed is resumed at once, and its worker follows", async () => {
  const { redis, folder, hold, release, noted, notes, run } = await setUp();
  const program = `
    import { tune } from "steady-rl";
    await tune(JSON.parse(process.argv[1]));`;
  const options = {
    ...SEARCH,
    objective: { module, options: { notes: true } },
    nWorkers: 0,
    redis: redis.url,
    studyDir: join(folder, "study"),
  };
  hold(2);
  const args = ["--input-type=module", "-e", program, JSON.stringify(options)];
  const killed = start(import.meta.dirname, process.execPath, args);
  const flags = `--jobs 1 --objective ${module} --objective-options={"notes":true}`;
  startCli(folder, `worker --redis ${redis.url} ${flags}`);
  await noted("start 2");
  killed.kill("SIGKILL");
  await killed.ended;

  const resumed = run();
  await until(() => count(notes(), "start 2") === 2);
  release(2);
  expect(results(await resumed)).toEqual(await alone());
  expect(notes().filter((note) => note.startsWith("end"))).toHaveLength(6);
  await expectAllToExpire(redis);
});
