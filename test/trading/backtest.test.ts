import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  ExpertDataset,
  ObservationWrapper,
  PPO2,
  TradingEnv,
  VecNormalize,
  backtest,
  evaluatePolicy,
  formatBacktest,
  loadModel,
  makeVecEnv,
  readPrices,
  recordExpert,
  splitPrices,
  tradingSettings,
  writeBacktest,
  type Model,
  type TradingSettings,
} from "steady-rl";
import { describe, expect, test } from "vitest";
import { DAY, SP500, dailyPrices, pricesCsv, randomPrices } from "../support/prices.js";
import { runCommand } from "../support/run-command.js";
import { reportIn } from "../support/report.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const near = (value: number) => expect.closeTo(value, 9);
const SMALL = {
  nSteps: 32,
  batchSize: 32,
  nEpochs: 1,
  seed: 0,
  threads: 1,
  policyKwargs: { netArch: [8] },
};

/** Stands in for a model that was trained in 2019, and takes these actions in turn. */
function scripted(actions: number[], fill: TradingSettings["fill"] = "close") {
  const options = { features: ["close"], window: 1, cash: 1000, fee: 0, slippage: 0, fill };
  const prices = dailyPrices({ close: [1, 2, 3], open: [1, 2, 3] }, -100);
  const env = new TradingEnv({ prices, ...options });
  const agent = () => {
    const left = [...actions];
    return { act: () => left.shift() };
  };
  return { provenance: [env.provenance], agent } as never;
}

describe("with a scripted agent", () => {
  const prices = dailyPrices({ close: [100, 110, 88, 99, 90] });

  test("the figures are those worked by hand", async () => {
    const result = await backtest(scripted([2, 2, 1, 0]), prices);
    // Long, long, out and short give returns of 1/10, −1/5, 0 and 1/11.
    expect([...result.history.agent.equity]).toEqual([1000, 1100, 880, 880, 960].map(near));
    expect([...result.history.agent.position]).toEqual([0, 1, 1, 0, -1]);
    const mean = (0.1 - 0.2 + 1 / 11) / 4;
    const std = Math.sqrt((0.01 + 0.04 + 1 / 121 - 4 * mean ** 2) / 3);
    expect(result.agent).toEqual({
      finalEquity: near(960),
      totalReturn: near(-0.04),
      annualReturn: null,
      annualVolatility: near(std * Math.sqrt(365.25)),
      sharpe: near((mean / std) * Math.sqrt(365.25)),
      maxDrawdown: near(0.2),
      trades: 3,
      costs: 0,
      timeInMarket: 0.75,
      ruined: false,
    });
    expect(result.buyAndHold).toMatchObject({
      finalEquity: near(900),
      maxDrawdown: near(0.2),
      trades: 1,
    });
    expect(result).toMatchObject({ from: "2020-01-01", to: "2020-01-05", steps: 4 });
    expect(result.warnings).toEqual([expect.stringMatching(/close that the agent has just seen/)]);
  });

  test("prices without opens are filled at the next close, and it says so", async () => {
    const result = await backtest(scripted([2, 2, 2, 2], "nextOpen"), prices);
    expect(result.agent.finalEquity).toEqual(near((1000 * 90) / 110));
    expect(formatBacktest(result)).toMatch(
      /filled at the next close[^]*trained with fill: "nextOpen"/,
    );
  });

  test("an agent that is always long is buy-and-hold, costs and all", async () => {
    const twoYears = {
      ...prices,
      times: prices.times.map((_, i) => 1.6e12 + i * 182.625 * 86_400_000),
    };
    const { agent, buyAndHold } = await backtest(scripted([2, 2, 2, 2]), twoYears, { fee: 0.09 });
    expect(agent).toEqual(buyAndHold);
    // 900 less a fee of 90 is 0.9² of the 1000.
    expect(agent).toMatchObject({ costs: near(90), annualReturn: near(-0.1) });
  });

  test("a year has its nights and weekends, also for a backtest of one session", async () => {
    // Four hours on each weekday, from Monday 6 January 2020 to Friday 11 June 2021.
    const days = Array.from({ length: 525 }, (_, day) => day).filter((day) => day % 7 < 5);
    const times = Float64Array.from(
      days.flatMap((day) => [9, 10, 11, 12].map((hour) => Date.UTC(2020, 0, 6, hour) + day * DAY)),
    );
    const play = (rows: Float64Array) =>
      backtest(
        scripted([2, 2, 2], "nextClose"),
        { times: rows, columns: { close: rows } },
        { from: "2021-06-11" },
      );
    const result = await play(times);
    expect(result).toMatchObject({ steps: 3, warnings: [] });
    expect(result.stepsPerYear! / (4 * 365.25 * (5 / 7))).toBeCloseTo(1, 2);
    expect(await play(times.slice(-8))).toMatchObject({
      agent: { annualVolatility: null, sharpe: null },
      warnings: [expect.stringMatching(/less than a week/)],
    });
  });

  test("staying out has no Sharpe ratio, and ruin lasts", async () => {
    expect(formatBacktest(await backtest(scripted([1, 1, 1, 1]), prices))).toMatch(
      /Sharpe ratio +– /,
    );
    const { agent, history } = await backtest(scripted([0]), dailyPrices({ close: [1, 3, 1, 1] }));
    expect([...history.agent.equity]).toEqual([1000, -1000, -1000, -1000]);
    expect(agent).toMatchObject({ ruined: true, totalReturn: -2 });
  });

  test("a wrapper that repeats actions still gives every row", async () => {
    const wrappers = [{ name: "FrameSkip", options: { skip: 2 } }] as const;
    const { history } = await backtest(scripted([2, 1]), prices, { wrappers });
    expect([...history.agent.position]).toEqual([0, 1, 1, 0, 0]);
  });

  test("its files hold the rows and the charts, and replace nothing else", async () => {
    const [csv, chart, mine] = ["rows.csv", "chart.html", "mine.csv"].map((name) =>
      join(temporaryFolder(), name),
    );
    const result = await backtest(scripted([2, 2, 1, 0]), prices, {
      from: "2020-01-02",
      to: "2020-01-03",
    });
    for (let i = 0; i < 2; i++) await writeBacktest(result, { csv, chart, title: "<b>" });
    const rows = readFileSync(csv, "utf8")
      .trim()
      .split("\n")
      .map((row) => row.split(","));
    expect(rows.map((row) => row.slice(0, 3).join())).toEqual([
      "date,price,position",
      "2020-01-02,110,0",
      "2020-01-03,88,1",
    ]);
    expect(rows[2].slice(3).map(Number)).toEqual([800, 0.2, 800, 0.2].map(near));
    const page = readFileSync(chart, "utf8");
    const [equity, drawdown, position] = reportIn(page).charts.map(({ lines }) => lines);
    expect([equity[0].y[1], drawdown[1].y[1], position[0].y[1]]).toEqual([800, -20, 1].map(near));
    expect(page).not.toContain("<b>");
    writeFileSync(mine, "date,close\n");
    await expect(writeBacktest(result, { csv: mine })).rejects.toThrow(/not the CSV of a backtest/);
  });
});

test("a model keeps its settings, its statistics and the periods that it has trained on", async () => {
  const prices = randomPrices(200);
  const parts = splitPrices(prices);
  const envOptions = { prices: parts.train, positions: [0, 2], window: 3, fee: 0.002 };
  const env = new VecNormalize(await makeVecEnv("Trading-v0", { envOptions }));
  const trained = await new PPO2("MlpPolicy", env, SMALL).learn(32);
  const later = randomPrices(100, 1, 300);
  // Until it learns there, a new env changes nothing.
  const model = await loadModel(await trained.serialize(), {
    env: new TradingEnv({ ...envOptions, prices: later }),
  });
  const { settings } = new TradingEnv(envOptions);
  expect(tradingSettings(model)).toEqual(settings);

  const result = await backtest(model, prices);
  expect(result).toMatchObject({ part: "test", steps: 29, settings, warnings: [] });
  expect((await backtest(model, parts.test)).agent).toEqual(result.agent);
  const { meanReward } = await evaluatePolicy(
    model,
    new TradingEnv({ ...envOptions, prices: parts.test }),
    { nEvalEpisodes: 1 },
  );
  expect(meanReward).toEqual(near(100 * Math.log1p(result.agent.totalReturn)));

  const elsewhere = { source: "Trading-v0", envOptions: { ...envOptions, prices: later } };
  await expect(evaluatePolicy(model, elsewhere)).rejects.toThrow(/differs in its statistics/);
  Object.assign(elsewhere.envOptions, tradingSettings(model));
  expect((await evaluatePolicy(model, elsewhere)).episodeLengths).toHaveLength(10);

  // Rows 0 to 139 were for training, and 22 of them only fill the first window.
  const other = await backtest(model, randomPrices(200, 1));
  expect(other).toMatchObject({
    part: "all",
    settings,
    overlap: { training: 117, validation: 30 },
  });
  expect(other.warnings[0]).toMatch(
    "117 of the 177 steps overlap the training period, 2020-01-23 to 2020-05-19",
  );
  expect((await backtest(model, randomPrices(50, 1, -100))).warnings).toEqual([
    expect.stringMatching(/come before/),
  ]);

  expect((await backtest(model, later)).overlap.training).toBe(0);
  await model.learn(32);
  expect((await backtest(model, later)).overlap.training).toBe(77);
  expect((await backtest(model, prices)).overlap.training).toBe(117);
  await expect(backtest(new PPO2("MlpPolicy", "CartPole-v1"), prices)).rejects.toThrow(
    /not trained on Trading-v0/,
  );
});

test("a backtest without the wrappers that changed the model's observations is refused", async () => {
  const prices = randomPrices(200);
  class Negate extends ObservationWrapper {
    protected observation(seen: unknown) {
      return (seen as Float32Array).map((value) => -value);
    }
  }
  const wrappers = [(env) => new Negate(env)];
  const env = await makeVecEnv("Trading-v0", { envOptions: { prices }, wrappers });
  const model = new PPO2("MlpPolicy", env, SMALL);
  await expect(backtest(model, prices)).rejects.toThrow(/trained under Negate/);
  expect((await backtest(model, prices, { wrappers })).steps).toBe(170);
});

describe("demonstrations", () => {
  const prices = randomPrices(200);
  const { train, test: later } = splitPrices(prices);
  const envOn = (part) => new TradingEnv({ prices: part, window: 1, episodeLength: null });
  const record = (part, expert: Model | (() => number) = () => 2) =>
    recordExpert(expert, envOn(part), { nEpisodes: 1 });
  const newModel = () => new PPO2("MlpPolicy", envOn(train), SMALL);
  const clone = async (dataset) => {
    const model = newModel();
    let saved;
    await model.pretrain(dataset, {
      nEpochs: 1,
      onEpoch: async () => (saved = await model.serialize()),
    });
    return backtest(await loadModel(saved), later);
  };
  const episodes = [{ observations: [envOn(later).reset().observation], actions: [2] }];

  test("count as training, also after a filter, a join and a file", async () => {
    const [early, late] = [await record(train), await record(later)];
    expect(await clone(early)).toMatchObject({ overlap: { training: 0 }, warnings: [] });
    const both = late.concat(early).filter(() => true);
    const loaded = await ExpertDataset.load(await both.save(join(temporaryFolder(), "both")));
    expect(loaded.steps.provenance).toStrictEqual([
      envOn(later).provenance,
      envOn(train).provenance,
    ]);
    expect(await clone(loaded)).toMatchObject({
      overlap: { training: 29 },
      warnings: [expect.stringMatching(/29 of the 29 steps overlap/)],
    });
  });

  test("pass on the period of the model that played, or of the env that is named", async () => {
    const teacher = new PPO2("MlpPolicy", envOn(later), SMALL);
    expect((await clone(await record(train, teacher))).overlap.training).toBe(29);
    const own = ExpertDataset.fromEpisodes(envOn(later), episodes);
    expect((await clone(own)).overlap.training).toBe(29);
  });

  test("get a warning if they do not say where they are from", async () => {
    const { observationSpace, actionSpace } = envOn(train);
    const unknown = ExpertDataset.fromEpisodes({ observationSpace, actionSpace }, episodes);
    for (const dataset of [unknown, unknown.concat(await record(train))]) {
      expect((await clone(dataset)).warnings).toEqual([expect.stringMatching(/do not say/)]);
    }
  });
});

test("a trader that an earlier version saved trades as it did then", async () => {
  const stem = join(import.meta.dirname, "../fixtures/trader");
  const { finalEquity, trades, ...period } = JSON.parse(readFileSync(`${stem}.json`, "utf8"));
  const result = await backtest(await loadModel(`${stem}.zip`), await readPrices(SP500));
  expect(result).toMatchObject({
    ...period,
    agent: { trades, finalEquity: expect.closeTo(finalEquity, 4) },
  });
});

test("one that was filled at its own close without being asked is not backtested so", async () => {
  // An earlier version trained it on these closes, with `window: 2` and no `fill`.
  const model = await loadModel(join(import.meta.dirname, "../fixtures/close-trader.zip"));
  const { times, columns } = await readPrices(SP500);
  const prices = { times, columns: { close: columns.close } };
  expect(model.provenance).toMatchObject([{ settings: { fill: "close" } }]);
  expect(tradingSettings(model).fill).toBe("nextClose");
  const result = await backtest(model, prices);
  expect(result).toMatchObject({ part: "test", settings: { fill: "nextClose" } });
  expect(result.warnings).toEqual([expect.stringMatching(/trained with fill: "close"/)]);
  const asked = await backtest(model, prices, { fill: "close" });
  expect(asked.agent.finalEquity).toBeCloseTo(9872.7461, 3);
  expect(asked.warnings).toEqual([expect.stringMatching(/has just seen/)]);
});

test("PPO2 finds a pattern in prices, and profits from it on later ones", async () => {
  const noise = randomPrices(600).columns.close;
  const close = noise.map((price, row) => price ** 0.2 * (1 + 0.05 * Math.sin(row / 2)));
  const { train, test } = splitPrices(dailyPrices({ close }));
  const envOptions = { prices: train, features: ["return"], window: 3 };
  const env = await makeVecEnv("Trading-v0", { nEnvs: 4, envOptions });
  const model = await new PPO2("MlpPolicy", env, {
    ...SMALL,
    gamma: 0.5,
    learningRate: 0.01,
  }).learn(5000);
  const { agent, buyAndHold } = await backtest(model, test);
  expect(agent.totalReturn).toBeGreaterThan(1 + buyAndHold.totalReturn);
});

test("train, --resume, eval and backtest work together on the command line", async () => {
  const folder = temporaryFolder();
  const [file, whole, halves] = ["prices.csv", "whole", "halves"].map((name) => join(folder, name));
  writeFileSync(file, pricesCsv(randomPrices(300)));
  const run = async (line: string) => (await runCommand(line)).stdout;
  const train = `train --env Trading-v0 --prices ${file} --n-envs 2 --n-steps 16 --batch-size 32 --net-arch 8 --seed 0 --threads 1 --eval-freq 32 --quiet`;
  await run(`${train} --out ${whole} --timesteps 64`);
  await run(`${train} --out ${halves} --timesteps 32`);
  await run(`train --out ${halves} --resume --timesteps 64 --quiet`);
  const [one, other] = await Promise.all(
    [whole, halves].map((out) => loadModel(join(out, "model.zip"))),
  );
  expect(other.getParameters()).toEqual(one.getParameters());
  expect(existsSync(join(whole, "best_model.zip"))).toBe(true);

  const evaluation = JSON.parse(await run(`eval ${whole} --episodes 1 --json`));
  expect(evaluation.episodeLengths).toEqual([44]);
  const logged = readFileSync(join(whole, "logs", "evaluations.jsonl"), "utf8")
    .trim()
    .split("\n");
  expect(JSON.parse(logged[0]).episodeLengths).toEqual([44]);
  const printed = await runCommand(`backtest ${whole} --prices ${file} --part validation --json`);
  const validation = JSON.parse(printed.stdout);
  expect(evaluation.meanReward).toEqual(near(100 * Math.log1p(validation.agent.totalReturn)));
  expect(printed.stderr).toMatch(/lie in the validation period/);
  expect(await run(`backtest ${whole} --prices ${file}`)).toMatch(
    /44 steps, the test part[^]*Sharpe ratio/,
  );

  // More rows would move the split, and put validation rows into training.
  writeFileSync(file, pricesCsv(randomPrices(320)));
  await expect(run(`train --out ${halves} --resume --timesteps 96 --quiet`)).rejects.toThrow(
    /file has changed/,
  );

  // A new run can take them, and its inputs keep their scale.
  const from = `train --from ${whole} --timesteps 32 --threads 1 --quiet --out ${join(folder, "on")}`;
  await expect(run(`${from} --env-options {positions:\t[1,0,-1]}`)).rejects.toThrow(
    /differs in its positions/,
  );
  await run(from);
  const trainedOn = await loadModel(join(folder, "on", "model.zip"));
  expect(trainedOn.provenance).toHaveLength(2);
  expect(tradingSettings(trainedOn)).toEqual(tradingSettings(one));
});
