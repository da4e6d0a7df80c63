export type DecimalMark = "." | ",";

/** NaN if a cell is not wholly a number. Its unit is a currency or `%`; `1.5M` is abbreviated. */
type Amount = { value: number; unit?: string; isAbbreviated?: boolean };

const MISSING = /^(|[-–—.?]|--|null|none|nan|n[/.]?a\.?|#\S{1,15})$/i;
/** U+FFFD is what is left of £, € or a no-break space in ANSI. */
const CURRENCY = String.raw`(?:US|R|HK|[AC])\$|USD|EUR|GBP|CHF|[\p{Sc}\uFFFD]`;
const SPACE = String.raw`[\s\uFFFD]`;
const POWERS: Record<string, number> = { k: 3, m: 6, b: 9, t: 12 };

/** Digits are grouped in threes by one sign throughout, or as in India. */
const spelled = (mark: string, group: string): RegExp =>
  new RegExp(
    String.raw`^([-+−–]?)(?:(${CURRENCY})${SPACE}?)?([-+−–]?)` +
      String.raw`(\d*|[1-9]\d{0,2}([${group}'’\s\uFFFD])\d{3}(?:\5\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}(?<!${mark}.*))` +
      String.raw`(?:${mark}(\d+))?(?:e([-+]?\d{1,3})|\s?([kmbt]))?(?:${SPACE}??(%|${CURRENCY}))?$`,
    "iu",
  );
const SPELLINGS = { ".": spelled("\\.", ","), ",": spelled(",", ".") };
const PLAIN = { ".": /^-?\d+(?:\.\d+)?$/, ",": /^-?\d+(?:,\d+)?$/ };

/** Whether a cell is empty, or says that it has no value. */
export function isMissing(cell: string): boolean {
  return !(cell[0] >= "0" && cell[0] <= "9") && MISSING.test(cell);
}

/** A number as a spreadsheet or a broker writes it, such as `$1,234.50`, `(3)` or `1,2M`. */
export function readNumber(cell: string, mark: DecimalMark): Amount {
  if (cell.length > 64) return { value: NaN };
  if (PLAIN[mark].test(cell))
    return { value: parseFloat(mark === "," ? cell.replace(",", ".") : cell) };
  const match = SPELLINGS[mark].exec(cell.replace(/^\((.*)\)$/, "-$1"));
  if (!match) return { value: NaN };
  const [, early, before, late, whole, group, fraction = "", exponent = "0", suffix, after] = match;
  const sign = (early + late).replace(/[−–]/, "-");
  const digits = whole.replaceAll(group ?? ",", "");
  const value = +`${sign}${digits}.${fraction}e${suffix ? POWERS[suffix.toLowerCase()] : exponent}`;
  const isNumber = Number.isFinite(value) && !(before && after);
  return isNumber ? { value, unit: before ?? after, isAbbreviated: !!suffix } : { value: NaN };
}

/** The number with either decimal mark, for what has to be judged before the mark is known. */
export function sizeOf(cell = ""): number {
  const { value } = readNumber(cell, ".");
  return Number.isNaN(value) ? readNumber(cell, ",").value : value;
}
