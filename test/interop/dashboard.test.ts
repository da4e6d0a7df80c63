import { once } from "node:events";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { search, tune } from "steady-rl";
import { expect, test } from "vitest";
import { MARKUP, pageOpener, readOut, serve } from "../support/pages.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { cartPoleModel } from "../support/timed-envs.js";

const open = pageOpener();
const soon = (read) => expect.poll(read, { timeout: 120_000, interval: 200 });
const HEADER = "time/total_timesteps,rollout/ep_rew_mean\n";

function writeLog(folder, rows) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "progress.csv"), `${HEADER}${rows.join("\n")}\n`);
}

const rowsOf = (table) =>
  table
    .locator("tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

test("train --ui follows seeds as one band, plays a checkpoint, and ends with the training", async () => {
  const folder = temporaryFolder();
  const flags = "--seeds 2 --jobs 2 --timesteps 1e9 --save-freq 20000 --keep-last 9 --threads 1";
  const { child, url } = await serve(
    folder,
    `train --env CartPole-v1 --out run --seed 0 ${flags} --ui`,
  );
  const { page, errors } = await open(url);
  const rows = () => rowsOf(page.locator("table"));
  await soon(async () => (await rows()).map(([, state]) => state)).toEqual([
    "state",
    "training",
    "training",
  ]);
  await page.getByText("mean ± deviation of 2 runs").waitFor();
  const [, [, , timesteps]] = await rows();
  await soon(async () => (await rows())[1][2]).not.toBe(timesteps);

  await page.getByText("Play the latest checkpoint").click();
  await page.getByText(/seed_0.checkpoints.model_\d+_steps.zip, after .* step \d+/).waitFor();
  expect(await page.locator(".player canvas").boundingBox()).toMatchObject({ width: 600 });
  expect(errors).toEqual([]);

  const watcher = await serve(folder, "watch run/seed_1 --episodes 1 --fps 1000");
  expect(await once(watcher.child, "close")).toEqual([0, null]);
  expect(watcher.output()).toMatch(/Episode 1 ended/);

  child.kill("SIGINT");
  expect(await once(child, "close")).toEqual([130, null]);
  await page.getByText("The program has ended").waitFor();
});

test("after its run has ended, train --ui shows the diagnosis and the evaluations", async () => {
  const flags = "--timesteps 4096 --eval-freq 2048 --eval-episodes 2 --ui";
  const { url, output } = await serve(
    temporaryFolder(),
    `train --env CartPole-v1 --out run ${flags}`,
  );
  const { page } = await open(url);
  await soon(output).toMatch(/stays open/);
  await page.getByText(/^The agent scores/).waitFor();
  await soon(async () => (await rowsOf(page.locator("table")))[1][1]).toBe("ended");
  expect((await rowsOf(page.locator("table")))[0]).toContain("best evaluation");
  expect(await page.locator("figcaption").nth(1).textContent()).toBe("eval/mean_reward");
});

test("of 50 runs it names those nearest the pointer, and a box switches one off", async () => {
  const folder = temporaryFolder();
  const steps = Array.from({ length: 500 }, (_, i) => i);
  for (let run = 0; run < 50; run++)
    writeLog(
      join(folder, "runs", `r${run}`),
      steps.map((i) => `${i * (100 + run)},${run}`),
    );
  const { page, errors } = await open((await serve(folder, "ui --group none")).url);
  await soon(() => page.locator("tr").count()).toBe(51);
  const chart = page.locator("figure");
  const runsAt = async (share) => (await readOut(chart, share)).match(/(?<=runs.r)\d\d/g);
  expect(await runsAt(0.3)).toHaveLength(6);
  // Only the last run gets this far.
  expect(await runsAt(1)).toEqual(["49"]);
  await page.getByLabel(/r49/).uncheck();
  expect([await runsAt(1), errors]).toEqual([null, []]);
});

test("in a million rows, zooming finds a single one, and smoothing evens it out", async () => {
  const folder = temporaryFolder();
  const rows = Array.from({ length: 1e6 }, (_, i) => `${i},${i === 999_990 ? 1020 : 0}`);
  writeLog(join(folder, "runs"), rows);
  const { page, errors } = await open((await serve(folder, "ui runs")).url);
  const chart = page.locator("figure");
  // The last of 300 means has 3,334 rows, and the spike among them.
  expect(await readOut(chart, 1)).toMatch(/^timesteps: 998,3330.30594 /);
  appendFileSync(join(folder, "runs/progress.csv"), "1000000,0\n");
  await page.getByText("1,000,000").waitFor();

  const { x, y, width } = await chart.locator(".u-over").boundingBox();
  await page.mouse.move(x + 0.5 * width, y + 50);
  await page.mouse.down();
  await page.mouse.move(x + 0.6 * width, y + 50, { steps: 3 });
  await page.mouse.up();
  await soon(() => readOut(chart, 0.5)).toMatch(/^timesteps: 5[45]\d,/);
  await page.getByText("Show all").click();
  await soon(() => readOut(chart, 1)).toMatch(/^timesteps: 998,/);

  const report = await fetch(`${page.url()}report?span=999900,1000000`).then((one) => one.json());
  expect(report.charts[0].lines[0].y.slice(89, 92)).toEqual([0, 1020, 0]);
  expect(errors).toEqual([]);
});

test("smoothing is a centred mean, and the buttons zoom without a mouse", async () => {
  const folder = temporaryFolder();
  writeLog(
    join(folder, "runs"),
    [0, 0, 0, 0, 9, 0, 0, 0, 0].map((y, i) => `${100 * i},${y}`),
  );
  const { page } = await open((await serve(folder, "ui")).url);
  const chart = page.locator("figure");
  expect(await readOut(chart, 0.5)).toMatch(/^timesteps: 4009 /);
  await page.getByLabel("Smoothing").fill("1");
  expect(await readOut(chart, 0.375)).toMatch(/^timesteps: 3003 /);
  await readOut(chart, 0.5);
  await page.getByText("Zoom in").click();
  expect(await readOut(chart, 1)).toMatch(/^timesteps: 6000 /);
});

test("settings, trials and broken files are shown as text", async () => {
  const folder = temporaryFolder();
  const logDir = join(folder, "runs");
  const callback = { onUpdate: ({ logger }) => logger.record(MARKUP, 1) };
  for (const gamma of [0.5, 0.75])
    await cartPoleModel({ gamma, seed: 0, logDir }).learn(64, { callback });
  await tune({
    space: { word: search.choice([MARKUP]) },
    objective: (trial) => trial.number,
    nTrials: 3,
    studyDir: join(logDir, "<b>"),
  });
  writeLog(join(logDir, "broken"), [`${MARKUP.replaceAll(/[";]/g, "")},1`]);
  const { page, errors } = await open((await serve(folder, "ui runs")).url);
  await page.getByText(/^Row 2 of .* has the timestep/).waitFor();
  const [runs, trials] = await Promise.all([0, 1].map((i) => rowsOf(page.locator("table").nth(i))));
  expect(runs.map((row) => row.slice(4))).toEqual([["gamma"], ["0.5"], ["0.75"]]);
  expect(trials.map((row) => [row[0], row.at(-1)])).toEqual([
    ["trial", "word"],
    ...["2", "1", "0"].map((number) => [number, MARKUP]),
  ]);
  expect(await page.locator("figcaption").allTextContents()).toContain(MARKUP);
  expect([await page.title(), await page.locator("img, h2 b").count(), errors]).toEqual([
    "runs",
    0,
    [],
  ]);
});

test("the server gives out no file, plays no model from elsewhere, and answers no other site", async () => {
  const folder = temporaryFolder();
  await cartPoleModel().save(join(folder, "runs/mine/model"));
  await cartPoleModel().save(join(folder, "other/model"));
  const { url } = await serve(folder, "ui runs");
  const ask = async (path, headers = {}) =>
    (await once(get(url, { path, headers }), "response"))[0].resume();
  for (const path of ["/runs/mine/model.zip", "/../other/model.zip", "/%2e%2e/other/model.zip"])
    expect((await ask(path)).statusCode).toBe(404);
  for (const headers of [{ Host: "other.test" }, { "Sec-Fetch-Site": "cross-site" }])
    expect((await ask("/report", headers)).statusCode).toBe(403);

  const { player } = await fetch(`${url}report`).then((one) => one.json());
  expect(player).toEqual([join("runs", "mine")]);
  // Had the later request been taken up, it would have stopped the first model before its first frame.
  const mine = ask(`/frame?model=${player[0]}`);
  await ask("/report");
  for (const { headers } of await Promise.all([mine, ask("/frame?model=other")]))
    expect(decodeURIComponent(headers.frame)).toMatch(/mine.+model.zip/);
});
