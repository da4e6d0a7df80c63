import { OptionError } from "../../core/errors.js";
import type { MakeEnvOptions } from "../../vec-env/index.js";
import { hadCloseByDefault, tradingProvenance } from "../../vec-env/trading/provenance.js";
import type { BaseModel } from "../../lib/index.js";
import { warn } from "../output.js";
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

/** Refuses to resume on other prices, and warns if orders will be filled in another way. */
export function checkResumedTrader(model: BaseModel, { prices }: Settings): void {
  const [before, now] = [model, model.getEnv()].map((one) =>
    tradingProvenance(one?.provenance ?? []),
  );
  if (before.length === 0) return;
  // Other training rows would rescale the model's inputs, and may be those that it was scored on.
  if (prices && now.some(({ checksum }) => before.every((one) => one.checksum !== checksum))) {
    throw new OptionError(
      `The run cannot go on, since its training rows of ${prices} are not what they were: the file ` +
        `has changed. Restore it, or start a new run. With dates in --split, a file may grow.`,
    );
  }
  if (!hadCloseByDefault(before.at(-1)!) || now.at(-1)?.settings.fill === "close") return;
  warn(
    `The run filled orders at the close that the agent saw, which flatters it. From here on they ` +
      `are filled a row later, so its scores will differ. To keep the former, add fill: close to ` +
      `its --env-options.`,
  );
}
