/** Where a file keeps what. Columns count from 0. */
export interface Header {
  delimiter: string;
  /** The header's row, or 0 where the format gave the names. */
  row: number;
  labels: readonly string[];
  /** Each column's usual name, or else the `spelling` of its label. Without one it is left out. */
  names: readonly string[];
  date: number;
  close: number;
  /** A column of times, and the most digits of those without colons, such as 930. */
  clock?: number;
  digits?: number;
}

/** The columns that must hold a price in every row. */
export const PRICE_COLUMNS = ["open", "high", "low", "close", "adjclose"];

const ADJUSTED = new Map(Object.entries({ adjclose: "close", adjopen: "open", open: "rawopen" }));

/** What exports call the usual columns. Where a file has several of a list, the first counts. */
const ALIASES: Record<string, string> = {
  date:
    "date datetime timestamp tradedate pricedate opentime timeopen gmttime localtime datum fecha " +
    "data dato tarih дата 日期 日付 날짜 observationdate unix unixtimestamp snappedat time day t",
  clock: "time uhrzeit zeit heure hora ora tijd время 时间",
  open:
    "open opening eröffnung eröffnungskurs erster ouverture ouv apertura abertura otwarcie " +
    "открытие 开盘 始値 시가 o",
  high: "high hoch höchstkurs haut plushaut máximo máxima massimo hoog najwyższy najwyzszy 最高 高値 고가 h",
  low: "low tief tiefstkurs bas plusbas mínimo mínima minimo laag najniższy najnizszy 最低 安値 저가 l",
  close:
    "close closelast closing last lasttraded schluss schlusskurs zuletzt clôture dernier cierre " +
    "último fechamento chiusura slot slotkoers zamknięcie zamkniecie закрытие 收盘 終値 종가 " +
    "price kurs cours precio preço prezzo koers цена c",
  adjclose: "adjclose adjustedclose closeadj closeadjusted",
  adjopen: "adjopen adjustedopen openadj openadjusted",
  volume: "volume vol volumen wolumen объем 成交量 出来高 거래량 v",
};

/** A label without case, spaces or punctuation: `Adj Close` is `adjclose`. */
export function columnName(label: string): string {
  return label.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

/** The same with the signs that tell `+DI` from `-DI`, and `Change` from `Change %`. */
export function spelling(label: string): string {
  return label.toLowerCase().replace(/[\s'"]/g, "");
}

/** Accented letters do not count, since an ANSI file has lost them by the time it is text. */
function aliasKey(label: string): string {
  if (label.length > 100 || /[%±]/.test(label)) return "";
  return columnName(label).replace(/[à-ɏ]|(?<=.)price$|^\d(?=\D)/g, "");
}

const KEYS = Object.entries(ALIASES).map(
  ([name, aliases]) => [name, aliases.split(" ").map(aliasKey)] as const,
);

/** The header that these cells are, if they name a closing price. */
export function readHeader(labels: readonly string[], row = 0): Header | undefined {
  const whole = labels.map(aliasKey);
  const withoutUnit = labels.map((label) => aliasKey(label.replace(/[([][^([%]*$/, "")));
  const names = labels.map((label) => columnName(label) && spelling(label));
  const found: Record<string, number | undefined> = {};
  for (const [name, aliases] of KEYS) {
    const alias = aliases.find((one) => whole.includes(one) || withoutUnit.includes(one));
    const keys = whole.includes(alias!) ? whole : withoutUnit;
    const column = keys.indexOf(alias!);
    if (column < 0 || column === found.date) continue;
    found[name] = column;
    // Rivals for a price all take its name, so that they are refused if they differ.
    keys.forEach((key, i) => key === alias && PRICE_COLUMNS.includes(name) && (names[i] = name));
    names[column] = name === "clock" ? "time" : name;
  }
  // pandas leaves its index unnamed, and yfinance calls it "Price".
  const { date = 0, clock } = found;
  // Beside a date, a lone column is the price, whatever its name: FRED calls it after the series.
  const isLone = labels.length === 2 && Object.keys(found).join() === "date";
  const lone = isLone && /^\p{L}[^%]*$/u.test(labels[1 - date]) ? 1 - date : undefined;
  const close = found.close ?? found.adjclose ?? lone;
  if (close === undefined || close === date) return undefined;
  // Without the raw close, nothing tells how to bring a raw open to the adjusted one's scale.
  const meant = close === found.adjclose ? ADJUSTED : new Map([[names[close], "close"]]);
  const renamed = names.map((name, i) => (i === date ? "date" : (meant.get(name) ?? name)));
  return { delimiter: ",", row, labels, names: renamed, date, clock, close };
}

/** The format that reads a file without one of its columns. */
export function without({ names }: Header, column: number): { columns: string[] } {
  return { columns: names.map((name, i) => (i === column ? "" : name.slice(0, 40))) };
}
