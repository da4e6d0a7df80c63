import { BOOLEAN, POSITIVE, rule } from "../../../core/check-option.js";
import type { Rule } from "../../../core/check-option.js";
import { checkOptions } from "../../known-options.js";
import { DATE_ORDERS } from "./dates.js";
import type { DateOrder } from "./dates.js";
import type { DecimalMark } from "./numbers.js";

/** What a price file may leave open. Most files need none of it. */
export interface PriceFormat {
  /** The order of day, month and year, for dates such as 01/02/2024. */
  dateOrder?: DateOrder;
  /** The decimal mark, for numbers such as 1.234. */
  decimal?: DecimalMark;
  /** Allows gaps of up to this many days, beside nights, weekends and holidays. */
  maxGap?: number;
  /** Leaves out the rows that lack a price, rather than refusing them. */
  skipEmpty?: boolean;
  /** The names of the columns, for a file that has no header or whose header is not understood. */
  columns?: readonly string[];
}

const RULES: Record<keyof PriceFormat, Rule> = {
  dateOrder: rule(`"ymd", "dmy" or "mdy"`, (order) => DATE_ORDERS.includes(order as DateOrder)),
  decimal: rule(`"." or ","`, (mark) => mark === "." || mark === ","),
  maxGap: POSITIVE,
  skipEmpty: BOOLEAN,
  columns: rule(
    `a list of names, such as ["date", "open", "close"]`,
    (names) => Array.isArray(names) && names.every((name) => typeof name === "string"),
  ),
};

export function checkFormat(format: PriceFormat): void {
  checkOptions("The price format", format, RULES);
}

/** How to give a setting, in words that serve both a program and a command. */
export function advise(setting: string): string {
  return `give the format { ${setting} }, which on the command line is --price-format '{ ${setting} }'`;
}
