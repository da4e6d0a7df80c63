import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { loadStudy, search, tune } from "../../tuning/index.js";
import { isRunning } from "../../host/files/atomic-write.js";
import { start } from "../support/cli.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const module = new URL("../support/objectives.js", import.meta.url).href;
const space = { x: search.float(0, 1) };

test("whatever a trial does to its process, it is recorded and the search goes on", async ({
  onTestFinished,
}) => {
  vi.stubEnv("STEADY_RL_CORES", "7");
  onTestFinished(() => void vi.unstubAllEnvs());
  const faults = ["throws", "nan", "exits", "spins", "waits", "killed", "none"] as const;
  const { trials, best } = await tune({
    space: { fault: search.choice(faults) },
    objective: { module, export: "faulty" },
    startWith: faults.map((fault) => ({ fault })),
    nTrials: faults.length,
    nWorkers: 2,
    trialTimeout: 1,
  });
  expect(trials.map(({ error }) => error)).toEqual([
    expect.stringMatching(/^TypeError: boom/),
    expect.stringContaining("returned NaN"),
    "It gave no result: its process exited with code 3.",
    expect.stringContaining("time limit"),
    expect.stringContaining("time limit"),
    expect.stringMatching(/started 3 times.*killed by SIGKILL/),
    undefined,
  ]);
  // Each of two workers gets three of the seven cores.
  expect(best).toMatchObject({ number: 6, value: 3 });
});

test("a worker's search, pruning included, equals that of this process", async () => {
  const { reporting } = await import(module);
  const run = async (objective: never) => {
    const { trials } = await tune({ space, objective, nTrials: 25, nWorkers: 1, seed: 0 });
    return trials.map((trial) => ({ ...trial, seconds: 0 }));
  };
  const trials = await run({ module, export: "reporting" } as never);
  expect(trials).toEqual(await run(reporting as never));
  expect(trials.some(({ state }) => state === "pruned")).toBe(true);
});

test("an objective that does not load ends the search, and costs no trial", async () => {
  const studyDir = temporaryFolder();
  const objective = { module, export: "notAFunction" };
  await expect(tune({ space, objective, nTrials: 5, nWorkers: 1, studyDir })).rejects.toThrow(
    /Cannot load the objective .*objectives.js: it exports 3/,
  );
  expect((await loadStudy(studyDir)).trials.map(({ state }) => state)).toEqual(["unfinished"]);
});

function stickingSearch(folder: string) {
  const options = { log: join(folder, "log"), pidFile: join(folder, "pid"), stuck: 3 };
  const read = (path: string) =>
    existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1).map(Number) : [];
  return {
    options: {
      space,
      objective: { module, export: "sticking", options },
      nTrials: 12,
      nWorkers: 2,
      studyDir: join(folder, "study"),
    },
    scored: () => read(options.log).sort((a, b) => a - b),
    stuckPid: () => read(options.pidFile)[0],
  };
}
const TWELVE = Array.from({ length: 12 }, (_, number) => number);

test("killing a worker loses no trial and counts none twice", async () => {
  const { options, scored, stuckPid } = stickingSearch(temporaryFolder());
  const searching = tune(options);
  process.kill(await vi.waitUntil(stuckPid, { timeout: 20_000, interval: 5 }), "SIGKILL");
  const { trials } = await searching;
  expect(trials.map(({ number, state }) => state === "complete" && number)).toEqual(TWELVE);
  expect(scored()).toEqual(TWELVE);
});

test("a search that is killed leaves no worker, keeps its trials and resumes", async () => {
  const folder = temporaryFolder();
  const { options, scored, stuckPid } = stickingSearch(folder);
  const library = new URL("../../dist/entries/index.js", import.meta.url);
  writeFileSync(
    join(folder, "search.mjs"),
    `import { tune } from "${library}";
     let ended = 0;
     const onTrialEnd = () => void (++ended === 11 && process.kill(process.pid, "SIGKILL"));
     await tune({ ...${JSON.stringify(options)}, onTrialEnd });`,
  );
  const { stderr } = await start(folder, process.execPath, ["search.mjs"]).ended;
  expect(stderr).toBe("");
  const isZombie = (pid: number) =>
    /\) Z/.test(existsSync(`/proc/${pid}/stat`) ? readFileSync(`/proc/${pid}/stat`, "utf8") : "");
  await vi.waitUntil(() => !isRunning(stuckPid()) || isZombie(stuckPid()), { timeout: 20_000 });
  const before = (await loadStudy(options.studyDir)).trials;
  expect(before.filter(({ state }) => state !== "complete")).toMatchObject([{ number: 3 }]);

  const { trials } = await tune(options);
  expect(trials).toEqual(
    before.with(3, expect.objectContaining({ state: "complete", params: before[3].params })),
  );
  expect(scored()).toEqual(TWELVE);
});

test("a script that is its own objective is told so, and its worker has no arguments", async () => {
  const library = new URL("../../dist/entries/index.js", import.meta.url);
  const script = join(temporaryFolder(), "search.mjs");
  writeFileSync(
    script,
    `import { search, tune } from "${library}";
    export default () => 1;
    console.log(process.argv.slice(2));
    await tune({ space: { x: search.float(0, 1) }, objective: { module: import.meta.url }, nTrials: 1 });`,
  );
  const { stdout, stderr } = await start(".", process.execPath, [script, "given"]).ended;
  expect(stdout).toBe("[ 'given' ]\n[]\n");
  expect(stderr).toContain("Move the objective to a file of its own");
});
