import { mean } from "../core/statistics.js";
import type { AccountState } from "../vec-env/trading/account.js";
import { DAY, rowsUpTo } from "../vec-env/trading/prices.js";

const YEAR = 365.25 * DAY;

/** How an account did. Returns and drawdowns are shares: 0.1 is 10%. */
export interface Performance {
  finalEquity: number;
  totalReturn: number;
  /** Compounded. Null for less than a month of prices, where it would mean nothing. */
  annualReturn: number | null;
  /** Null for less than a week of intraday prices, which do not show how long a market is closed. */
  annualVolatility: number | null;
  /** Annualised, with a risk-free rate of 0. Null as the volatility is, or if that is 0. */
  sharpe: number | null;
  /** The deepest fall from a peak, at closing prices. */
  maxDrawdown: number;
  /** Changes of position. */
  trades: number;
  /** Fees and slippage, in money. */
  costs: number;
  /** The share of steps with a position other than 0. */
  timeInMarket: number;
  /** Whether the equity fell to 0, which ended its trading. */
  ruined: boolean;
}

/** An account at the close of each row. */
export interface AccountHistory {
  /** The position that was held into that close. */
  position: Float64Array;
  equity: Float64Array;
  drawdown: Float64Array;
}

/**
 * Steps in a year, as the prices have them: about 252 for daily shares, 365 for daily coins. It
 * counts from `start`, but over a year if there are earlier rows, since a few hours hold no night.
 */
export function stepsPerYear(all: Float64Array, start: number): number {
  const times = all.subarray(rowsUpTo(all, Math.min(start, all.at(-1)! - YEAR) - 1));
  return ((times.length - 1) * YEAR) / (times.at(-1)! - times[0]);
}

/** Whether there are enough of these times for `stepsPerYear`. */
export function canAnnualise(all: Float64Array): boolean {
  return all.at(-1)! - all[0] >= Math.min(7, all.length - 1) * DAY;
}

export function measurePerformance(
  times: Float64Array,
  { equity, position }: AccountHistory,
  account: AccountState,
  perYear: number | null,
): Performance {
  const ruinedAt = equity.findIndex((value) => value <= 0);
  const alive = equity.subarray(1, ruinedAt < 0 ? undefined : ruinedAt + 1);
  const returns = alive.map((value, step) => value / equity[step] - 1);
  const average = mean(returns);
  const squares = mean(returns.map((value) => (value - average) ** 2));
  const spread = Math.sqrt((squares * returns.length) / Math.max(1, returns.length - 1));
  const years = (times.at(-1)! - times[0]) / YEAR;
  const growth = account.equity / equity[0];
  return {
    finalEquity: account.equity,
    totalReturn: growth - 1,
    annualReturn: years < 1 / 12 ? null : Math.max(0, growth) ** (1 / years) - 1,
    annualVolatility: perYear && spread * Math.sqrt(perYear),
    sharpe: perYear && spread > 0 ? (average / spread) * Math.sqrt(perYear) : null,
    maxDrawdown: account.maxDrawdown,
    trades: account.trades,
    costs: account.fees + account.slippage,
    timeInMarket: mean(position.subarray(1).map((held) => Number(held !== 0))),
    ruined: ruinedAt >= 0,
  };
}
