// Splits a CSV of prices by time, trains on the first part, keeps the model that does best on the
// second, and backtests that one on the third. Name a file of your own, or get the S&P 500.
import {
  EvalCallback,
  PPO2,
  TradingEnv,
  backtest,
  formatBacktest,
  makeVecEnv,
  readPrices,
  splitPrices,
  writeBacktest,
} from "steady-rl";
import { priceFile } from "./trading/price-file.js";

const quick = process.argv.includes("--quick");
const out = "runs/trade-prices";

const { train, validation, test } = splitPrices(await readPrices(priceFile));
const settings = {
  positions: [0, 1],
  features: ["return", "trend:50", "volatility:20"],
  window: 5,
};

const env = await makeVecEnv("Trading-v0", {
  nEnvs: 8,
  envOptions: { ...settings, prices: train },
});
const model = new PPO2("MlpPolicy", env, { nSteps: 256, batchSize: 256, gamma: 0.9, seed: 0 });
await model.learn(quick ? 2000 : 100_000, {
  callback: new EvalCallback(new TradingEnv({ ...settings, prices: validation }), {
    evalFreq: quick ? 1000 : 5000,
    nEvalEpisodes: 1,
    bestModelSavePath: out,
  }),
});

// The model's file holds the settings, and the training part's statistics.
const result = await backtest(await PPO2.load(`${out}/best_model.zip`), test);
await writeBacktest(result, { csv: `${out}/backtest.csv`, chart: `${out}/backtest.html` });
console.log(formatBacktest(result));
