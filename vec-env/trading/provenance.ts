import { OptionError, type Serializable } from "../../core/index.js";
import { isDeepStrictEqual } from "../../host/platform.js";
import type { TradingSettings } from "./options.js";

/** What a model keeps of a `TradingEnv`. Times are milliseconds since 1970. */
export type TradingProvenance = {
  env: "Trading-v0";
  settings: TradingSettings;
  /** The first and the last time that the env trades on. */
  period: readonly [number, number];
  /** Where the prices were split, the last time of their validation part. */
  validationEnd: number | null;
  /** Of the times and prices in the period. */
  checksum: number;
  /** Marks a `fill` of "close" as the user's choice. In a file without it, that may be a default. */
  choseClose?: true;
};

/** The records of trading among a model's provenance, the latest last. */
export function tradingProvenance(all: readonly Serializable[]): TradingProvenance[] {
  return (all as readonly (TradingProvenance | null)[]).filter(
    (record): record is TradingProvenance =>
      record?.env === "Trading-v0" &&
      Array.isArray(record.period) &&
      [0, 1].every((end) => Math.abs(record.period[end]) < 8.64e15),
  );
}

/** Whether a model was trained to fill orders at the close that it saw, perhaps without being asked. */
export function hadCloseByDefault({ settings, choseClose }: TradingProvenance): boolean {
  return settings?.fill === "close" && !choseClose;
}

/** The settings that give observations and actions their meaning. */
const MEANING = ["features", "window", "positions", "statistics"] as const;

/** Refuses envs in which a model would misread the market, though their spaces fit it. */
export function checkTradesAlike(
  ofModel: readonly Serializable[],
  ofEnvs: readonly Serializable[],
): void {
  const trained = tradingProvenance(ofModel);
  for (const { settings } of tradingProvenance(ofEnvs)) {
    const differences = trained.map((record) =>
      MEANING.find((name) => !isDeepStrictEqual(record.settings?.[name], settings[name])),
    );
    if (differences.length === 0 || differences.includes(undefined)) continue;
    throw new OptionError(
      `The env differs in its ${differences.at(-1)} from the one that the model was trained on. ` +
        `Make it with the options { ...tradingSettings(model), prices }, or use backtest(model, prices).`,
    );
  }
}
