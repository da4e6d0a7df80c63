// eslint-disable-next-line no-restricted-imports -- This is vec-env/trading.
export { TradingEnv } from "../trading/index.js";
