import { expect, test } from "vitest";
import { checkSame, fingerprint } from "../../distributed/fingerprint.js";

const run = fingerprint({
  module: new URL("file:///home/ann/my%20env.ts"),
  options: { prices: "/data/prices.csv", fees: { buy: 1, sell: 2 }, key: "secret" },
});
const options = { key: "secret", fees: { sell: 2, buy: 1 }, prices: "./prices.csv" };
const check = (source) => () => checkSame("env", run, fingerprint(source), "Mend it.");

test("a worker may keep the same files elsewhere", () => {
  expect(check({ module: "C:\\work\\my env.js", options })).not.toThrow();
});

test("another module, export or option is named", () => {
  expect(check("CartPole-v1")).toThrow(/"my env" but this worker's is "CartPole-v1"/);
  expect(check({ module: "my env.js", export: "Hard", options })).toThrow(/"my env#Hard"/);
  const changed = { ...options, fees: { buy: 1, sell: 3 }, key: undefined };
  expect(check({ module: "my env.js", options: changed })).toThrow(/of "fees", "key"\. Mend it/);
});

test("it holds no folder and no value", () => {
  expect(JSON.stringify(run)).not.toMatch(/home|data|secret|csv/);
});
