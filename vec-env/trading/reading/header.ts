/** Where a file keeps what. Columns count from 0. */
export interface Header {
  delimiter: string;
  /** The cells as they were written, for messages. */
  labels: readonly string[];
  /** Each column's name in `Prices.columns`. */
  names: readonly string[];
  date: number;
  /** The time of day, where that has a column of its own. */
  clock: number | undefined;
  close: number;
}

/** The columns that must hold a price in every row. */
export const PRICE_COLUMNS = ["open", "high", "low", "close", "adjclose"];

/** What exports call the usual columns. Where a file has several of a list, the first counts. */
const ALIASES: Record<string, string> = {
  date:
    "date datetime timestamp tradedate pricedate opentime timeopen gmttime localtime datum fecha " +
    "data dato tarih дата 日期 日付 날짜 observationdate unix unixtimestamp snappedat time day t",
  clock: "time uhrzeit zeit heure hora ora tijd время 时间",
  open:
    "open opening eröffnung eröffnungskurs erster ouverture ouv apertura abertura otwarcie " +
    "открытие 开盘 始値 시가 o",
  high: "high hoch höchstkurs haut plushaut máximo máxima massimo hoog najwyższy 最高 高値 고가 h",
  low: "low tief tiefstkurs bas plusbas mínimo mínima minimo laag najniższy 最低 安値 저가 l",
  close:
    "close closelast closing last lasttraded schluss schlusskurs zuletzt clôture dernier cierre " +
    "último fechamento chiusura slot slotkoers zamknięcie закрытие 收盘 終値 종가 price kurs " +
    "cours precio preço prezzo koers цена c",
  adjclose: "adjclose adjustedclose closeadj closeadjusted",
  adjopen: "adjopen adjustedopen openadj openadjusted",
  volume: "volume vol volumen wolumen объем 成交量 出来高 거래량 v",
};

/** A column's name without case, spaces or punctuation: `Adj Close` is `adjclose`. */
export function columnName(label: string): string {
  return label.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

/** Accented letters do not count, since an ANSI file has lost them by the time it is text. */
function aliasKey(label: string): string {
  const withoutUnit = label.replace(/[([][^([]*$/, "") || label;
  return columnName(withoutUnit)
    .replace(/[à-ɏ]/g, "")
    .replace(/(?<=.)price$|^\d(?=\D)/, "");
}

const KEYS = Object.entries(ALIASES).map(
  ([name, aliases]) => [name, aliases.split(" ").map(aliasKey)] as const,
);

/** The header that these cells are, if they name a closing price. */
export function readHeader(labels: readonly string[], delimiter: string): Header | undefined {
  if (labels.length < 2) return undefined;
  const keys = labels.map((label) => (label.length > 100 ? "" : aliasKey(label)));
  const names = labels.map(columnName);
  const found: Record<string, number | undefined> = {};
  for (const [name, aliases] of KEYS) {
    const column = aliases.map((alias) => keys.indexOf(alias)).find((index) => index >= 0);
    if (column === undefined || column === found.date) continue;
    found[name] = column;
    names[column] = name;
  }
  // pandas leaves its index unnamed, and yfinance calls it "Price".
  const { date = 0, clock } = found;
  const close = found.close ?? found.adjclose ?? onlyOtherColumn(labels, found.date);
  if (close === undefined || close === date) return undefined;
  names[close] = "close";
  if (close === found.adjclose) {
    // Without the raw close, nothing tells how to bring a raw open to the adjusted one's scale.
    if (found.open !== undefined) names[found.open] = "rawopen";
    if (found.adjopen !== undefined) names[found.adjopen] = "open";
  }
  return { delimiter, labels, names, date, clock, close };
}

/** Beside a date, a lone column is the price, whatever its name: FRED calls it after the series. */
function onlyOtherColumn(labels: readonly string[], date: number | undefined): number | undefined {
  const isLone = labels.length === 2 && date !== undefined && /^\p{L}/u.test(labels[1 - date]);
  return isLone && !KEYS.some(([, aliases]) => aliases.includes(aliasKey(labels[1 - date])))
    ? 1 - date
    : undefined;
}
