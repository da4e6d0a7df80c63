// An A3C-LSTM stock trader. A denoising autoencoder is trained on market features and frozen, and
// its code joins the account's state. An evaluator on another thread keeps the best model.
import {
  A3C,
  EvalCallback,
  TradingEnv,
  backtest,
  formatBacktest,
  loadModel,
  readPrices,
  splitPrices,
  tf,
  writeBacktest,
  type NetworkFunction,
} from "steady-rl";
import { trainAutoencoder } from "./trading/autoencoder.js";
import { priceFile } from "./trading/price-file.js";

const quick = process.argv.includes("--quick");
const out = "runs/a3c-trader";

const { train, validation, test } = splitPrices(await readPrices(priceFile));
const settings = {
  positions: [-3, -2, -1, 0, 1, 2, 3],
  fee: 0.0005,
  slippage: 0.0005,
  features: ["return", "return:5", "trend:50", "volatility:20", "range", "change:volume"],
  window: 4,
};

// The autoencoder sees the market as the agent will, and only the training part of it.
const tour = new TradingEnv({ ...settings, prices: train, episodeLength: null });
const markets: number[][] = [];
tour.reset();
for (let isOver = false; !isOver;) {
  const { observation, truncated } = tour.step(settings.positions.indexOf(0));
  markets.push([...observation.subarray(0, tour.marketSize)]);
  isOver = truncated;
}
const { encoder, loss } = await trainAutoencoder(markets, quick ? 1 : 15);
console.log(`The autoencoder's squared error is ${loss.toFixed(2)}`);

const extractor: NetworkFunction = (observation, net) => {
  const [market, account] = tf.split(observation, [tour.marketSize, -1], 1);
  return tf.concat([net.model("encoder", encoder, market), account], 1);
};

const model = new A3C(
  "MlpLstmPolicy",
  { source: "Trading-v0", envOptions: { ...settings, prices: train } },
  {
    nWorkers: quick ? 1 : 2,
    envsPerWorker: 4,
    nSteps: quick ? 5 : 20,
    gamma: 0.9,
    policyKwargs: {
      extractor,
      lstmHiddenSize: 32,
      sharedLstm: true,
      netArch: [],
      optimizer: "amsgrad", // The workers share its state. "adam" and "rmsprop" work too.
    },
    seed: 0,
  },
);
const evaluator = new EvalCallback(
  { source: "Trading-v0", envOptions: { ...settings, prices: validation } },
  { background: true, evalFreq: quick ? 1000 : 10_000, nEvalEpisodes: 1, bestModelSavePath: out },
);
await model.learn(quick ? 1000 : 300_000, { callback: evaluator });
model.dispose();

const result = await backtest(await loadModel(`${out}/best_model.zip`), test);
await writeBacktest(result, { csv: `${out}/equity.csv`, chart: `${out}/equity.html` });
console.log(formatBacktest(result));
