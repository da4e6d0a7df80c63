import type { MakeEnvOptions } from "../../../vec-env/index.js";
import type { Settings } from "./settings.js";

/** The options of a run's envs. A run on prices trains on their first part and is scored on the next. */
export function envOptionsOf(
  { env, envOptions, prices, priceFormat, split }: Settings,
  use: "train" | "validation",
): MakeEnvOptions {
  const options = {
    ...envOptions,
    ...(prices && { prices }),
    ...(priceFormat && { format: priceFormat }),
    ...(split && { split }),
  };
  const isHeldOut = use === "validation" && (env === "Trading-v0" || Boolean(prices));
  return isHeldOut ? { ...options, part: use, episodeLength: null } : options;
}
