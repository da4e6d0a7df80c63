import { median } from "d3-array";
import { expect, test } from "vitest";
import { Random } from "../../core/random.js";
import { search, tune } from "../../tuning/index.js";
import { ParzenDensity } from "../../tuning/sampling/parzen.js";
import { leastValues, TEST_FUNCTIONS } from "../support/test-functions.js";

test.each(Object.entries(TEST_FUNCTIONS))(
  "TPE beats random search over 20 seeds: %s",
  async (_, task) => {
    const tpe = await leastValues(tune, task, "tpe", 60);
    const random = await leastValues(tune, task, "random", 60);
    // Equal samplers would win 15 or more of 20 in 2% of cases.
    expect(tpe.filter((value, seed) => value < random[seed]).length).toBeGreaterThanOrEqual(15);
    expect(median(tpe)).toBeLessThan(median(random)!);
  },
);

test("a Parzen density sums to 1, and is that of its own samples", () => {
  const axes = [0, 3].map((nChoices) => ({ nChoices, leastWidth: 0 }));
  const density = new ParzenDensity(axes, [Float64Array.of(0.02, 1), Float64Array.of(0.7, 2)]);
  const [masses, shares] = [new Float64Array(12), new Float64Array(12)];
  const cellOf = ([x, choice]: Float64Array) => 4 * choice + Math.floor(4 * x);
  for (let i = 0; i < 600; i++) {
    const point = Float64Array.of(((i % 200) + 0.5) / 200, Math.floor(i / 200));
    masses[cellOf(point)] += Math.exp(density.logDensity(point)) / 200;
  }
  const random = new Random(0);
  for (let i = 0; i < 40_000; i++) shares[cellOf(density.sample(random))] += 1 / 40_000;
  expect(masses.reduce((a, b) => a + b)).toBeCloseTo(1, 3);
  expect([...shares]).toEqual([...masses].map((mass) => expect.closeTo(mass, 2)));
});

test("TPE steers away from where trials fail", async () => {
  const { trials } = await tune({
    space: { x: search.float(0, 1) },
    objective: ({ params: { x } }) => (x > 0.3 ? NaN : -Math.abs(x - 0.1)),
    nTrials: 60,
    seed: 0,
  });
  // Random search would fail 28 of these 40.
  expect(trials.slice(20).filter(({ state }) => state === "failed").length).toBeLessThan(10);
});
