import { readFileSync } from "node:fs";
import fc from "fast-check";
import { OptionError, parsePrices, readPrices } from "steady-rl/vec-env";
import { describe, expect, test } from "vitest";
import { DAY, SP500 } from "../../support/prices.js";

const lines = (...rows: string[]) => `${rows.join("\n")}\n`;
const iso = (time: number) => new Date(time).toISOString();
const withDates = (...dates: string[]) => lines("date;close", ...dates.map((date) => `${date};1`));
const timesOf = (text: string, format = {}) => Array.from(parsePrices(text, format).times, iso);

/** Friday 12, and then Tuesday 16 and Wednesday 17 January 2024, in the shape of real exports. */
const EXPORTS = {
  Yahoo: lines(
    "Date,Open,High,Low,Close,Adj Close,Volume",
    "2024-01-12,1200.25,1300,1100,1234.5,1234.5,1500000",
    "2024-01-15,null,null,null,null,null,null",
    "2024-01-16,1230,1300,1100,1240,1240,2000000",
    "2024-01-17,1241,1300,900,999.75,999.75,0",
  ),
  yfinance: lines(
    "Price,Close,Open,Volume",
    "Ticker,7203.T,7203.T,7203.T",
    "Date,,,",
    "2024-01-12 00:00:00+09:00,1234.5,1200.25,1500000",
    "2024-01-16 00:00:00+09:00,1240.0,1230.0,2000000",
    "2024-01-17 00:00:00+09:00,999.75,1241.0,0",
  ),
  pandas: lines(
    ",open,close,volume",
    "2024-01-12,1200.25,1234.5,1.5e+06",
    "2024-01-16,1230,1240,2e6",
    "2024-01-17,1241,999.75,0",
  ),
  Nasdaq: lines(
    "Date,Close/Last,Volume,Open",
    "01/17/2024,$999.75,0,$1241.00",
    '01/16/2024,"$1,240.00",2000000,$1230.00',
    "01/12/2024,$1234.50,1500000,$1200.25",
  ),
  "Investing.com": lines(
    '\uFEFF"Date","Price","Open","Vol.","Change %"',
    '"Jan 17, 2024","999.75","1,241.00","0.00K","-19.38%"',
    '"Jan 16, 2024","1,240.00","1,230.00","2.00M","0.45%"',
    '"Jan 12, 2024","1,234.50","1,200.25","1.50M","1.00%"',
  ),
  Barchart: lines(
    "Symbol,Time,Open,Last,Volume",
    "SPY,1/17/24,1241,999.75,0",
    "SPY,1/16/24,1230,1240,2000000",
    "SPY,1/12/24,1200.25,1234.5,1500000",
    '"Downloaded from Barchart.com as of 01-18-2024 09:15am CST"',
  ),
  Stooq: lines(
    "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<CLOSE>,<VOL>",
    "X.US,D,20240112,000000,1200.25,1234.5,1500000",
    "X.US,D,20240116,000000,1230,1240,2000000",
    "X.US,D,20240117,000000,1241,999.75,0",
  ),
  "Stooq, in Polish": lines(
    "Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen",
    "2024-01-12,1200.25,1300,900,1234.5,1500000",
    "2024-01-16,1230,1300,900,1240,2000000",
    "2024-01-17,1241,1300,900,999.75,0",
  ),
  "MetaTrader, in UTF-16": Buffer.from(
    "\uFEFF<DATE>\t<TIME>\t<OPEN>\t<CLOSE>\t<VOL>\r\n" +
      "2024.01.12\t00:00:00\t1200.25\t1234.50\t1500000\r\n" +
      "2024.01.16\t00:00:00\t1230.00\t1240.00\t2000000\r\n" +
      "2024.01.17\t00:00:00\t1241.00\t999.75\t0\r\n",
    "utf16le",
  ),
  TradingView: lines(
    "time,open,close,Plot,Plot,+DI,-DI,Volume",
    "1705017600,1200.25,1234.5,NaN,NaN,1,2,1500000",
    "1705363200,1230,1240,1,2,1,2,2000000",
    "1705449600,1241,999.75,1,3,1,2,0",
  ),
  "a spreadsheet, with a column of times and a total": lines(
    "Symbol,Date,Time,Open,Close,Open %,Volume,Signal",
    "X,45303,12:00 AM,1200.25,1234.5,1%,1500000,BUY",
    "x,45307,12:00\u202fAM,1230,1240,1%,2000000,BUY",
    ",45308,0:00,1241,999.75,1%,0,SELL",
    "Total,,,3671.25,3474.25,,3500000,",
  ),
  "a crypto exchange": lines(
    "https://www.example.com",
    "open_time,symbol,open,close,volume,close_time",
    "1705017600000,BTCUSDT,1200.25,1234.5,1500000,1705103999999",
    "1705363200000000,BTCUSDT,1230,1240,2000000,1705449599999",
    "1705449600,BTCUSDT,1241,999.75,0,1705535999999",
  ),
  "German Excel, in ANSI": Buffer.from(
    lines(
      "sep=;",
      'Kurse der "Beispiel AG";;;',
      ";;;",
      "Datum;Eröffnung;Schlusskurs (EUR);Volumen",
      "12.01.2024;1.200,25 \x80;1.234,50 \x80;1.500.000",
      "16.01.2024;1.230;1.240;2,00E+06",
      ";;;",
      "17.01.2024;1.241;999,75;0",
      "Summe;;;3.500.000",
    ),
    "latin1",
  ),
  "French Excel": lines(
    "DATE;OUVERTURE;CLÔTURE;VOLUME",
    "12-janv.-24;1\u202f200,25;1\u00a0234,5;1 500 000",
    "mardi 16 janvier 2024;1230;1240;2 000 000",
    "17/01/2024;1241;999,75;0",
  ),
  "Swiss Excel, with serial dates":
    "date;open;close;volume\r45303;1'200.25;1’234.5;1'500'000\r45307;1'230;1'240;2'000'000\r45308;1'241;999.75;0",
  "an Indian exchange": lines(
    "Date ,OPEN ,close ,VOLUME ",
    '12-Jan-2024,"1,200.25","1,234.50","15,00,000"',
    '16-JAN-2024, 1230, "1240","20,00,000"',
    "17-Jan-2024,1241,999.75,0,",
  ),
  "Japanese Excel": lines(
    "日付,始値,終値,出来高",
    "2024年1月12日,1200.25,1234.5,1500000",
    "2024/1/16,1230,1240,2000000",
    "日付,始値,終値,出来高",
    "2024/01/17 0:00,1241,999.75,0",
  ),
};

test.each(Object.entries(EXPORTS))("reads a file from %s as a clean one", (_, contents) => {
  const { times, columns } = parsePrices(contents);
  expect([...times]).toEqual([12, 16, 17].map((day) => Date.UTC(2024, 0, day)));
  expect([...columns.open]).toEqual([1200.25, 1230, 1241]);
  expect([...columns.close]).toEqual([1234.5, 1240, 999.75]);
  expect([...columns.volume]).toEqual([1_500_000, 2_000_000, 0]);
});

test("reads twenty years of the S&P 500, whose holidays are not gaps", async () => {
  const { times, columns } = await readPrices(SP500);
  const rows = readFileSync(SP500, "utf8").trim().split("\n").slice(1);
  expect([...times]).toEqual(rows.map((row) => Date.parse(row.slice(0, 10))));
  expect([...columns.adjclose]).toEqual(rows.map((row) => Number(row.split(",")[5])));
});

test("keeps other columns of numbers, with NaN for their empty cells, and leaves out text", () => {
  const text = lines(
    "Day,Note,RSI (14),SP500 Close,Close",
    "2024-01-02,hm,,1,2",
    "2024-01-03,7,(4),1,3",
  );
  const { columns } = parsePrices(text);
  expect(Object.keys(columns)).toEqual(["rsi14", "sp500close", "close"]);
  expect([...columns.rsi14]).toEqual([NaN, -4]);
});

test.each([
  ["Change,Change %", ["change", "change%"]],
  ["+DI,-DI", ["+di", "-di"]],
  ["BB (2.0),BB (20)", ["bb(2.0)", "bb(20)"]],
  ["EMA,EMA", ["ema#3", "ema#4"]],
  ["Close %,Open (%)", ["close%", "open(%)"]],
  ["Close (prev),Close (adj)", ["closeprev", "adjclose"]],
])("the columns %s both load", (labels, names) => {
  const { columns } = parsePrices(
    lines(`Date,Close,${labels}`, "2024-01-02,1,2,3", "2024-01-03,1,2,3"),
  );
  expect(Object.keys(columns)).toEqual(["close", ...names]);
  expect(Object.values(columns).map(([first]) => first)).toEqual([1, 2, 3]);
});

test("MetaTrader's header settles that a point is the decimal mark, but not that a comma is none", () => {
  const text = lines(
    "<DATE>\t<CLOSE>\t<TICKVOL>",
    "2024.01.15\t150.125\t90",
    "2024.01.16\t150.250\t80",
  );
  expect([...parsePrices(text).columns.close]).toEqual([150.125, 150.25]);
  expect(() => parsePrices(text.replaceAll("150.", "150,"))).toThrow(/ambiguous number/);
});

test("never pairs a raw open with an adjusted close", () => {
  const read = (header: string) =>
    parsePrices(lines(header, "2024-01-02,100,49,50", "2024-01-03,100,49,50")).columns;
  expect(Object.keys(read("Date,Open,Volume,Adj Close"))).toEqual(["rawopen", "volume", "close"]);
  expect([...read("Date,Open,Adj Open,Adj Close").open]).toEqual([49, 49]);
});

test("takes a lone column for the price, and names for a file without a header", () => {
  const fred = lines("observation_date,SP500", "2024-01-12,5", "2024-01-15,.", "2024-01-16,6");
  expect([...parsePrices(fred).columns.close]).toEqual([5, 6]);
  const bare = lines("1705017600,1,2", "1705017660,2,3");
  expect(() => parsePrices(bare)).toThrow(/no row names a date and a closing price.*columns:/);
  expect([...parsePrices(bare, { columns: ["time", "open", "close"] }).columns.close]).toEqual([
    2, 3,
  ]);
});

describe("dates", () => {
  test.each([
    ["2024-03-15T14:30:00Z", "2024-03-15T14:30:00.000Z"],
    ["2024-03-15 14:30:00.25", "2024-03-15T14:30:00.250Z"],
    ["2024-03-15 09:30:00-05:00", "2024-03-15T14:30:00.000Z"],
    ["15.03.2024 20:00:00.000 GMT+0530", "2024-03-15T14:30:00.000Z"],
    ["3/15/2024 2:30 PM", "2024-03-15T14:30:00.000Z"],
    ["3/15/2024 12:30:00 a.m.", "2024-03-15T00:30:00.000Z"],
    ["2024-03-15 PM 2:30:00", "2024-03-15T14:30:00.000Z"],
    ["2024-03-15 AM 12:30", "2024-03-15T00:30:00.000Z"],
    ["2024-03-15 09:30-05", "2024-03-15T14:30:00.000Z"],
    ["Mar 15, 2024, 2:30\u202fPM", "2024-03-15T14:30:00.000Z"],
    ["1er mars 2024", "2024-03-01T00:00:00.000Z"],
    ["15 марта 2024 г.", "2024-03-15T00:00:00.000Z"],
    ["2024. 3. 15.", "2024-03-15T00:00:00.000Z"],
    ["15 de março de 2024", "2024-03-15T00:00:00.000Z"],
    ["2024-03-15 (Fri)", "2024-03-15T00:00:00.000Z"],
    ["2024/03/15(金)", "2024-03-15T00:00:00.000Z"],
    ["2024年03月15日 星期五", "2024-03-15T00:00:00.000Z"],
    ["2024.03.15 (금)", "2024-03-15T00:00:00.000Z"],
    ["Fri 15 Mar '24", "2024-03-15T00:00:00.000Z"],
    ["Mar 15, '24", "2024-03-15T00:00:00.000Z"],
    ["15th of March 2024", "2024-03-15T00:00:00.000Z"],
    ["15.03.2024г.", "2024-03-15T00:00:00.000Z"],
    ["15.03.2024 r.", "2024-03-15T00:00:00.000Z"],
    ["15 / 03 / 2024", "2024-03-15T00:00:00.000Z"],
    ["2024_03_15", "2024-03-15T00:00:00.000Z"],
    ["2024–03–15", "2024-03-15T00:00:00.000Z"],
    ["2024Mar15", "2024-03-15T00:00:00.000Z"],
    ["2024-03-15Z", "2024-03-15T00:00:00.000Z"],
    ["2024-03-15 02-PM", "2024-03-15T14:00:00.000Z"],
    ["20240315  10:30:00 US/Eastern", "2024-03-15T14:30:00.000Z"],
    ["2024-01-15 12:30 America/New_York", "2024-01-15T17:30:00.000Z"],
    ["2024-03-15 3:30 PM CET", "2024-03-15T14:30:00.000Z"],
    ["20240315 143000", "2024-03-15T14:30:00.000Z"],
    ["45366.6041666667", "2024-03-15T14:30:00.000Z"],
    ["Friday, March 15th, 2024", "2024-03-15T00:00:00.000Z"],
    ["15. Mrz 24", "2024-03-15T00:00:00.000Z"],
    ["mar., 15 ago. 2023", "2023-08-15T00:00:00.000Z"],
    ["15-Dec-99", "1999-12-15T00:00:00.000Z"],
    ["15-Dec-62", "1962-12-15T00:00:00.000Z"],
    ["1900000000", "2030-03-17T17:46:40.000Z"],
  ])("%s", (date, expected) => {
    expect(timesOf(withDates("1950-01-01", date))[1]).toBe(expected);
  });

  test.each([
    ["11-03", "00:30 EDT,01:10 EDT,01:50 EDT,01:30 EST,02:10 EST", "04:30"],
    ["11-03", "00:30 ET,01:10 ET,01:50 ET,01:30 ET,02:10 ET", "04:30"],
    ["03-10", "00:30 ET,01:10 ET,01:50 ET,03:30 ET,04:10 ET", "05:30"],
  ])("keep their order and their spacing when the clocks change: %s %s", (day, clocks, first) => {
    const rows = clocks.split(",").map((clock, i) => `2024-${day} ${clock};${i + 1}`);
    const start = Date.parse(`2024-${day}T${first}Z`);
    for (const inFile of [rows, rows.toReversed()]) {
      const { times, columns } = parsePrices(lines("date;close", ...inFile));
      expect([...times]).toEqual(rows.map((_, i) => start + i * 40 * 60_000));
      expect([...columns.close]).toEqual([1, 2, 3, 4, 5]);
    }
  });

  test("ticks with no zone are refused where the clocks go back, and sorted on another day", () => {
    const clocks = ["00:50", "01:20", "01:50", "01:15", "01:45", "02:15"];
    const rowsOn = (day) => clocks.map((clock, i) => `2024-11-${day} ${clock},${i + 1}`);
    const parse = (rows) => parsePrices(lines("date,close", ...rows), { maxGap: 1 });
    expect(() => parse(rowsOn("03"))).toThrow(/row 5.*clocks went back/);
    expect(() => parse(rowsOn("03").toReversed())).toThrow(/clocks went back/);
    expect([...parse(rowsOn("04")).columns.close]).toEqual([1, 4, 2, 5, 3, 6]);
  });

  test.each([
    ["959", "1000", "09:59:00"],
    ["9", "10", "09:00:00"],
    ["5900", "10000", "00:59:00"],
  ])("the times %s and %s are read alike", (one, other, expected) => {
    const text = lines("Date,Time,Close", `2024-01-15,${one},1`, `2024-01-15,${other},2`);
    expect(timesOf(text)[0]).toBe(`2024-01-15T${expected}.000Z`);
  });

  test.each([
    ...["2024-01-15 오후 1:30:00", "2024-01-15 下午 1:30:00", "2024-01-15 午後 1:30"],
    ...["2024-01-1O", "2O24-01-15", "2024-01-l5", "2024-01-15?", "~2024-01-15", "2024-01/15"],
    ...["2024-01-15 noon", "2024-01-15 13:30 AM", "2024-01-15 AM 1:30 PM", "2024-01-15 0:30 PM"],
    ...["2024-01-15 09:30-16:00", "2024-01-15 09:30 CST", "before 15 Jan 2024", "Tue 2024-01-15"],
    ...["15 Jan Feb 2024", "Q1 Jan 2024", "2024011509", "70108", "2024/01/15(金)"],
  ])("%s is refused, since not all of it is understood", (date) => {
    const text = withDates("2024-01-10", date);
    expect(() => parsePrices(text, { maxGap: Infinity })).toThrow(/row 3, column 1/);
  });

  test.each(["오후 1:30:00", "1:3O", "noon", "", "2460", "13:30 AM"])(
    "the time %j is refused in a column of its own too",
    (time) => {
      const text = lines("Date,Time,Close", "2024-01-15,0930,1", `2024-01-16,${time},2`);
      expect(() => parsePrices(text)).toThrow(/row 3, column 2 .*needs a time/);
    },
  );

  test("a column of times may have PM first, and stand beside a date at midnight", () => {
    const rows = ["2024-01-15 00:00:00,AM 11:30,1", "2024-01-15 00:00:00,PM 1:30,2"];
    expect(timesOf(lines("Date,Time,Close", ...rows))).toEqual([
      "2024-01-15T11:30:00.000Z",
      "2024-01-15T13:30:00.000Z",
    ]);
  });

  test("a column of AM and PM that would change the times is refused", () => {
    const file = (...times: string[]) =>
      lines("Date,Time,Half,Close", ...times.map((time) => `2024-01-15,${time},1`));
    expect(() => parsePrices(file("1:30,PM", "1:31,PM"))).toThrow(/row 2, column 3 .*1:30 PM/);
    expect(() => parsePrices(file("11:59,p.m.", "12:00,a.m."))).toThrow(/row 2, column 3/);
    expect(timesOf(file("11:30,AM", "12:30,PM", "13:30,PM"))[2]).toBe("2024-01-15T13:30:00.000Z");
    const columns = ["date", "time", "", "close"];
    expect(timesOf(file("1:30,PM", "1:31,PM"), { columns })[0]).toBe("2024-01-15T01:30:00.000Z");
  });

  test("a split is no second asset, though a column first changes with it", () => {
    const rows = ["2024-01-02,0,none,400", "2024-01-03,0,none,401", "2024-01-04,4,split,100"];
    expect(timesOf(lines("Date,Splits,Event,Close", ...rows))).toHaveLength(3);
  });

  test("an ambiguous one is refused, unless a later row or the format settles it", () => {
    const text = withDates("01/01/2024", "01/02/2024", "01/03/2024");
    expect(() => parsePrices(text)).toThrow(
      /row 3, column 1 \("date"\) has the ambiguous date "01\/02\/2024": it could be 2024-02-01 or 2024-01-02.*dateOrder: "dmy"/,
    );
    expect(timesOf(text, { dateOrder: "dmy" })[1]).toMatch("2024-02-01");
    expect(timesOf(text, { dateOrder: "mdy" })[1]).toMatch("2024-01-02");
    expect(timesOf(withDates("11/01/2024", "12/01/2024", "13/01/2024"))[0]).toMatch("2024-01-11");
    expect(timesOf(withDates("01.02.24", "01.03.24"))[0]).toMatch("2024-02-01");
    expect(timesOf(withDates("01.02.2024", "01.03.2024"), { dateOrder: "mdy" })[0]).toMatch(
      "2024-01-02",
    );
  });
});

describe("gaps", () => {
  /** The times from `start` on, `step` apart, that `isOpen` keeps. */
  const series = (start: string, step: number, count: number, isOpen: (at: Date) => boolean) =>
    Array.from({ length: count }, (_, i) => new Date(Date.parse(start) + i * step))
      .filter(isOpen)
      .map((at) => at.toISOString());
  const isWeekday = (at: Date) => at.getUTCDay() % 6 !== 0;
  const without = (all: string[], from: string, to: string) =>
    withDates(...all.filter((time) => time < from || time >= to));
  const shares = series("2023-01-02", DAY, 365, isWeekday);
  const sessions = series(
    "2023-01-02",
    3_600_000,
    500,
    (at) => isWeekday(at) && [9, 10, 11, 13, 14].includes(at.getUTCHours()),
  );
  const coins = series("2023-01-02", DAY, 100, () => true);

  test.each([
    ["Easter", without(shares, "2023-04-07", "2023-04-11")],
    ["the lunar new year in Taiwan", without(shares, "2023-01-18", "2023-01-30")],
    ["China's golden week", without(shares, "2023-09-29", "2023-10-09")],
    ["Eid in Indonesia", without(shares, "2023-04-19", "2023-04-26")],
    ["nights and lunch breaks", withDates(...sessions)],
    ["months", withDates("2023-01-31", "2023-02-28", "2023-03-31", "2023-04-28")],
  ])("%s: none", (_, text) => {
    expect(() => parsePrices(text)).not.toThrow();
  });

  test.each([
    [
      without(shares, "2023-03-06", "2023-03-13"),
      /row 47, column 1 .*2023-03-13, after a gap of 10 days since 2023-03-03 in row 46/,
    ],
    [without(shares, "2023-04-20", "2023-05-20"), /gap of 33 days/],
    [
      without(sessions, "2023-01-03T10", "2023-01-03T11"),
      /row 8, .*gap of 2 hours.*usually 1 hour apart/,
    ],
    [without(coins, "2023-01-07", "2023-01-08"), /row 7, .*gap of 2 days/],
  ])("missing rows are one, which the maxGap that is advised allows: %#", (text, message) => {
    expect(() => parsePrices(text)).toThrow(message);
    const read = (): unknown => parsePrices(text, { maxGap: Infinity });
    expect(read).not.toThrow();
    try {
      parsePrices(text);
    } catch (error) {
      const maxGap = Number(/maxGap: ([\d.]+)/.exec(String(error))![1]);
      expect(() => parsePrices(text, { maxGap })).not.toThrow();
    }
  });
});

describe("refuses", () => {
  const file = (...rows: string[]) =>
    lines("My prices", "", "Date;Open;Close", "2024-01-02;1;2", ...rows);

  test.each([
    [
      file("2024-01-03;1;2", "", "2024-01-02;1;3"),
      /row 7, column 1 \("Date"\) has 2024-01-02, a duplicate of row 4/,
    ],
    [file("2024-01-03;1;"), /row 5, column 3 \("Close"\) has a gap.*skipEmpty/],
    [file("2024-01-03;1;soon"), /row 5, column 3 \("Close"\) has "soon" but needs a number/],
    [file("2024-01-03;1;0"), /row 5, column 3 .* needs? prices above 0/],
    [file("2024-02-30;1;2"), /row 5, column 1 .*"2024-02-30" but needs a date/],
    [file("tomorrow;1;2", "2024-01-04;1;2"), /row 5, column 1 .*"tomorrow"/],
    [file("########;1;2", "# A note", "2024-01-04;1;2"), /row 5, column 1 .*"########"/],
    [file("2024-01-03 09:15 IST;1;2"), /row 5, column 1 .*time zone is unknown/],
    [file("2024-01-03 09:15 Moon/Base;1;2"), /row 5, column 1 .*time zone is unknown/],
    [file("2024-01-03;1"), /row 5, column 3 .*cut short/],
    [file("2024-01-03;1;2;5"), /row 5, column 4 is beyond the 3/],
    [
      file("2024-01-03;1;2.125"),
      /row 5, column 3 .*ambiguous number "2.125": it could be 2.125 or 2125/,
    ],
    [
      file("2024-01-03;1.5;2,5"),
      /row 5, column 3 .*"2,5", but "1.5" in row 5 has the decimal mark "."/,
    ],
    [file('2024-01-03;"1;2', "2024-01-04;1;2"), /row 5 opens a quote/],
    [withDates("13/01/2024", "01/14/2024"), /row 3, .*not that of "13\/01\/2024" in row 2/],
    [
      lines("Date,Close,Close", "2024-01-02,1,2", "2024-01-03,1,2"),
      /columns 2 and 3 are both called "close"/,
    ],
    [file("2024-01-03;1;2", "tomorrow;1;2"), /row 6, column 1 .*"tomorrow"/],
    [file("Date;Close;Close", "2024-01-03;1;2"), /row 5, column 1 .*"Date"/],
    [file("2024-01-03;1;2", "2024-01-04:1;2"), /row 6, column 1 .*"2024-01-04:1"/],
    [file("2024-01-03;1;12 34"), /row 5, column 3 .*"12 34" but needs a number/],
    [file("2024-01-03;1;1$2"), /row 5, column 3 .*"1\$2" but needs a number/],
    [file("2024-01-03;1;1'2"), /row 5, column 3 .*needs a number/],
    [file("2024-01-03;1;2b"), /row 5, column 3 .*"2b" but needs a price/],
    [file("2024-01-03;1;2%"), /row 5, column 3 .*"2%" but needs a price/],
    [file("2024-01-03;1;$2", "2024-01-04;1;€2"), /row 6, column 3 .*earlier rows are in \$/],
    [lines("Date,Close,Volume", "2024-01-02,1,1O0", "2024-01-03,1,100"), /row 2, column 3/],
    [withDates("2024-01-15 09:30-05:00", "2024-01-15 10:30"), /row 3, .*time zone/],
    [
      withDates(...[11, 12, 1, 2].map((hour) => `2024-01-15 ${hour}:30`), "2024-01-16 11:30"),
      /row 4, .*PM were missing/,
    ],
    [withDates("24.01.15", "24.01.16"), /ambiguous date .*dateOrder: "ymd"/],
    [withDates("070108", "070109"), /ambiguous date "070108": it could be 2007-01-08/],
    [withDates("201001", "201002"), /ambiguous date "201001"/],
    [lines("Date,Close (A),Close (B)", "2024-01-02,1,2", "2024-01-03,1,2"), /both called "close"/],
    [file(), /only one row/],
    ["", /no row names a date/],
    ["PK\x03\x04\0\0", /not text/],
  ])("%#: %j", (text, message) => {
    expect(() => parsePrices(text)).toThrow(message);
  });

  test.each([
    ["Symbol", "AAPL", "MSFT", 186],
    ["<TICKER>", "GOOG", "GOOGL", 186],
    ["Name", "Apple", "Microsoft", 186],
    ["ts_code", "7203", "6758", 186],
    ["Wertpapier", "AAPL", "MSFT", 390],
    ["Aktie", "Apple", "Microsoft", 390],
    ["Market", "btcusd", "ethusd", 25],
    ["Underlying", "AAPL", "MSFT", 186],
    ["代码", "600519", "600036", 30],
  ])("a second asset in the column %s", (label, one, other, price) => {
    const rows = [`2024-01-02,${one},184`, `2024-01-03,${one},185`, `2024-01-04,${other},${price}`];
    expect(() => parsePrices(lines(`Date,${label},Close`, ...rows))).toThrow(
      /row 4, column 2 .*one asset/,
    );
  });

  test("but takes what the format settles", async () => {
    const text = file("2024-01-03;1;", "2024-01-04;1;2.125");
    expect(parsePrices(text, { skipEmpty: true, decimal: "," }).columns.close[1]).toBe(2125);
    expect(() => parsePrices(text, { dayFirst: true } as object)).toThrow(
      /has no option "dayFirst"/,
    );
    await expect(readPrices("nowhere.csv")).rejects.toThrow(/nowhere.csv: there is no such file/);
  });
});

test("a damaged file gives sound prices or a message, whatever the damage", () => {
  const token = fc.oneof(
    fc.constantFrom(...'",;\t\n\r./-: 0919eE#=', "", "null", "1e999", "__proto__", "\uFEFF", "\0"),
    fc.array(fc.nat(0x10ffff), { maxLength: 4 }).map((codes) => String.fromCodePoint(...codes)),
    fc.string({ maxLength: 4 }),
    fc.tuple(fc.constantFrom(...'1, ("a.'), fc.nat(3000)).map(([one, count]) => one.repeat(count)),
  );
  const edits = fc.array(fc.tuple(fc.nat(400), fc.nat(6), token), { minLength: 1, maxLength: 4 });
  let accepted = 0;
  const property = fc.property(fc.constantFrom(...Object.values(EXPORTS)), edits, (start, all) => {
    let bytes = Buffer.from(start);
    for (const [position, cut, text] of all) {
      const at = position % (bytes.length + 1);
      bytes = Buffer.concat([bytes.subarray(0, at), Buffer.from(text), bytes.subarray(at + cut)]);
    }
    try {
      const { times, columns } = parsePrices(bytes);
      accepted++;
      return (
        times.every((time, row) => Number.isFinite(time) && !(time <= times[row - 1])) &&
        columns.close.every((price) => price > 0 && price < Infinity) &&
        Object.values(columns).every(({ length }) => length === times.length)
      );
    } catch (error) {
      if (!(error instanceof OptionError)) throw error;
      return error.message.length < 600;
    }
  });
  fc.assert(property, { seed: 0, numRuns: Number(process.env.STEADY_RL_FUZZ ?? 1000) });
  expect(accepted).toBeGreaterThan(20);
});
