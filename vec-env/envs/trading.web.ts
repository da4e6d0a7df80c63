import { unavailable } from "../../host/unavailable.js";

/** A bundler cannot see which ids a page asks for, and would give every page the trading env. */
export const TradingEnv = unavailable(
  `In a browser, "Trading-v0" has no id. Import TradingEnv, and give () => new TradingEnv(options).`,
);
