export type { AccountState } from "./account.js";
export type { FeatureStatistics, TradingOptions, TradingSettings } from "./options.js";
export { splitPrices, type Prices, type SplitOptions } from "./prices.js";
export type { PriceFormat } from "./reading/format.js";
export { parsePrices, readPrices } from "./reading/read-prices.js";
export { TradingEnv } from "./trading-env.js";
