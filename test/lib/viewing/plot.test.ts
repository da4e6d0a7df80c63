import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { combine, thin } from "../../../lib/viewing/plot/curve-statistics.js";
import { groupRuns } from "../../../lib/viewing/plot/group-runs.js";
import { plotPage, plotPicture } from "../../../lib/viewing/plot/plot-page.js";
import { readRuns } from "../../../lib/viewing/plot/read-runs.js";
import { cli } from "../../support/cli.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { cartPoleModel } from "../../support/timed-envs.js";

const STEP = "time/total_timesteps";

function runsOf(csv: string) {
  const path = join(temporaryFolder(), "progress.csv");
  writeFileSync(path, csv);
  return readRuns([path]);
}

test("runs logged at different steps are averaged where each of them has got to", () => {
  // At 10 the first run is halfway from 0 to 20; at 30 only the second is left.
  const { x, y, spread } = combine([
    { x: [0, 20], y: [0, 20] },
    { x: [10, 20, 30], y: [30, 20, 5] },
  ]);
  expect([x, y]).toEqual([
    [0, 10, 20, 30],
    [0, 20, 20, 5],
  ]);
  expect(spread).toEqual([0, Math.sqrt(200), 0, 0]);
});

test("a long curve is put in order and thinned to means", () => {
  const x = Array.from({ length: 900 }, (_, i) => 899 - i);
  const thinned = thin({ x, y: x.map((step) => 2 * step) });
  expect([thinned.x.length, thinned.x.slice(0, 2), thinned.y.at(-1)]).toEqual([300, [1, 4], 1796]);
});

test("only runs that differ in nothing but their seed are averaged", async () => {
  const logDir = temporaryFolder();
  for (const options of [{ seed: 1 }, { seed: 2 }, { gamma: 0.5 }]) {
    await cartPoleModel({ logDir, ...options }).learn(32);
  }
  const runs = await readRuns([logDir, join(logDir, "PPO2_1")]);
  expect(groupRuns(runs, "seeds").map((group) => [group.label, group.runs.length])).toEqual([
    ["PPO2 on CartPole-v1, gamma 0.99", 2],
    ["PPO2 on CartPole-v1, gamma 0.5", 1],
  ]);
  expect([groupRuns(runs, "all").length, groupRuns(runs, "none").length]).toEqual([1, 3]);
});

test("seeds are averaged in whatever order their settings were logged", () => {
  const runs = [
    { algorithm: "PPO2", gamma: 0.9, seed: 0, policy: "MlpPolicy" },
    { algorithm: "PPO2", policy: "MlpPolicy", gamma: 0.9, seed: 1 },
  ].map((hyperparameters) => ({ path: "", curves: new Map(), hyperparameters }));
  expect(groupRuns(runs, "seeds")).toHaveLength(1);
});

test("runs of the command with another policy, normaliser, wrapper or prices are kept apart", async () => {
  const folder = temporaryFolder();
  const base = { env: "E", policy: "Mlp", normalize: false, wrappers: [], frameStack: 1, seed: 0 };
  const changes = [
    {},
    { seed: 1 },
    { policy: "Lstm" },
    { normalize: true },
    { wrappers: ["W"] },
    { prices: "p" },
  ];
  changes.forEach((change, i) => {
    const logs = join(folder, `${i}`, "logs", "PPO2_1");
    mkdirSync(logs, { recursive: true });
    writeFileSync(join(logs, "progress.csv"), `${STEP},a\n1,2\n`);
    writeFileSync(join(logs, "log.jsonl"), `{"hyperparameters":{"algorithm":"PPO2"}}`);
    writeFileSync(join(folder, `${i}`, "config.json"), JSON.stringify({ ...base, ...change }));
  });
  const groups = groupRuns(await readRuns([folder]), "seeds");
  expect(groups.map((group) => [group.label, group.runs.length])).toEqual([
    ["PPO2 on E, policy Mlp", 2],
    ["PPO2 on E, policy Lstm", 1],
    ["PPO2 on E, normalize true, policy Mlp", 1],
    ['PPO2 on E, wrappers ["W"], policy Mlp', 1],
    ["PPO2 on E, prices p, policy Mlp", 1],
  ]);
});

test.each([
  `${STEP},a,note\n1,2,hi\n2,NaN,\n3,-4,\n4,5`,
  `\ufeff${STEP};a\r\n1;2\r\n;\r\n3;-4\r\n`,
  `a\t${STEP}\n2\t1\n-4\t3\n\n`,
])("%j gives its numbers, without text, NaN or a row that was cut off", async (csv) => {
  expect((await runsOf(csv))[0].curves).toEqual(new Map([["a", { x: [1, 3], y: [2, -4] }]]));
});

test.each([
  ["a,b\n1,2\n", /Row 1 .* must name the columns/],
  [`${STEP};a\n1;2,5\n`, /Row 2 .* more cells/],
  [`${STEP},a\n1\n2,3\n`, /Row 2 .* fewer cells/],
  [`${STEP},a\n"1,024",3\n`, /timestep "1,024"/],
  [`${STEP},train/loss\n1,"2,5"\n`, /has "2,5" for "train\/loss"/],
  [`${STEP},a\n1,"2\n`, /not a CSV log/],
])("%j is refused", async (csv, message) => {
  await expect(runsOf(csv)).rejects.toThrow(message);
});

test("one point, a flat line and extreme values are all drawn", async () => {
  const runs = await runsOf(`${STEP},one,flat,tiny,huge\n0,5,0,1e-30,-1e300\n8,,0,2e-30,1e300\n`);
  const page = plotPage(runs, { title: "", group: "seeds" });
  expect(page.match(/<svg/g)).toHaveLength(4);
  expect(page).not.toMatch(/NaN|Infinity|undefined/);
});

test("a picture holds each chart and each group's label, as text", async () => {
  const runs = await runsOf(`${STEP},a<b,c&d\n0,5,1\n8,6,2\n`);
  const picture = plotPicture(runs, { title: "", group: "seeds" });
  expect(picture).toMatch(/^<svg xmlns=/);
  expect(picture.match(/<polyline/g)).toHaveLength(2);
  expect(picture.match(/(?<=class="title"[^>]*>)[^<]+/g)).toEqual([
    expect.any(String),
    "a&#60;b",
    "c&#38;d",
  ]);
});

test("steady-rl plot writes a page, and explains mistakes", async () => {
  const folder = temporaryFolder();
  mkdirSync(join(folder, "empty"));
  await cartPoleModel({ logDir: join(folder, "runs") }).learn(64);
  expect((await cli(folder, "plot runs --keys train/loss,time/fps --out new/a.html")).status).toBe(
    0,
  );
  const captions = readFileSync(join(folder, "new/a.html"), "utf8").match(
    /(?<=<figcaption>)[^<]+/g,
  );
  expect(captions).toEqual(["train/loss", "time/fps"]);

  for (const [args, message] of [
    ["empty", /no progress.csv in empty/],
    ["runs --keys train/los", /Did you mean "train\/loss"/],
    ["runs --out runs/PPO2_1/progress.csv", /must end in .html/],
  ]) {
    expect(await cli(folder, `plot ${args}`)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(message),
    });
  }
});
