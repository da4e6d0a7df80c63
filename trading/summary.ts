import type { Backtest } from "./backtest.js";
import type { Performance } from "./performance.js";

export const STRATEGIES = [
  ["agent", "Agent"],
  ["buyAndHold", "Buy and hold"],
] as const;

const money = (value: number): string =>
  value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const percent = (share: number | null): string =>
  share === null ? "–" : `${(100 * share).toFixed(1)}%`;

const ROWS: Record<string, (performance: Performance) => string> = {
  "Final equity": ({ finalEquity, ruined }) => `${money(finalEquity)}${ruined ? " (ruined)" : ""}`,
  "Total return": ({ totalReturn }) => percent(totalReturn),
  "Annual return": ({ annualReturn }) => percent(annualReturn),
  "Annual volatility": ({ annualVolatility }) => percent(annualVolatility),
  "Sharpe ratio": ({ sharpe }) => sharpe?.toFixed(2) ?? "–",
  "Max drawdown": ({ maxDrawdown }) => percent(maxDrawdown),
  Trades: ({ trades }) => String(trades),
  "Fees and slippage": ({ costs }) => money(costs),
  "Time in the market": ({ timeInMarket }) => percent(timeInMarket),
};

/** The cells of the table of results, headings first. */
export function summaryTable(result: Backtest): string[][] {
  return [
    ["", ...STRATEGIES.map(([, label]) => label)],
    ...Object.entries(ROWS).map(([label, cell]) => [
      label,
      ...STRATEGIES.map(([key]) => cell(result[key])),
    ]),
  ];
}

/** A line for the period, and one for the terms of trade. */
export function summaryLines({ part, from, to, steps, settings }: Backtest): string[] {
  const { cash, fee, slippage, fill } = settings;
  const [feeText, slippageText] = [fee, slippage].map(
    (share) => `${+(100 * share).toPrecision(6)}%`,
  );
  return [
    `${from} to ${to}: ${steps} steps${part === "all" ? "" : `, the ${part} part`}`,
    `From ${money(cash)}, with a fee of ${feeText} and slippage of ${slippageText}, filled at the ` +
      { nextOpen: "next open", nextClose: "next close", close: "close that was seen" }[fill],
  ];
}

/** A backtest as a table for the terminal, with its warnings below. */
export function formatBacktest(result: Backtest): string {
  const table = summaryTable(result);
  const widths = table[0].map((_, column) => Math.max(...table.map((row) => row[column].length)));
  const rows = table.map((row) =>
    row.map((cell, i) => (i === 0 ? cell.padEnd(widths[i]) : cell.padStart(widths[i]))).join("   "),
  );
  const warnings = result.warnings.map((warning) => `\nWarning: ${warning}`);
  return [...summaryLines(result), "", ...rows, ...warnings].join("\n");
}
