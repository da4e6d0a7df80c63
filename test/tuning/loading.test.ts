import { once } from "node:events";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { JobPool, type JobOptions } from "../../host/workers/job-pool.js";
import { search, tune } from "../../tuning/index.js";
import { exportedSpace } from "../../tuning/running/loading.js";

const module = new URL("../support/objectives.js", import.meta.url).href;
const options = { space: { x: search.float(0, 1) }, objective: { module }, nTrials: 1 };

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] }));
afterEach(() => void (vi.useRealTimers(), vi.restoreAllMocks()));

/** Gives the options of the next job, which says nothing until it is killed. */
function silentJob() {
  return new Promise<JobOptions<unknown>>((resolve) => {
    vi.spyOn(JobPool.prototype, "run").mockImplementation(async (_, given) => {
      resolve(given);
      await once(given.signal, "abort");
      throw new Error("killed");
    });
  });
}

test.each([
  [3600, () => tune(options)],
  [60, () => tune({ ...options, trialTimeout: 1 })],
  [5000, () => tune({ ...options, trialTimeout: 5000 })],
  [60, () => exportedSpace(module, 1)],
])("a module that is still loading after %i s is killed: case %#", async (seconds, load) => {
  const job = silentJob();
  const failure = load().catch((error) => error.message);
  const { signal } = await job;
  vi.advanceTimersByTime(1000 * seconds - 1);
  expect(signal.aborted).toBe(false);
  vi.advanceTimersByTime(1);
  expect(await failure).toMatch(`objectives.js: it was still loading after ${seconds} s`);
  expect(signal.aborted).toBe(true);
});

test.each([
  ["once the module has loaded", undefined, true],
  ["with a trialTimeout of Infinity", Infinity, false],
])("loading has no limit %s", async (_, trialTimeout, loads) => {
  const [job, stopper] = [silentJob(), new AbortController()];
  const searching = tune({ ...options, trialTimeout, signal: stopper.signal });
  const { answer } = await job;
  if (loads) answer({ type: "started" });
  vi.advanceTimersByTime(2 ** 32);
  stopper.abort();
  expect((await searching).trials).toMatchObject([{ state: "unfinished" }]);
});
