import { describe, expect, expectTypeOf, test, vi } from "vitest";
import { Random } from "../../core/random.js";
import { search, tune, type Trial } from "../../tuning/index.js";

const space = { x: search.float(0, 1) };
const objective = ({ params }: Trial<typeof space>) => params.x;

test("values come from their dimensions, with their types", async () => {
  const { trials, best } = await tune({
    space: {
      rate: search.float(1e-4, 1, { log: true }),
      epochs: search.int(1, 3),
      batch: search.int(16, 64, { step: 16 }),
      policy: search.choice(["mlp", "lstm"]),
      layers: search.choice([[8], [8, 8]]),
    },
    sampler: "random",
    nTrials: 600,
    seed: 0,
    objective({ params }) {
      expectTypeOf(params.policy).toEqualTypeOf<"mlp" | "lstm">();
      expectTypeOf(params.rate).toEqualTypeOf<number>();
      // @ts-expect-error The space has no such parameter.
      void params.gamma;
      return params.rate;
    },
  });
  expectTypeOf(best!.params.policy).toEqualTypeOf<"mlp" | "lstm">();
  const shares = (keyOf: (params: (typeof trials)[0]["params"]) => unknown) => {
    const counts: Record<string, number> = {};
    for (const { params } of trials)
      counts[`${keyOf(params)}`] = (counts[`${keyOf(params)}`] ?? 0) + 1 / 600;
    return counts;
  };
  const even = (...keys: unknown[]) =>
    Object.fromEntries(keys.map((key) => [key, expect.closeTo(1 / keys.length, 1)]));
  expect(shares(({ rate }) => Math.floor(Math.log10(rate)))).toEqual(even(-4, -3, -2, -1));
  expect(shares(({ epochs }) => epochs)).toEqual(even(1, 2, 3));
  expect(shares(({ batch }) => batch)).toEqual(even(16, 32, 48, 64));
  expect(shares(({ layers }) => layers)).toEqual(even("8", "8,8"));
  expect(best!.value).toBe(Math.max(...trials.map(({ params }) => params.rate)));
});

test("a seed repeats a search, and minimize takes the lowest", async () => {
  const run = async (seed: number) => {
    const { trials, best } = await tune({
      space,
      objective,
      nTrials: 20,
      direction: "minimize",
      seed,
    });
    expect(best!.value).toBe(Math.min(...trials.map(({ value }) => value!)));
    return trials.map(({ params, seed }) => [params.x, seed]);
  };
  expect(await run(0)).toEqual(await run(0));
  expect(await run(0)).not.toEqual(await run(1));
});

test("startWith fixes the first trials, and onTrialEnd can end the search", async () => {
  const { trials } = await tune({
    space,
    objective,
    nTrials: 9,
    startWith: [{ x: 0.25 }, { x: 1 }],
    onTrialEnd: async (_, { best }) => best!.value < 1,
  });
  expect(trials.map(({ value }) => value)).toEqual([0.25, 1]);
});

test("trials that throw, hang or give no number are recorded, and the search goes on", async () => {
  const closed: string[] = [];
  const ways: ((trial: Trial) => unknown)[] = [
    () => Promise.reject(new RangeError("boom")),
    () => NaN,
    () => undefined,
    ({ report }) => report(1, Infinity).catch(() => 5),
    ({ report }) => report(2, 0).then(() => report(2, 0)),
    ({ signal }) => new Promise(() => (signal.onabort = () => closed.push("signal"))),
    () => 7,
  ];
  const { trials, best } = await tune({
    space,
    nTrials: ways.length,
    trialTimeout: 0.1,
    objective(trial) {
      trial.use({ close: () => closed.push(`${trial.number}`) });
      return ways[trial.number](trial) as number;
    },
  });
  expect(trials.map(({ error }) => error)).toEqual([
    expect.stringMatching(/^RangeError: boom\n\s+at /),
    "The objective returned NaN, not a finite number.",
    "The objective returned undefined, not a finite number.",
    "It reported Infinity at step 1, not a finite number.",
    expect.stringContaining("rise with each report"),
    expect.stringContaining("time limit of 0.1 s"),
    undefined,
  ]);
  expect(best).toMatchObject({ number: 6, value: 7 });
  expect(closed).toEqual(["0", "1", "2", "3", "4", "signal", "6"]);
});

test("with no limit given, only a long silence counts as a hang", async ({ onTestFinished }) => {
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void (vi.useRealTimers(), clock.mockRestore()));
  // The seconds before each of a trial's reports, from step 0, and then before its end.
  const waits = [
    [0, 86_401],
    [0],
    [3601],
    [0, 100, 5001],
    [0, 4000, 4000],
    [400_001],
    [0, 399_999, 399_999],
  ];
  const { trials } = await tune({
    space,
    nTrials: waits.length,
    async objective({ number, report }) {
      for (const [step, seconds] of waits[number].entries()) {
        now += 1000 * seconds;
        await vi.advanceTimersByTimeAsync(1000);
        if (step < waits[number].length - 1) await report(step, 0);
      }
      return 1;
    },
  });
  expect(trials.map(({ error }) => error)).toEqual([
    expect.stringContaining("reported nothing for 86400 s"),
    undefined,
    expect.stringContaining("reported nothing for 3600 s"),
    expect.stringContaining("reported nothing for 5000 s"),
    undefined,
    expect.stringContaining("reported nothing for 400000 s"),
    undefined,
  ]);
});

test("if every trial fails, the search says why", async () => {
  const searching = tune({ space, nTrials: 3, objective: () => Promise.reject(new Error("boom")) });
  await expect(searching).rejects.toThrow(/All 3 trials failed.*boom/);
});

test("a pruned trial stays pruned, even if it catches the error or does not await", async () => {
  const { trials, best } = await tune({
    space,
    nTrials: 3,
    pruner: { type: "median", nStartupTrials: 1 },
    async objective({ number, report }) {
      if (number === 2) void report(1, -2);
      else await report(1, -number).catch(() => {});
      return number;
    },
  });
  expect(trials.map(({ state, value }) => [state, value])).toEqual([
    ["complete", 0],
    ["pruned", -1],
    ["pruned", -2],
  ]);
  expect(best!.number).toBe(0);
});

test.each(["median", "halving"] as const)(
  "%s pruning saves work and keeps the best",
  async (pruner) => {
    let steps = 0;
    const { trials, best } = await tune({
      space,
      nTrials: 60,
      sampler: "random",
      seed: 0,
      pruner,
      async objective({ params, report, seed }) {
        const noise = new Random(seed);
        for (let step = 1; step < 27; step++, steps++)
          await report(step, params.x * step + noise.uniform(0, 1e-4));
        return params.x;
      },
    });
    expect(steps).toBeLessThan((60 * 26) / 2);
    expect(best!.value).toBe(Math.max(...trials.map(({ params }) => params.x)));
  },
);

describe("mistakes are refused before any trial", () => {
  test.each([
    [() => search.float(1, 0), /low end, and then a higher/],
    [() => search.float(0, 1, { log: true }), /above 0 for a log scale/],
    [() => search.float(0, NaN), /two finite numbers/],
    [() => search.int(0.5, 3), /two whole numbers/],
    [() => search.int(0, 10, { step: 4 }), /steps of 4/],
    [() => search.choice([]), /at least one/],
    [() => search.choice([[1], [1]]), /only once/],
    [() => search.choice([Math.tanh]), /search its name/],
  ])("%s", (make, message) => expect(make).toThrow(message));

  test.each([
    [{ space: { x: [1, 2] } }, /x is \[1, 2\] but must come from search/],
    [{ space: {} }, /must name parameters/],
    [{ nTrials: undefined }, /given no nTrials/],
    [{ n_trials: 3 }, /Use "nTrials"/],
    [{ nWorkers: 2 }, /objective: \{ module/],
    [{ sampler: "grid" }, /one of tpe, random/],
    [{ pruner: { type: "halving", reductionFactor: 1 } }, /a number of at least 2/],
    [{ startWith: [{ x: 2 }] }, /outside its float\(0, 1\)/],
    [{ objective: { module: "./nowhere.js" } }, /There is no module/],
  ])("%j", async (change, message) => {
    await expect(tune({ space, objective, nTrials: 1, ...change } as never)).rejects.toThrow(
      message,
    );
  });
});
