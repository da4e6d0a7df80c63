import { appendFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PPO2, VecNormalize, linear, makeEnv, makeVecEnv } from "steady-rl";
import { expect, test } from "vitest";
import { combine, thin } from "../../viewing/plot/curve-statistics.js";
import { groupRuns } from "../../viewing/plot/group-runs.js";
import { plotPage, plotPicture } from "../../viewing/plot/plot-page.js";
import { readRuns } from "../../viewing/plot/read-runs.js";
import { CurveReader } from "../../viewing/plot/read-curves.js";
import { tickLabels } from "../../viewing/report.js";
import { cli } from "../support/cli.js";
import { reportIn } from "../support/report.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { cartPoleModel } from "../support/timed-envs.js";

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

const SMALL = { nSteps: 16, batchSize: 16, nEpochs: 1, policyKwargs: { netArch: [4] } };
const on = (env, options) => new PPO2("MlpPolicy", env, { ...SMALL, ...options });
const cart = (options) => on("CartPole-v1", options);
const vec = (options) => makeVecEnv("CartPole-v1", options);
const groupSizes = async (folder, grouping = "seeds") =>
  groupRuns(await readRuns([folder]), grouping).map(({ runs }) => runs.length);

test.each([
  [
    "a function schedule",
    (x, o) => cart({ ...o, learningRate: (left) => x * 1e-3 * left }).learn(32),
  ],
  [
    "envOptions",
    async (x, o) => on(await vec({ envOptions: { maxEpisodeSteps: 9 * x } }), o).learn(32),
  ],
  [
    "a wrapper's options",
    async (x, o) =>
      on(
        await vec({ wrappers: [{ name: "TimeLimit", options: { maxEpisodeSteps: 9 * x } }] }),
        o,
      ).learn(32),
  ],
  [
    "the normaliser's options",
    async (x, o) => on(new VecNormalize(await vec(), { clipObs: x }), o).learn(32),
  ],
  ["length", (x, o) => cart(o).learn(32 * x)],
  [
    "where they stopped",
    (x, o) => cart(o).learn(64, { callback: (step) => step.numTimesteps < 20 * x }),
  ],
  [
    "the span of a schedule",
    async (x, o) =>
      (await cart({ ...o, learningRate: linear(1e-3, 0) }).learn(16 * x)).learn(48 - 16 * x),
  ],
  [
    "a setting changed at a resume",
    async (x, o) => {
      const saved = await (await cart(o).learn(16)).serialize();
      await (await PPO2.load(saved, { env: "CartPole-v1", gamma: 0.4 * x })).learn(16);
    },
  ],
  [
    "a setting changed by a callback",
    (x, o) =>
      cart(o).learn(32, {
        callback: { onUpdate: ({ model }) => model.setOptions({ entCoef: x }) },
      }),
  ],
  [
    "an attribute of the envs",
    async (x, o) => {
      const env = await vec();
      await env.setAttr("maxEpisodeSteps", 9 * x);
      await on(env, o).learn(32);
    },
  ],
  [
    "the model that they began from",
    async (x, o) => {
      const saved = await (await cart({ seed: x }).learn(16)).serialize();
      await (await PPO2.load(saved, { env: "CartPole-v1", ...o })).learn(16);
    },
  ],
  [
    "weights that they were given",
    async (x, o) => {
      const model = cart(o);
      if (x > 1) model.setParameters(cart({ seed: 9 }).getParameters());
      await model.learn(32);
    },
  ],
  [
    "the ninth layer",
    (x, o) => cart({ ...o, policyKwargs: { netArch: [...Array(8).fill(2), x] } }).learn(16),
  ],
])("runs that differ in %s are kept apart, and their seeds are not", async (_, train) => {
  const logDir = temporaryFolder();
  for (const [seed, x] of [1, 1, 2].entries()) await train(x, { logDir, seed });
  const groups = groupRuns(await readRuns([logDir]), "seeds");
  expect(groups.map(({ runs }) => runs.length)).toEqual([2, 1]);
  expect(groups[0].label).not.toBe(groups[1].label);
});

test("a run that was stopped and resumed is averaged with an unbroken one", async () => {
  const logDir = temporaryFolder();
  await cart({ logDir, seed: 0 }).learn(48);
  const stopped = await cart({ logDir, seed: 1 }).learn(48, {
    callback: (step) => step.numTimesteps < 20,
  });
  await (await PPO2.load(await stopped.serialize(), { env: "CartPole-v1" })).learn();
  expect(await groupSizes(logDir)).toEqual([2]);
});

test.each([
  [
    "an env that a function makes",
    async (x, o) => on(await makeVecEnv(() => makeEnv("CartPole-v1", { maxEpisodeSteps: x })), o),
  ],
  ["a function whose values are not logged", (x, o) => cart({ ...o, entCoef: () => x })],
])("runs with %s are averaged only by name", async (_, make) => {
  const logDir = temporaryFolder();
  for (const seed of [1, 2]) await (await make(seed, { logDir, seed })).learn(16);
  expect([await groupSizes(logDir), await groupSizes(logDir, "names")]).toEqual([[1, 1], [2]]);
});

test("runs are found at any depth and through links, and one that cannot be drawn is named", async () => {
  const [root, elsewhere] = [temporaryFolder(), temporaryFolder()];
  const folders = [join(root, ".hidden"), join(root, "lr/hi/seed_0/logs/PPO2_1"), elsewhere];
  for (const folder of folders) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "progress.csv"), `${STEP},a\n1,2\n`);
  }
  symlinkSync(elsewhere, join(root, "link"), "junction");
  symlinkSync(root, join(elsewhere, "back"), "junction");
  await cart({ tensorboardLog: root }).learn(16);
  const notes = [];
  const runs = await readRuns([root], (line) => notes.push(line));
  expect(runs.map(({ path }) => path)).toEqual(
    [folders[0], join(root, "link"), folders[1]].map((folder) => join(folder, "progress.csv")),
  );
  expect(notes).toEqual([expect.stringMatching(/PPO2_1 is left out: it has no progress.csv/)]);
});

test("no character that XML forbids reaches a picture or a page", async () => {
  const [run] = await runsOf(`${STEP},a\x1b[31m\0\uffff😀b\n0,5\n`);
  const runs = [{ ...run, path: "run\x08\ud800.csv" }];
  // The complement of XML 1.0's production Char.
  const forbidden = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;
  for (const draw of [plotPicture, plotPage]) {
    const text = draw(runs, { title: "\x07", group: "none" });
    expect(text).not.toMatch(forbidden);
    expect(text).toContain("a [31m  😀b");
  }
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
  const options = { title: "", group: "seeds" };
  const { charts } = reportIn(plotPage(runs, options));
  expect(charts.map(({ lines }) => lines[0].y)).toEqual([
    [0, 0],
    [-1e300, 1e300],
    [5],
    [1e-30, 2e-30],
  ]);
  const picture = plotPicture(runs, options);
  expect(picture.match(/<polyline/g)).toHaveLength(4);
  expect(picture).not.toMatch(/NaN|Infinity|undefined/);
});

test("the labels of an axis have one style", () => {
  expect(tickLabels([0, 5000, 10_000])).toEqual(["0", "5K", "10K"]);
  expect(tickLabels([0, 0.0005, 0.001])).toEqual(["0", "0.0005", "0.001"]);
  expect(tickLabels([1_000_000, 1_000_050])).toEqual(["1M", "1.00005M"]);
});

test("a log that grows, is widened or is cut back is followed", async () => {
  const path = join(temporaryFolder(), "progress.csv");
  const reader = new CurveReader(path);
  const after = async (write, text) => {
    write(path, text);
    await reader.update();
    return Object.fromEntries(Array.from(reader.curves, ([key, { y }]) => [key, y]));
  };
  expect(await after(writeFileSync, "")).toEqual({});
  expect(await after(appendFileSync, `${STEP},a\n1,2\n`)).toEqual({ a: [2] });
  const first = reader.curves.get("a");
  expect(await after(appendFileSync, "2,3\n3,4")).toEqual({ a: [2, 3, 4] });
  expect([reader.curves.get("a") === first, await reader.update()]).toEqual([true, false]);
  expect(await after(appendFileSync, "5\n")).toEqual({ a: [2, 3, 45] });
  expect(await after(writeFileSync, `${STEP},a\n1,2\n2,7\n3,48\n4,9\n`)).toEqual({
    a: [2, 7, 48, 9],
  });
  expect(await after(writeFileSync, `${STEP},a,b\n1,2,\n2,7,\n3,48,\n4,9,1\n`)).toEqual({
    a: [2, 7, 48, 9],
    b: [1],
  });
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
  const { charts } = reportIn(readFileSync(join(folder, "new/a.html"), "utf8"));
  expect(charts.map(({ title }) => title)).toEqual(["train/loss", "time/fps"]);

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
