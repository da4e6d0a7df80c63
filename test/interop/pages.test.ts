import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { FrameViewer } from "steady-rl";
import { expect, onTestFinished, test } from "vitest";
import { cli } from "../support/cli.js";
import { MARKUP, inkOf, pageOpener, readOut, serve } from "../support/pages.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { cartPoleModel } from "../support/timed-envs.js";

const open = pageOpener();

test("the plot shows a mean with its spread, loads nothing, and keeps users' text as text", async () => {
  const folder = temporaryFolder();
  const callback = { onUpdate: ({ logger }) => logger.record(MARKUP, 1) };
  for (const seed of [0, 1, 2]) {
    await cartPoleModel({ seed, logDir: join(folder, "runs") }).learn(256, { callback });
  }
  await cli(folder, `plot runs --title ${MARKUP}`);
  const url = pathToFileURL(join(folder, "curves.html")).href;
  const { page, requests, errors } = await open(url);

  const rewards = page.locator("figure").first();
  expect(await rewards.locator("figcaption").textContent()).toBe("rollout/ep_rew_mean");
  expect(await readOut(rewards, 0.999)).toMatch(
    /^timesteps: 256[\d.]+ ± [\d.]+ PPO2 on CartPole-v1$/,
  );
  const { line, band } = await inkOf(rewards);
  expect([line > 500, band > line]).toEqual([true, true]);
  expect(await page.locator("figcaption").allTextContents()).toContain(MARKUP);
  expect([await page.title(), await page.locator("img").count()]).toEqual([MARKUP, 0]);
  expect([requests, errors]).toEqual([[url], []]);
});

test("a viewer's page draws each frame's pixels and caption", async () => {
  const viewer = await FrameViewer.open({ title: MARKUP });
  onTestFinished(() => viewer.close());
  const { page, errors } = await open(viewer.url);
  for (const red of [10, 200]) {
    viewer.show(
      { width: 2, height: 1, data: Uint8Array.of(red, 2, 3, 4, 5, 6) },
      `${MARKUP} ${red}`,
    );
    await page.getByText(`${MARKUP} ${red}`).waitFor();
    const pixels = await page
      .locator("canvas")
      .evaluate((canvas) => [...canvas.getContext("2d").getImageData(0, 0, 2, 1).data]);
    expect(pixels).toEqual([red, 2, 3, 255, 4, 5, 6, 255]);
  }
  expect([await page.title(), errors.filter((text) => !/willReadFrequently/.test(text))]).toEqual([
    MARKUP,
    [],
  ]);
});

test("steady-rl watch plays live until Ctrl-C", async () => {
  const folder = temporaryFolder();
  await cartPoleModel().save(join(folder, "model"));
  const { child, url } = await serve(folder, "watch model.zip");
  const { page } = await open(url);
  await page.getByText("last episode").waitFor();
  expect(await page.locator("canvas").boundingBox()).toMatchObject({ width: 600, height: 400 });
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([130, null]);
  // The port was a free one, so the page promises nothing.
  await page.getByText("The program has ended.", { exact: true }).waitFor();
});

test("a page follows the next program on its port, and keeps the result of the last episode", async () => {
  const folder = temporaryFolder();
  await cartPoleModel().save(join(folder, "model"));
  const free = await FrameViewer.open();
  await free.close();
  const port = Number(new URL(free.url).port);
  const first = await FrameViewer.open({ port, title: "First" });
  const { page } = await open(first.url);
  await page.getByRole("heading", { name: "First" }).waitFor();
  await first.close();
  await page.getByText("goes on if it starts again on this port").waitFor();

  const { child, output } = await serve(
    folder,
    `watch model.zip --episodes 1 --fps 1 --port ${port}`,
  );
  await page.getByRole("heading", { name: "PPO2 on CartPole-v1" }).waitFor();
  expect(await once(child, "close")).toEqual([0, null]);
  const [result] = /Episode 1 ended after (\d+) steps, with a reward of \1.0/.exec(output());
  await page.getByText("The program has ended").waitFor();
  expect(await page.locator(".player p").textContent()).toContain(result);
});

test("a picture's legend is inside it, however long", async () => {
  const folder = temporaryFolder();
  const name = `${"a-long-name-".repeat(12)}.csv`;
  writeFileSync(join(folder, name), "time/total_timesteps,a\n0,1\n10000,2\n");
  await cli(folder, `plot ${name} --group none --out a.svg`);
  const { page } = await open(pathToFileURL(join(folder, "a.svg")).href);
  const lines = await page
    .locator("text[text-anchor=start]")
    .evaluateAll((all) => all.map((one) => [one.textContent, one.getBoundingClientRect().right]));
  expect(lines.map(([text]) => text).join("")).toBe(name);
  expect(Math.max(...lines.map(([, right]) => right))).toBeLessThan(480);
});

test("a backtest's page names its model, and a tap reads it on a phone", async () => {
  const folder = temporaryFolder();
  const day = (i) => new Date(Date.UTC(2020, 0, 1 + i)).toISOString().slice(0, 10);
  const rows = Array.from({ length: 600 }, (_, i) => `${day(i)},${100 + 10 * Math.sin(i / 9)}`);
  writeFileSync(join(folder, "p.csv"), `date,close\n${rows.join("\n")}\n`);
  await cli(
    folder,
    "train --env Trading-v0 --prices p.csv --timesteps 64 --out run --no-diagnosis",
  );
  await cli(folder, "backtest run --prices p.csv --chart b.html");
  const phone = { viewport: { width: 390, height: 800 }, hasTouch: true, isMobile: true };
  const { page, errors } = await open(pathToFileURL(join(folder, "b.html")).href, phone);
  expect(await page.title()).toBe(`${join("run", "model.zip")} (PPO2) on p.csv`);
  const equity = page.locator("figure").first();
  await equity.locator(".u-over").tap();
  expect(await equity.locator("output").textContent()).toMatch(/^2021-\d\d-\d\d.*Buy and hold/);
  // A chart that is drawn at the size that it is shown keeps its text at 12 pixels.
  const widths = await equity
    .locator("canvas")
    .evaluate((canvas) => [canvas.width / devicePixelRatio, canvas.clientWidth]);
  const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  expect([widths[0], overflow, errors]).toEqual([widths[1], 0, []]);
});

test("the browser decodes every frame of steady-rl record", async () => {
  const folder = temporaryFolder();
  await cartPoleModel().save(join(folder, "model"));
  await cli(folder, "record model.zip --max-frames 5");
  const { page } = await open(pathToFileURL(join(folder, "agent.gif")).href);
  const decoded = await page.evaluate(
    async (bytes) => {
      const decoder = new ImageDecoder({ type: "image/gif", data: Uint8Array.from(bytes) });
      const { image } = await decoder.decode({ frameIndex: 4 });
      return [decoder.tracks.selectedTrack.frameCount, image.displayWidth, image.duration];
    },
    [...readFileSync(join(folder, "agent.gif"))],
  );
  expect(decoded).toEqual([5, 600, 20_000]);
});
