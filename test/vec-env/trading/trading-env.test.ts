import { deepStrictEqual } from "node:assert";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import {
  Random,
  TradingEnv,
  checkEnv,
  makeVecEnv,
  parsePrices,
  splitPrices,
} from "steady-rl/vec-env";
import { describe, expect, test } from "vitest";
import { DAY, dailyPrices, pricesCsv, randomPrices } from "../../support/prices.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const near = (value: number) => expect.closeTo(value, 9);

/** An env that trades from the first row on, at the closes that it sees. */
function simple(columns: Record<string, number[]>, options: object = {}) {
  const settings = { features: ["close"], window: 1, cash: 1000, fee: 0, slippage: 0 };
  const env = new TradingEnv({
    prices: dailyPrices(columns),
    episodeLength: null,
    fill: "close",
    ...settings,
    ...options,
  });
  env.reset();
  return env;
}

describe("accounting", () => {
  test("a long, a hold, a short and a close, with fees and slippage", () => {
    const env = simple({ close: [100, 110, 120, 90, 95] }, { fee: 0.01, slippage: 0.02 });
    // Buys 10 units at 102 for 1020, and pays 10.2: the cash is −30.2, and −30.2 + 1100 = 1069.8.
    expect(env.step(2).reward).toEqual(near(100 * Math.log(1.0698)));
    // Holding costs nothing: −30.2 + 1200.
    env.step(2);
    expect(env.account).toMatchObject({ units: 10, equity: near(1169.8), trades: 1 });
    // Short by 1169.8 / 120 units, so it sells units worth 1200 + 1169.8 = 2369.8. Slippage takes
    // 47.396, and the fee is 1% of 2322.404. The cash is −30.2 + 2322.404 − 23.22404 = 2268.97996,
    // and at 90 the units are worth −1169.8 · 0.75 = −877.35.
    const { observation } = env.step(0);
    expect(env.equity).toEqual(near(1391.62996));
    expect([...observation.slice(1)]).toEqual([
      -1,
      expect.closeTo(10 * (1391.62996 / 1169.8 - 1), 5),
    ]);
    // Buys back for 877.35 + 17.547 = 894.897, and pays 8.94897.
    const last = env.step(1);
    expect(env.account).toMatchObject({
      units: 0,
      equity: near(1365.13399),
      fees: near(10.2 + 23.22404 + 8.94897),
      slippage: near(20 + 47.396 + 17.547),
    });
    expect(last).toMatchObject({ terminated: false, truncated: true });
    const maxDrawdown = near(1 - 1365.13399 / 1391.62996);
    expect(last.info).toEqual({ profit: near(0.36513399), maxDrawdown, trades: 3 });
    expect(() => env.step(1)).toThrow(/Call reset\(\) first/);
  });

  test("positions from −3 to 3 take thirds of the equity, unless given another size", () => {
    const positions = [-3, -2, -1, 0, 1, 2, 3];
    const equityAfter = (action: number, options = {}) => {
      const env = simple({ close: [100, 130] }, { positions, ...options });
      env.step(action);
      return env.equity;
    };
    expect([0, 2, 3, 5].map((action) => equityAfter(action))).toEqual(
      [700, 900, 1000, 1200].map(near),
    );
    expect(equityAfter(6, { positionSize: 1 })).toEqual(near(1900));
  });

  test("orders are filled at the next open, adjusted as its close is", () => {
    const columns = { open: [1, 250, 105], close: [200, 220, 121], adjclose: [100, 110, 121] };
    const env = simple(columns, { fill: undefined });
    // The open of 250 is 125 after the split, which buys 8 units. They close at 110.
    env.step(2);
    expect(env.equity).toEqual(near(880));
    // They are sold at the open of 105, so the rise to 121 is missed.
    env.step(1);
    expect(env.equity).toEqual(near(840));
  });

  test("ruin ends the episode with a finite reward", () => {
    const env = simple({ close: [100, 250, 100] });
    expect(env.step(0)).toMatchObject({ reward: near(100 * Math.log(0.01)), terminated: true });
    expect(env.equity).toBe(-500);
  });

  test("a cent counts in a fortune, as it would not in float32", () => {
    const env = simple({ close: [1e9, 1e9 + 0.01] }, { cash: 1e9 });
    expect(env.step(2).reward).toBeGreaterThan(0);
    expect(env.equity - 1e9).toBeCloseTo(0.01, 6);
  });
});

describe("observations", () => {
  test("are a window of features, oldest first, and then the account", () => {
    const features = [
      "return",
      "return:2",
      "trend:2",
      "volatility:2",
      "range",
      "change:volume",
      "RSI",
    ];
    const statistics = { mean: [0, 0, 0, 0, 0, 0, 50], std: [1, 1, 1, 1, 1, 1, 2] };
    const prices = dailyPrices({
      close: [100, 200, 100, 300, 1],
      high: [1, 1, 3, 5, 1],
      low: [1, 1, 1, 5, 1],
      volume: [9, 0, 4, 12, 1],
      rsi: [NaN, NaN, 54, 99, 1],
    });
    const env = new TradingEnv({ prices, features, statistics, window: 2 });
    const expected = [
      ...[Math.log(0.5), 0, 100 / 150 - 1, Math.sqrt((1 + 0.25) / 2), 2 / 2, 4 / 2, 2],
      ...[Math.log(3), Math.log(1.5), 300 / 200 - 1, Math.sqrt((0.25 + 4) / 2), 0, 8 / 8, 10],
      ...[0, 0],
    ];
    expect([...env.reset().observation]).toEqual(expected.map((value) => expect.closeTo(value, 6)));
  });

  test("use the statistics of the training rows on every part", () => {
    const parts = splitPrices(dailyPrices({ close: [1, 3, 1, 3, 7, 8, 9, 10] }), {
      validation: 0.25,
      test: "2020-01-07",
    });
    expect(Object.values(parts).map(({ firstRow, times }) => [firstRow, times.length])).toEqual([
      [0, 4],
      [4, 6],
      [6, 8],
    ]);
    const envs = Object.values(parts).map(
      (prices) => new TradingEnv({ prices, features: ["close"], window: 1 }),
    );
    for (const { settings } of envs)
      expect(settings.statistics).toEqual({ mean: [near(2)], std: [near(1)] });
    expect(envs.map((env) => env.reset().observation[0])).toEqual([-1, 5, 7]);
  });

  test("never change with future prices, and nor do rewards", () => {
    const ROWS = 80;
    const FEATURES = [
      "return",
      "return:3",
      "trend:5",
      "volatility:4",
      "range",
      "change:volume",
      "open",
    ];
    const cases = fc.record({
      seed: fc.nat(),
      features: fc.subarray(FEATURES, { minLength: 1 }),
      window: fc.integer({ min: 1, max: 6 }),
      fill: fc.constantFrom("close" as const, "nextOpen" as const, "nextClose" as const),
      part: fc.constantFrom("train" as const, "validation" as const, "test" as const),
      now: fc.integer({ min: 12, max: ROWS - 2 }),
    });
    const property = fc.property(cases, ({ seed, now, part, ...options }) => {
      const [prices, other] = [randomPrices(ROWS, seed), randomPrices(ROWS, seed + 1)];
      for (const name in other.columns)
        other.columns[name].set(prices.columns[name].subarray(0, now + 1));
      const [real, changed] = [prices, other].map(
        (all) => splitPrices(all, { validation: 0.3, test: 0.3 })[part],
      );
      const env = new TradingEnv({ prices: real, episodeLength: null, ...options });
      fc.pre(env.time <= prices.times[now] && now < real.times.length - 1);
      // Within the training part the statistics are of all its rows, so there they are held still.
      const statistics = part === "train" ? env.settings.statistics : undefined;
      const twin = new TradingEnv({ prices: changed, episodeLength: null, statistics, ...options });

      const random = new Random(seed);
      expect(twin.reset()).toEqual(env.reset());
      while (env.time < prices.times[now]) {
        const action = random.integer(3);
        deepStrictEqual(twin.step(action), env.step(action));
      }
      expect(twin.step(2)).not.toEqual(env.step(2));
    });
    fc.assert(property, { seed: 0, numRuns: 100 });
  });
});

describe("episodes", () => {
  const parts = splitPrices(randomPrices(60), { validation: 0.25, test: 0.25 });
  const play = (env: TradingEnv) => {
    env.reset();
    const start = env.time;
    while (!env.step(1).truncated);
    return [start, env.time].map((time) => (time - parts.train.times[0]) / DAY);
  };

  test("have every length in their range, and start anywhere in their own part", () => {
    const env = new TradingEnv({
      prices: parts.train,
      features: ["return"],
      window: 3,
      episodeLength: [2, 4],
    });
    env.reset({ seed: 0 });
    const spans = Array.from({ length: 500 }, () => play(env));
    expect(new Set(spans.map(([start, end]) => end - start))).toEqual(new Set([2, 3, 4]));
    expect([Math.min(...spans.flat()), Math.max(...spans.flat())]).toEqual([3, 29]);
  });

  test("run through the whole of a part that was held out", () => {
    expect(play(new TradingEnv({ prices: parts.validation }))).toEqual([30, 44]);
  });

  test("replay from a seed or a saved state, as checkEnv tries", async () => {
    const env = new TradingEnv({ prices: randomPrices(200), episodeLength: [5, 30] });
    expect(await checkEnv(env)).toEqual({ warnings: [] });
    const other = new TradingEnv({ prices: randomPrices(200, 1) });
    expect(() => other.setState(env.getState())).toThrow(/not those that this state was saved on/);
    expect(() => env.setState({ ...(env.getState() as object), rows: [0, 0, 0] })).toThrow(
      /is not a state/,
    );
  });
});

test("threads and processes play as this thread does, from prices or from their file", async () => {
  const text = pricesCsv(randomPrices(300));
  const path = join(temporaryFolder(), "prices.csv");
  writeFileSync(path, text);
  const { train } = splitPrices(parsePrices(text));
  expect(structuredClone(train).columns.close.buffer).toBeInstanceOf(SharedArrayBuffer);

  const play = async (vecEnv: "dummy" | "thread" | "subproc", prices: unknown) => {
    const workers = vecEnv === "dummy" ? {} : { nWorkers: 1 };
    const env = await makeVecEnv("Trading-v0", {
      nEnvs: 2,
      seed: 0,
      vecEnv,
      ...workers,
      envOptions: { prices },
    });
    await env.reset();
    const { observations, rewards } = await env.step([0, 2]);
    await env.close();
    return [observations.data, rewards, env.provenance];
  };
  const expected = await play("dummy", path);
  expect(expected[2]).toHaveLength(1);
  expect(await play("thread", train)).toEqual(expected);
  expect(await play("subproc", train)).toEqual(expected);
});

test("a column that is replaced reaches the next env, and is checked", () => {
  const prices = dailyPrices({ close: [1, 2, 3], signal: [1, 1, 1] });
  const options = { prices, features: ["signal"], window: 1, episodeLength: null };
  const statistics = { mean: [0], std: [1] };
  const firstSignal = () => new TradingEnv({ ...options, statistics }).reset().observation[0];
  expect(firstSignal()).toBe(1);
  prices.columns.signal = Float64Array.of(7, 8, 9);
  expect(firstSignal()).toBe(7);
  prices.columns.signal = Float64Array.of(7, 8);
  expect(firstSignal).toThrow(/of one length/);
});

describe("by default, no order is filled at the close that the agent saw", () => {
  const close = [100, 125, 150];
  const file = "Date;Öppning;Close\n2024-01-02;99;100\n2024-01-03;110;125\n2024-01-04;130;150";

  test.each([
    ["only closes", { prices: dailyPrices({ close }) }],
    ["opens under an unknown name", { prices: parsePrices(file) }],
    ["opens under another name, built by hand", { prices: dailyPrices({ close, Open: close }) }],
    ["a raw open", { prices: parsePrices(file.replace("Öppning;Close", "Open;Adj Close")) }],
    [
      "another column than the close",
      { prices: dailyPrices({ close: [1, 1, 1], open: [1, 1, 1], mid: close }), price: "mid" },
    ],
  ])("with %s", (_, options) => {
    const env = simple({ close }, { fill: undefined, ...options });
    // The rise to 125 is missed. There 1000 buys 8 units, which are then worth 1200.
    expect([env.step(2).reward, env.account.units]).toEqual([0, 8]);
    env.step(2);
    expect([env.equity, env.settings.fill]).toEqual([1200, "nextClose"]);
  });
});

test("a feature finds its column among names that differ only in a sign, or is refused", () => {
  const text = "Date,Close,+DI,-DI,Change %\n2024-01-02,1,2,3,4\n2024-01-03,1,2,3,4";
  const seen = (feature: string) => {
    const statistics = { mean: [0], std: [1] };
    const options = { prices: parsePrices(text), features: [feature], window: 1, statistics };
    return new TradingEnv(options).reset().observation[0];
  };
  expect(["+DI", "-DI", "Change %", "change"].map(seen)).toEqual([2, 3, 4, 4]);
  expect(() => seen("DI")).toThrow(/have only close, \+di, -di, change/);
});

test.each([
  [{ prices: undefined }, /needs prices/],
  [{ prices: [1, 2, 3] }, /needs what await readPrices/],
  [{ fees: 0.01 }, /Did you mean "fee"/],
  [{ fee: 1 }, /such as 0.001 for 0.1%/],
  [{ positions: [1, 1] }, /different numbers/],
  [{ features: ["rsi"] }, /needs the column "rsi", but the prices have only close, open/],
  [{ features: ["trnd:5"] }, /Did you mean "trend:5"/],
  [{ window: 100 }, /the 50 rows from 2020-01-01 to 2020-02-19, but .* look back 119 rows/],
  [
    { prices: dailyPrices({ close: [1, 2, 3] }), features: ["close"], window: 1, fill: "nextOpen" },
    /no column "open"/,
  ],
  [{ price: "high", fill: "nextOpen" }, /no column "open" for their "high"/],
  [{ part: "test" }, /splitPrices/],
  [
    { prices: dailyPrices({ close: [1, 2, 3], rsi: [1, NaN, 3] }), features: ["rsi"] },
    /"rsi" has a gap at 2020-01-02/,
  ],
  [
    { prices: { times: Float64Array.of(2, 1), columns: { close: Float64Array.of(1, 1) } } },
    /times\[1\]/,
  ],
])("refuses bad options: %#", (options, message) => {
  expect(() => new TradingEnv({ prices: randomPrices(50), ...(options as object) })).toThrow(
    message,
  );
});
