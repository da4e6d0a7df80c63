import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { FrameViewer } from "steady-rl";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launchChromium } from "../support/chromium.js";
import { CLI, cli } from "../support/cli.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { cartPoleModel } from "../support/timed-envs.js";

const MARKUP = `<img/src=x/onerror="document.title='ran'">&amp;`;

let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

async function open(url) {
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  const [requests, errors] = [[], []];
  page.on("request", (request) => requests.push(request.url()));
  page.on("console", (message) => errors.push(message.text()));
  await page.goto(url);
  return { page, requests, errors };
}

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
  expect(await rewards.locator(".run").count()).toBe(3);
  const [chart, band] = [await rewards.boundingBox(), await rewards.locator(".band").boundingBox()];
  expect(band.width).toBeGreaterThan(chart.width / 2);
  expect(band.y + band.height).toBeLessThan(chart.y + chart.height);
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
  const model = await cartPoleModel().save(join(temporaryFolder(), "model"));
  const child = spawn(process.execPath, [CLI, "watch", model]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const { page } = await open(/http\S+/.exec(await once(child.stdout, "data"))[0]);
  await page.getByText("last episode").waitFor();
  expect(await page.locator("canvas").boundingBox()).toMatchObject({ width: 600, height: 400 });
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([130, null]);
  await page.getByText("The program has ended").waitFor();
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
