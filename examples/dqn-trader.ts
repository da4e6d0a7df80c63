// DQN with double Q, a dueling head, prioritized replay, a soft target and a decaying ε trades for
// a number of episodes. It logs each one's profit and drawdown, saves its replay buffer and is filmed.
import {
  DQN,
  TradingEnv,
  backtest,
  formatBacktest,
  makeVecEnv,
  readPrices,
  recordAgent,
  splitPrices,
} from "steady-rl";
import { priceFile } from "./trading/price-file.js";

const quick = process.argv.includes("--quick");
const [episodes, episodeLength] = quick ? [10, 50] : [200, 250];
const out = "runs/dqn-trader";

const { train, test } = splitPrices(await readPrices(priceFile));
const env = await makeVecEnv("Trading-v0", {
  envOptions: { prices: train, episodeLength },
  monitorDir: out,
  monitorKwargs: { infoKeywords: ["profit", "maxDrawdown", "trades"] },
});

const model = new DQN("MlpPolicy", env, {
  doubleQ: true,
  policyKwargs: { dueling: true },
  prioritizedReplay: true,
  tau: 0.005, // For a hard target: tau: 1, targetUpdateInterval: 1000
  targetUpdateInterval: 1,
  explorationDecay: "exponential",
  explorationFraction: 0.5,
  scheduleTimesteps: episodes * episodeLength,
  bufferSize: 50_000,
  gamma: 0.9,
  seed: 0,
});
await model.learn(Infinity, { maxEpisodes: episodes });
await env.close();
console.log(`Profit and drawdown of ${model.numEpisodes} episodes are in ${out}/*.monitor.csv`);

await model.replayBuffer.save(`${out}/replay.zip`);
console.log(`${model.replayBuffer.size} transitions are in ${out}/replay.zip`);

const unseen = new TradingEnv({ prices: test, episodeLength });
await recordAgent(model, unseen, `${out}/trading.gif`, { episodes: 1, fps: 20, seed: 0 });
console.log(`An episode on later prices is in ${out}/trading.gif`);
console.log(formatBacktest(await backtest(model, test)));
