import { print } from "../../../host/platform.js";
import type { LogRow, LogWriter } from "../log-value.js";

const MAX_CELL_WIDTH = 40;

/** Prints the numbers and text of each row as a table, grouped by what comes before the slash. */
export class TableWriter implements LogWriter {
  write(row: LogRow): void {
    const table = formatTable(row);
    if (table) print(table);
  }
}

export function formatTable(row: LogRow): string {
  const lines: [string, string][] = [];
  let lastGroup = "";
  for (const key of [...row.keys()].sort()) {
    const value = row.get(key);
    if (typeof value !== "number" && typeof value !== "string") continue;
    const group = key.slice(0, key.indexOf("/") + 1);
    if (group && group !== lastGroup) lines.push([cell(group), ""]);
    lastGroup = group;
    lines.push([(group && "   ") + cell(key.slice(group.length)), cell(value)]);
  }
  if (lines.length === 0) return "";

  const [left, right] = [0, 1].map((side) => Math.max(...lines.map((line) => line[side].length)));
  const rule = `${"-".repeat(left + right + 7)}\n`;
  const body = lines.map(([key, value]) => `| ${key.padEnd(left)} | ${value.padEnd(right)} |\n`);
  return rule + body.join("") + rule;
}

function cell(value: number | string): string {
  if (typeof value === "number") {
    return `${Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4))}`;
  }
  // Control characters would let a text move the cursor or retitle the terminal.
  const text = value.replace(/\p{Cc}/gu, " ");
  return text.length > MAX_CELL_WIDTH ? `${text.slice(0, MAX_CELL_WIDTH - 1)}…` : text;
}
