import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PPO2, TradingEnv, readPrices } from "steady-rl";
import { parse } from "yaml";
import { expect, test } from "vitest";
import { dailyPrices, pricesCsv, randomPrices } from "../support/prices.js";
import { runCommand } from "../support/run-command.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const ADVICE = /give the format (\{.*\}), which on the command line is --price-format '(.*)'/;
const CLOSES = [101.125, 102.25, 103.375, 104.5];

/** Does what each error says, in its words for a program or for a command, until none is left. */
async function following<Result>(words: 1 | 2, attempt: (format: string) => Promise<Result>) {
  for (let format = "{}", count = 0; ; count++) {
    try {
      return { result: await attempt(format), count };
    } catch (error) {
      const advice = ADVICE.exec(String(error));
      if (!advice || count === 4) throw error;
      format = advice[words];
    }
  }
}

/** A flag's value as one argument of `runCommand`. */
const flag = (format: string) => format.replaceAll(" ", "\t");

/** The rows of 8 to 11 January 2024, with the opens 100, 101, 102 and 103. */
function file(header: string, row: (day: number, open: number, close: string) => string): string {
  const rows = CLOSES.map((close, i) => row(8 + i, 100 + i, close.toFixed(3)));
  return [header, ...rows].join("\n").trim();
}
const iso = (day: number) => new Date(Date.UTC(2024, 0, day)).toISOString().slice(0, 10);
const unix = (day: number) => Date.UTC(2024, 0, day) / 1000;
const two = (day: number) => iso(day).slice(-2);

const FILES: Record<string, string> = {
  "Binance's klines": file(
    "",
    (day, open, close) =>
      `${unix(day)}000000,${open}.00,110.00,90.00,${close},5.5,${unix(day + 1) - 1}999999,550.1,42,2.5,250.2,0`,
  ),
  "Coinbase's candles": file("", (day, open, close) => `${unix(day)},90,110,${open},${close},5`),
  "MetaTrader 4's history": file(
    "",
    (day, open, close) => `2024.01.${two(day)},00:00,${open},110,90,${close},5`,
  ),
  "a symbol, and bare times": file(
    "",
    (day, open, close) => `X;202401${two(day)};000000;${open}.0;110;90;${close};5`,
  ),
  "no header, and an open": file("", (day, open, close) => `${iso(day)},${open},${close}`),
  "a header that is not known": file(
    "Päivä;Avaus;Ylin;Alin;Päätös",
    (day, open, close) => `${day}.1.2024;${open},0;110;90;${close.replace(".", ",")}`,
  ),
  "Investing.com's in another language": file(
    "Tanggal,Terakhir,Pembukaan,Tertinggi,Terendah,Perubahan%",
    (day, open, close) => `${iso(day)},${close},${open},110,90,1%`,
  ),
  "dates of six digits": file(
    "Date,Open,Close",
    (day, open, close) => `2401${two(day)},${open},${close}`,
  ),
  "an empty column of prices": file(
    "Date,Open,High,Close",
    (day, open, close) => `${iso(day)},${open},,${close}`,
  ),
  "a symbol that was changed": file(
    "Date,Ticker,Open,Close",
    (day, open, close) => `${iso(day)},${day < 10 ? "FB" : "META"},${open},${close}`,
  ),
  "two assets side by side": file(
    "Date,Open (A),Close (A),Open (B),Close (B)",
    (day, open, close) => `${iso(day)},${open},${close},1,2`,
  ),
  "words among an indicator's numbers": file(
    `Date,Open,Close,Trader's "edge": [%]`,
    (day, open, close) => `${iso(day)},${open},${close},${day === 10 ? "inf" : 1}`,
  ),
  "an open date order and decimal mark, and an empty row": `${file(
    "Date;Open;Close",
    (day, open, close) => `${day}/1/2024;${open};${close}`,
  )}\n12/1/2024;;`,
};

test.each(Object.entries(FILES))("the advice for %s gives the right prices", async (_, text) => {
  const [path, zip, csv] = ["prices.csv", "model.zip", "rows.csv"].map((name) =>
    join(temporaryFolder(), name),
  );
  writeFileSync(path, text);
  const { result, count } = await following(1, (format) => readPrices(path, parse(format)));
  expect(count).toBeGreaterThan(0);
  expect([...result.times]).toEqual([8, 9, 10, 11].map((day) => 1000 * unix(day)));
  expect([...result.columns.open]).toEqual([100, 101, 102, 103]);
  expect([...result.columns.close]).toEqual(CLOSES);

  const prices = dailyPrices({ close: [1, 2, 3], open: [1, 2, 3] });
  const env = new TradingEnv({ prices, features: ["close"], window: 1 });
  await new PPO2("MlpPolicy", env, { threads: 1, policyKwargs: { netArch: [2] } }).save(zip);
  await following(2, (format) =>
    runCommand(`backtest ${zip} --prices ${path} --csv ${csv} --price-format ${flag(format)}`),
  );
  const rows = readFileSync(csv, "utf8").trim().split("\n").slice(1);
  expect(rows.map((row) => row.split(",", 2).join())).toEqual(
    CLOSES.map((close, i) => `${iso(8 + i)},${close}`),
  );
});

test("too few names are refused, and the advice has one for each column", async () => {
  const path = join(temporaryFolder(), "klines.csv");
  writeFileSync(path, FILES["Binance's klines"]);
  const few = { columns: ["date", "open", "close"] };
  const { result } = await following(1, (format) => readPrices(path, { ...few, ...parse(format) }));
  expect([...result.columns.close]).toEqual(CLOSES);
});

test("train takes each piece of advice in turn, and the run remembers it", async () => {
  const [path, out] = ["prices.csv", "run"].map((name) => join(temporaryFolder(), name));
  const { close, open } = randomPrices(300).columns;
  // No header, a month that is missing, and an open of 0.
  const rows = pricesCsv(dailyPrices({ open: open.with(200, 0), close })).split("\n");
  writeFileSync(path, rows.toSpliced(150, 30).slice(1).join("\n"));
  const small = "--timesteps 16 --n-envs 1 --n-steps 16 --batch-size 16 --net-arch 2 --threads 1";
  let accepted = "";
  const train = (more: string) =>
    runCommand(`train --env Trading-v0 --prices ${path} --out ${out} --quiet ${small} ${more}`);
  const refusal = await following(2, (format) =>
    train((accepted = `--price-format ${flag(format)}`)),
  ).then(() => "", String);
  expect(accepted).toMatch(/columns.*maxGap/);
  await train(`${accepted} --env-options ${flag(/--env-options '(.*?)'/.exec(refusal)![1])}`);
  expect((await runCommand(`backtest ${out} --prices ${path}`)).stdout).toMatch(
    /the test part[^]*filled at the next close/,
  );
});
