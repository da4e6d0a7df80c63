import { BOOLEAN, POSITIVE, choice, listOf, type Option } from "../../../core/options/index.js";
import { DATE_ORDERS, type DateOrder } from "./dates.js";
import type { DecimalMark } from "../../../host/tables/numbers.js";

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
  /** A name for each column, in place of any header. `""` leaves a column out. */
  columns?: readonly string[];
}

export const FORMAT_RULES: Record<keyof PriceFormat, Option> = {
  dateOrder: choice(DATE_ORDERS),
  decimal: choice([".", ","]),
  maxGap: POSITIVE,
  skipEmpty: BOOLEAN,
  columns: listOf(
    { type: "string" },
    { title: `a list of names, such as ["date", "open", "close"]` },
  ),
};

/** A whole format, since it takes the place of the one that was given. It is JavaScript and YAML. */
export function advise(format: PriceFormat): string {
  const settings = Object.entries(format)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}: ${JSON.stringify(value === Infinity ? 1e9 : value)}`);
  const text = `{ ${settings.join(", ")} }`;
  return `give the format ${text}, which on the command line is --price-format '${text}'.`;
}
