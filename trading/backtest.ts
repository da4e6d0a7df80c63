import { unrepeatable } from "../core/acting/wrapping.js";
import { OptionError, inspect, isThenable } from "../core/index.js";
import { checkKnownOptions } from "../core/options/index.js";
import { Pacer } from "../host/pacer.js";
import { isDeepStrictEqual } from "../host/platform.js";
import type { Env } from "../vec-env/env.js";
import { UNKNOWN_ORIGIN } from "../vec-env/stepping/env-kind.js";
import { findColumn } from "../vec-env/trading/features.js";
import type { TradingOptions, TradingSettings } from "../vec-env/trading/options.js";
import { checkPrices, formatTime, hasOpens } from "../vec-env/trading/prices.js";
import type { Part, Prices } from "../vec-env/trading/prices.js";
import { hadCloseByDefault, tradingProvenance } from "../vec-env/trading/provenance.js";
import type { TradingProvenance } from "../vec-env/trading/provenance.js";
import { TradingEnv } from "../vec-env/trading/trading-env.js";
import { applyWrappers, resolveWrappers } from "../vec-env/wrappers/env/apply-wrappers.js";
import type { WrapperSource } from "../vec-env/wrappers/env/apply-wrappers.js";
import { recordWrappers } from "../vec-env/wrappers/env/record-wrappers.js";
import type { BaseModel } from "../lib/index.js";
import { canAnnualise, measurePerformance, stepsPerYear } from "./performance.js";
import type { AccountHistory, Performance } from "./performance.js";
import { choosePeriod, findOverlap, type Overlap, type PeriodOptions } from "./period.js";

/** The settings that leave the meaning of observations and actions as it was. */
const CHANGEABLE = ["fee", "slippage", "fill", "price", "cash"] as const;

/** A model as a backtest sees it. */
export type Trader = Pick<BaseModel, "agent" | "provenance"> & Partial<Pick<BaseModel, "playing">>;

/** The settings are by default those that the model was trained with. */
export interface BacktestOptions
  extends PeriodOptions, Partial<Pick<TradingSettings, (typeof CHANGEABLE)[number]>> {
  /** The env wrappers that the model was trained with, if any. */
  wrappers?: readonly WrapperSource[];
}

/** What `backtest` returns. */
export interface Backtest {
  /** The part of the given prices that was traded on. */
  part: Part | "all";
  /** The times of the first and the last row, in ISO 8601. */
  from: string;
  to: string;
  steps: number;
  /** Null for less than a week of intraday prices. */
  stepsPerYear: number | null;
  settings: TradingSettings;
  agent: Performance;
  /** Puts all the cash into the asset at the first step, at the same costs. */
  buyAndHold: Performance;
  overlap: Overlap;
  /** Why the result may mislead. Show them with it. */
  warnings: string[];
  /** A value for each row. */
  history: {
    times: Float64Array;
    prices: Float64Array;
    agent: AccountHistory;
    buyAndHold: AccountHistory;
  };
}

/** The env settings and the feature statistics that a model was last trained with. */
export function tradingSettings(model: Trader): TradingSettings {
  const trained = recordsOf(model).at(-1)!;
  const fill = hadCloseByDefault(trained) ? "nextClose" : trained.settings.fill;
  return structuredClone({ ...trained.settings, fill });
}

/**
 * Lets a model trade through prices, deterministically and in one episode, with the settings and
 * the statistics that it was trained with.
 */
export async function backtest(
  model: Trader,
  prices: Prices,
  options: BacktestOptions = {},
): Promise<Backtest> {
  const { envOptions, times, ...plan } = planBacktest(model, prices, options);
  const env = new TradingEnv(envOptions);
  const holder = new TradingEnv({ ...envOptions, positions: [0, 1], positionSize: 1 });

  const wrapped = await applyWrappers(env, resolveWrappers(options.wrappers ?? []), 0);
  const needed = unrepeatable(model.playing?.wrapping?.() ?? []);
  if (unrepeatable(recordWrappers(wrapped)).length < needed.length) {
    throw new OptionError(
      `The model trained under ${needed.join(" and ")}, without which it would trade wrongly. ` +
        `Give the backtest the wrappers of training, as the option wrappers or --wrappers.`,
    );
  }
  const player = model.agent({ deterministic: true, wrapped: true });
  const agent = await trade(env, wrapped, player, times);
  const buyAndHold = await trade(holder, holder, { act: () => 1 }, times);
  const closes = envOptions.prices.columns[env.settings.price].slice(-times.length);
  const all = envOptions.prices.times;
  const perYear = canAnnualise(all) ? stepsPerYear(all, times[0]) : null;
  if (perYear === null) {
    plan.warnings.push(
      "The prices span less than a week, too little to show how long their market is closed, so " +
        "there is no annual volatility or Sharpe ratio.",
    );
  }
  return {
    ...plan,
    from: formatTime(times[0]),
    to: formatTime(times.at(-1)!),
    steps: times.length - 1,
    stepsPerYear: perYear,
    settings: env.settings,
    agent: measurePerformance(times, agent, env.account, perYear),
    buyAndHold: measurePerformance(times, buyAndHold, holder.account, perYear),
    history: { times, prices: closes, agent, buyAndHold },
  };
}

interface Plan extends Pick<Backtest, "part" | "overlap" | "warnings"> {
  envOptions: TradingOptions & { prices: Prices };
  times: Float64Array;
}

/** Where and when a backtest plays. */
export function planBacktest(model: Trader, all: Prices, options: BacktestOptions): Plan {
  const trained = recordsOf(model).at(-1)!;
  checkPrices("backtest", all);
  checkKnownOptions("backtest", options, ["part", "from", "to", ...CHANGEABLE, "wrappers"]);
  const { prices, part } = choosePeriod(all, trained, options);
  const settings = tradingSettings(model);
  // A file without adjusted prices, as a coin's is, has nothing to adjust for.
  const price = settings.price === "adjclose" && !all.columns.adjclose ? "close" : settings.price;
  const changes = CHANGEABLE.flatMap((name) =>
    options[name] === undefined ? [] : [[name, options[name]]],
  );
  const changed = Object.fromEntries(changes) as Partial<TradingSettings>;
  const envOptions = { ...settings, price, ...changed, prices, episodeLength: null };
  // Prices without opens are filled later than the model knows them, never sooner.
  if (envOptions.fill === "nextOpen" && options.fill === undefined) {
    const traded = findColumn(prices, String(envOptions.price), "The backtest's price");
    if (!hasOpens(prices, traded)) envOptions.fill = "nextClose";
  }
  const times = prices.times.slice(prices.times.indexOf(new TradingEnv(envOptions).time));
  const { overlap, warnings } = findOverlap(times, recordsOf(model));
  if (envOptions.fill === "close") {
    warnings.push(
      "Orders are filled at the close that the agent has just seen. No trader gets that price, so " +
        `the result may flatter it. Backtest with fill: "nextClose", which is --fill nextClose.`,
    );
  } else if (options.fill === undefined && envOptions.fill !== trained.settings.fill) {
    warnings.push(
      `The model was trained with fill: "${trained.settings.fill}", but its orders are filled at ` +
        `the next close here. Train it that way, too, for a fair test.`,
    );
  }
  if (model.provenance.some((record) => isDeepStrictEqual(record, UNKNOWN_ORIGIN))) {
    warnings.push(
      "The model was pretrained on episodes that do not say what period they are from. If they " +
        "overlap these prices, the result flatters it. A dataset from recordExpert does say.",
    );
  }
  return { envOptions, times, part, overlap, warnings };
}

function recordsOf(model: Trader): TradingProvenance[] {
  if (typeof model?.agent !== "function") {
    throw new OptionError(`backtest was given ${inspect(model)} but needs a model.`);
  }
  const records = tradingProvenance(model.provenance ?? []);
  if (records.at(-1)?.settings?.statistics) return records;
  throw new OptionError(
    `This model was not trained on Trading-v0, so it has no settings to trade with. Train one, as ` +
      `in steady-rl train --env Trading-v0 --prices FILE.`,
  );
}

/** Plays `wrapped` to its end, and records the account of `env`, which lies inside it. */
async function trade(
  env: TradingEnv,
  wrapped: Env,
  agent: { act(observation: unknown, actionMask?: ArrayLike<number | boolean>): unknown },
  times: Float64Array,
): Promise<AccountHistory> {
  const [position, equity, drawdown] = [0, 0, 0].map(() => new Float64Array(times.length));
  let row = 0;
  let peak = env.settings.cash;
  const record = (): void => {
    position[row] = env.position;
    equity[row] = env.equity;
    peak = Math.max(peak, env.equity);
    drawdown[row++] = 1 - env.equity / peak;
  };
  // A wrapper may take several steps for one action, and each of them is a row.
  const step = env.step.bind(env);
  env.step = (action) => {
    const result = step(action);
    record();
    return result;
  };
  equity[row++] = env.settings.cash;

  const pacer = new Pacer();
  let { observation } = await wrapped.reset({ seed: 0 });
  for (let isOver = false; !isOver;) {
    const stepped = wrapped.step(agent.act(observation, wrapped.actionMask?.()));
    const result = isThenable(stepped) ? await stepped : stepped;
    const pause = pacer.tick();
    if (pause) await pause;
    observation = result.observation;
    isOver = result.terminated || result.truncated;
  }
  if (row < times.length && env.equity > 0) {
    throw new OptionError(
      `A wrapper ended the backtest at ${formatTime(env.time)}, before its last row. Leave out time limits.`,
    );
  }
  // A ruined account stays as it ended.
  for (const values of [equity, drawdown]) values.fill(values[row - 1], row);
  return { position, equity, drawdown };
}
