// Times the price reader, the trading env and a backtest on a million rows: node benchmarks/trading.js
import { PPO2, Random, TradingEnv, backtest, parsePrices } from "steady-rl";

const ROWS = 1_000_000;

function minuteBars() {
  const random = new Random(0);
  const lines = ["Date,Open,High,Low,Close,Volume"];
  for (let row = 0, close = 100; row < ROWS; row++) {
    const open = close;
    close *= Math.exp(0.0005 * random.normal());
    const time = new Date(Date.UTC(2020, 0, 1, 0, row)).toISOString().slice(0, 19);
    const prices = [open, Math.max(open, close), Math.min(open, close), close];
    lines.push([time, ...prices.map((price) => price.toFixed(4)), random.integer(1e6)].join());
  }
  return Buffer.from(lines.join("\n"));
}

async function time(label, work) {
  const [start, cpu] = [performance.now(), process.cpuUsage()];
  const result = await work();
  const { user, system } = process.cpuUsage(cpu);
  const [wall, used] = [(performance.now() - start) / 1e3, (user + system) / 1e6];
  console.log(`${label}: ${wall.toFixed(2)} s, ${used.toFixed(2)} s of processor time`);
  return result;
}

const bytes = minuteBars();
const prices = await time(`Read ${ROWS} rows, ${Math.round(bytes.length / 1e6)} MB`, () =>
  parsePrices(bytes),
);
const [env] = await time("Make 1,024 envs", () =>
  Array.from({ length: 1024 }, () => new TradingEnv({ prices })),
);
await time(`Take ${ROWS} steps`, () => {
  env.reset({ seed: 0 });
  for (let step = 0; step < ROWS; step++) if (env.step(step % 3).truncated) env.reset();
});
const model = new PPO2("MlpPolicy", env, { normalize: false, seed: 0 });
await time("Backtest on all rows", () => backtest(model, prices));
