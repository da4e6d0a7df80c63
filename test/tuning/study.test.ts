import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test, vi } from "vitest";
import { Coordinator } from "../../tuning/coordinator.js";
import { loadStudy, search, tune } from "../../tuning/index.js";
import type { StudyResult, Trial } from "../../tuning/index.js";
import type { TrialEvents, TrialTask } from "../../tuning/running/trial-runner.js";
import { Study } from "../../tuning/study/study.js";
import { planSearch } from "../../tuning/tune-options.js";
import { catchWarnings, failWith } from "../support/busy-files.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const space = { x: search.float(0, 1), kind: search.choice(["=a", { b: [1] }]) };

async function objective({ params, report }: Trial<typeof space>) {
  await report(1, params.x);
  return params.x;
}

function stored() {
  const studyDir = temporaryFolder();
  return {
    options: { space, objective, studyDir, nTrials: 4 },
    path: join(studyDir, "study.jsonl"),
  };
}

const timeless = ({ trials }: StudyResult) => trials.map((trial) => ({ ...trial, seconds: 0 }));

test("a study that is cut off anywhere resumes as the unbroken search", async () => {
  const { options, path } = stored();
  const sampler = { type: "tpe", nStartupTrials: 2 } as const;
  const pruner = { type: "median", nStartupTrials: 1 } as const;
  const run = () => tune({ ...options, sampler, pruner, nTrials: 6 });
  const unbroken = await run();
  expect(await loadStudy(options.studyDir)).toEqual(unbroken);
  const text = readFileSync(path, "utf8");
  for (let length = text.indexOf("\n"); length < text.length; length += 97) {
    writeFileSync(path, text.slice(0, length));
    expect(timeless(await run())).toEqual(timeless(unbroken));
    expect(timeless(await loadStudy(options.studyDir))).toEqual(timeless(unbroken));
  }
});

test("a stopped trial's score does not count, and stopping costs it no attempt", async () => {
  const { options } = stored();
  for (let i = 0; i < 4; i++) {
    const stopper = new AbortController();
    const stop = () => (
      stopper.abort(),
      new Promise<number>((resolve) => setTimeout(resolve, 1, 99))
    );
    const { trials, best } = await tune({ ...options, signal: stopper.signal, objective: stop });
    expect([best, trials.map(({ state }) => state)]).toEqual([undefined, ["unfinished"]]);
  }
  expect((await tune(options)).trials[0].state).toBe("complete");
});

test("retryFailed runs the failed trials again, with their parameters", async () => {
  const { options } = stored();
  const before = await tune({ ...options, objective: ({ number }) => (number === 1 ? NaN : 5) });
  expect(await tune(options)).toEqual(before);
  const { trials } = await tune({ ...options, retryFailed: true });
  expect(trials.map(({ value }) => value)).toEqual([5, before.trials[1].params.x, 5, 5]);
});

test("another space, direction or seed is refused, and the study is left as it was", async () => {
  const { options, path } = stored();
  await tune({ ...options, seed: 1 });
  const text = readFileSync(path, "utf8");
  const refuses = (change: object, message: string) =>
    expect(tune({ ...options, ...change })).rejects.toThrow(message);
  await refuses(
    { space: { ...space, x: search.float(0, 2) } },
    "x was float(0, 1) and is now float(0, 2)",
  );
  await refuses({ space: { ...space, n: search.int(1, 3) } }, "n was absent and is now int(1, 3)");
  await refuses({ direction: "minimize" }, "its direction was maximize");
  await refuses({ seed: 2 }, "its seed was 1");
  await tune({ ...options, space: { kind: space.kind, x: space.x } });
  expect(readFileSync(path, "utf8")).toBe(text);
});

test("a second writer is refused, and one that the lock cannot see is noticed", async () => {
  const { options, path } = stored();
  const onTrialEnd = () => expect(tune(options)).rejects.toThrow(/Another search is writing/);
  expect((await tune({ ...options, onTrialEnd })).trials).toHaveLength(4);
  const intrude = () => appendFileSync(path, "\n");
  await expect(tune({ ...options, nTrials: 9, onTrialEnd: intrude })).rejects.toThrow(
    /Another search/,
  );
  expect((await loadStudy(options.studyDir)).trials).toHaveLength(5);
});

test("a study saved by an editor reads the same, and a damaged one names its line", async () => {
  const { options, path } = stored();
  const study = await tune(options);
  const lines = readFileSync(path, "utf8").split("\n");
  writeFileSync(path, `\ufeff${lines.join("\r\n\r\n")}`);
  expect(await tune(options)).toEqual(study);
  for (const line of [
    "{oops",
    '{"trial":9,"event":"start"}',
    '{"trial":0,"event":"finish","state":"complete"}',
  ]) {
    writeFileSync(path, lines.with(2, line).join("\n"));
    await expect(tune(options)).rejects.toThrow(/on line 3/);
  }
});

test("the table of trials keeps text as text", async () => {
  const { options } = stored();
  await tune({ ...options, nTrials: 1, startWith: [{ x: 0.5, kind: "=a" }] });
  expect(readFileSync(join(options.studyDir, "trials.csv"), "utf8")).toMatch(
    /^trial,state,value,seconds,seed,params\/x,params\/kind,error\n0,complete,0.5,[\d.]+,\d+,0.5,'=a,\n$/,
  );
});

test("a study of the first format loads", async () => {
  const folder = fileURLToPath(new URL("../fixtures/studies/format-1", import.meta.url));
  const { trials, best } = await loadStudy(folder);
  expect(trials.map(({ state }) => state)).toEqual(["complete", "pruned", "failed", "unfinished"]);
  expect(best).toMatchObject({ number: 0, value: 2, reports: [{ step: 10, value: 1 }] });
});

test("results that come twice, late or never count once", async () => {
  const plan = planSearch({ space, objective: () => 0, nTrials: 4, trialTimeout: 0.05 });
  const study = new Study({ format: 1, id: "", space, direction: "maximize", seed: 0 });
  const cancelled: number[] = [];
  const heard: number[] = [];
  let events: TrialEvents;
  const behave = ({ number, attempt }: TrialTask) => {
    const finish = (value: number) => events.finished(number, { state: "complete", value });
    events.started(number);
    for (const value of [attempt, 99]) void events.report(number, 1, value);
    if (number === 0) [1, 2].forEach(finish);
    if (number === 1 && attempt === 1)
      for (const reason of ["gone", "gone"]) events.lost(1, reason);
    if (number === 1 && attempt === 2) finish(3);
    if (number === 2) {
      events.lost(2, "it seemed gone");
      finish(4);
      events.finished(77, { state: "pruned" });
    }
  };
  const runner = {
    capacity: 2,
    open: (given: TrialEvents) => void (events = given),
    start: (task: TrialTask) => void setImmediate(behave, task),
    cancel(number: number) {
      cancelled.push(number);
      events.finished(number, { state: "complete", value: 5 });
    },
    close: async () => {},
  };
  await new Coordinator(study, runner, {
    ...plan,
    onTrialEnd: ({ number }) => heard.push(number),
  }).run();
  expect(study.trials.map(({ value, state }) => value ?? state)).toEqual([1, 3, 4, "failed"]);
  expect(study.trials[1].reports).toEqual([{ step: 1, value: 2 }]);
  expect([heard.sort(), cancelled]).toEqual([[0, 1, 2, 3], [3]]);
});

test("a table that cannot be written costs the search nothing", async () => {
  const studyDir = temporaryFolder();
  mkdirSync(join(studyDir, "trials.csv"));
  const warn = vi.spyOn(process, "emitWarning").mockReturnValue();
  const options = { space: { x: search.float(0, 1) }, objective: () => 1, nTrials: 1 };
  expect((await tune({ ...options, studyDir })).best!.value).toBe(1);
  expect(warn.mock.calls.join()).toMatch(/Cannot write .*trials\.csv/);
  await expect(tune({ ...options, retryFailed: true })).rejects.toThrow(/needs studyDir/);
});

test("a study file that is busy costs neither the search nor a trial", async () => {
  catchWarnings();
  const { options } = stored();
  const { free, failures } = failWith("EBUSY", "appendFileSync", /study\.jsonl$/);
  const result = await tune({
    ...options,
    objective: (trial) => (trial.number === 3 && free(), objective(trial)),
  });
  expect(failures()).toBeGreaterThan(0);
  expect(result.trials.map(({ state }) => state)).toEqual(new Array(4).fill("complete"));
  expect(await loadStudy(options.studyDir)).toEqual(result);
});
