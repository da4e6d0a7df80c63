import type { Serializable } from "../../core/serializable.js";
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
