export type DecimalMark = "." | ",";

/** What a number's spelling says about the file's decimal mark. */
export type Evidence = DecimalMark | "none" | "ambiguous";

const MISSING = /^(|[-–—.?]|--|null|none|nan|n[/.]?a\.?|#\S{1,15})$/i;
/** Spaces and apostrophes group digits. U+FFFD is what is left of € or a no-break space in ANSI. */
const DECORATION =
  /^(?:US|R|HK|[AC])\$|^(?:USD|EUR|GBP|CHF)|(?:USD|EUR|GBP|CHF)$|[\s'’\p{Sc}\uFFFD]/gu;
const NUMBER = /^([-+]?)([\d.,]+)(e[-+]?\d{1,3})?([kmbt%]?)$/i;
const POWERS: Record<string, number> = { "": 0, "%": 0, k: 3, m: 6, b: 9, t: 12 };
const LONGEST = 64;

const SPELLINGS = {
  ".": /^(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?$/,
  ",": /^(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?$/,
};
const PLAIN = { ".": /^-?\d+(?:\.\d+)?$/, ",": /^-?\d+(?:,\d+)?$/ };

/** Whether a cell is empty, or says that it has no value. */
export function isMissing(cell: string): boolean {
  return MISSING.test(cell);
}

/** A number as a spreadsheet or a broker writes it, such as `$1,234.50` or `1,2M`; otherwise NaN. */
export function readNumber(cell: string, mark: DecimalMark): number {
  if (cell.length > LONGEST) return NaN;
  if (PLAIN[mark].test(cell)) return Number(mark === "," ? cell.replace(",", ".") : cell);

  const bare = cell.replace(DECORATION, "").replace(/^\((.*)\)$|^[−–](.*)$/, "-$1$2");
  const [, sign, digits, exponent, suffix] = NUMBER.exec(bare) ?? [];
  if (digits === undefined || !SPELLINGS[mark].test(digits)) return NaN;
  const plain =
    mark === "." ? digits.replaceAll(",", "") : digits.replaceAll(".", "").replace(",", ".");
  const power = Number(exponent?.slice(1) ?? 0) + POWERS[suffix.toLowerCase()];
  const value = Number(`${sign}${plain}e${power}`);
  return Number.isFinite(value) ? value : NaN;
}

/** `12,5` shows a decimal comma, `12` shows nothing, and `1.234` could be either of two numbers. */
export function evidenceOf(cell: string): Evidence {
  const [point, comma] = [readNumber(cell, "."), readNumber(cell, ",")];
  if (Object.is(point, comma)) return "none";
  return Number.isNaN(comma) ? "." : Number.isNaN(point) ? "," : "ambiguous";
}
