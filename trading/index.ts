export { backtest, tradingSettings, type Backtest, type BacktestOptions } from "./backtest.js";
export type { AccountHistory, Performance } from "./performance.js";
export { formatBacktest } from "./summary.js";
export { writeBacktest, type BacktestFiles } from "./write-backtest.js";
