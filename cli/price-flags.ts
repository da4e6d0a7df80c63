import { Option } from "commander";
import type { Prices } from "../vec-env/trading/index.js";

export interface PriceFlags {
  prices?: string;
  priceFormat?: string;
}

export function pricesFlag(
  description = "For Trading-v0: a CSV file. By default the run's validation part.",
): Option {
  return new Option("--prices <file>", description);
}

export function priceFormatFlag(): Option {
  return new Option(
    "--price-format <format>",
    "What the file leaves open, such as '{ dateOrder: dmy }'.",
  );
}

/** Reads a file of prices. Without the flag, it is read as the run read it, if it is the run's own. */
export async function readFlaggedPrices(
  path: string,
  flag: string | undefined,
  run: Readonly<Record<string, unknown>> | undefined,
): Promise<Prices> {
  const { readPrices } = await import("../vec-env/trading/index.js");
  const { asYaml } = await import("./text-values.js");
  const { namesSame } = await import("./training/saved-settings.js");
  const asInRun = namesSame(run?.prices, path) ? run?.priceFormat : undefined;
  return readPrices(path, (flag === undefined ? asInRun : asYaml(flag)) ?? {});
}
