import { fileURLToPath } from "node:url";
import { Random } from "steady-rl/vec-env";

export const DAY = 86_400_000;

/** Daily prices of the S&P 500 from 2000 to 2020, from the package vega-datasets. */
export const SP500 = fileURLToPath(
  new URL("../../node_modules/vega-datasets/data/sp500-2000.csv", import.meta.url),
);

/** Prices for each day from 1 January 2020 on. */
export function dailyPrices(columns: Record<string, ArrayLike<number>>, firstDay = 0) {
  const entries = Object.entries(columns).map(([name, all]) => [name, Float64Array.from(all)]);
  return {
    times: Float64Array.from(columns.close, (_, i) => Date.UTC(2020, 0, 1 + firstDay + i)),
    columns: Object.fromEntries(entries) as Record<string, Float64Array>,
  };
}

/** A random walk with all the usual columns. */
export function randomPrices(rows: number, seed = 0, firstDay = 0) {
  const random = new Random(seed);
  let price = 100;
  const close = Array.from({ length: rows }, () => (price *= Math.exp(0.02 * random.normal())));
  const near = (low: number, high: number) => close.map((one) => one * random.uniform(low, high));
  const others = { open: near(0.99, 1.01), high: near(1.01, 1.03), low: near(0.97, 0.99) };
  return dailyPrices({ close, ...others, volume: near(10, 20) }, firstDay);
}

export function pricesCsv({ times, columns }: ReturnType<typeof dailyPrices>): string {
  const rows = Array.from(times, (time, row) => [
    new Date(time).toISOString().slice(0, 10),
    ...Object.values(columns).map((column) => column[row]),
  ]);
  return [["date", ...Object.keys(columns)], ...rows].map((row) => `${row}\n`).join("");
}
