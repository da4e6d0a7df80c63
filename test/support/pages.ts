import { spawn } from "node:child_process";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "./chromium.js";
import { CLI } from "./cli.js";

export const MARKUP = `</script><img/src=x/onerror="document.title='ran'">&amp;`;

/** Starts Chromium for a file's tests, and gives the function that opens a page in it. */
export function pageOpener() {
  let browser;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());
  return async (url, options = {}) => {
    const page = await browser.newPage(options);
    onTestFinished(() => page.close());
    page.setDefaultTimeout(120_000);
    const [requests, errors] = [[], []];
    page.on("request", (request) => requests.push(request.url()));
    page.on("console", (message) => /willRead/.test(message.text()) || errors.push(message.text()));
    page.on("pageerror", (error) => errors.push(error.message));
    await page.goto(url);
    return { page, requests, errors };
  };
}

/** Starts a command, and waits for the address that it prints. */
export async function serve(cwd, args, program = [CLI]) {
  const child = spawn(process.execPath, [...program, ...args.split(" ")], { cwd });
  onTestFinished(() => void child.kill("SIGKILL"));
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  await expect.poll(() => output, { timeout: 60_000 }).toMatch(/http:\S+/);
  return { child, url: /http:\S+/.exec(output)[0], output: () => output };
}

/** The values that a chart shows with the pointer this share of the way across. */
export async function readOut(figure, share) {
  const area = figure.locator(".u-over");
  const { width, height } = await area.boundingBox();
  await area.hover({ position: { x: Math.min(share * width, width - 1), y: height / 2 } });
  return figure.locator("output").textContent();
}

/** How many of a chart's pixels are in the first colour, solid and faint. */
export function inkOf(figure) {
  return figure.locator("canvas").evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const ink = { line: 0, band: 0 };
    for (let i = 0; i < data.length; i += 4) {
      if (data[i] < 30 && data[i + 2] > 150) ink[data[i + 3] > 100 ? "line" : "band"]++;
    }
    return ink;
  });
}
