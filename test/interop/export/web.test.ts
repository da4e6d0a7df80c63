import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { exportBytes, loadModel } from "steady-rl";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launchChromium } from "../../support/chromium.js";
import { cli, start } from "../../support/cli.js";
import { CASES, MORE_CASES, makeModel, record } from "../../support/export/cases.js";
import { expectSameActions } from "../../support/export/same-actions.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const ROOT = join(import.meta.dirname, "../../..");
const POLICY = "default-src 'self'; script-src 'self'";

/** Plays each recording with the runtime that `from` names. */
const player = (from, helper = "/test/support/export/replay.js") => `
  import * as runtime from "${from}";
  import { replay } from "${helper}";
  globalThis.play = async ({ url, recording }) => replay(runtime, await runtime.loadModel(url), recording);
  globalThis.onmessage = async ({ data }) => postMessage(await play(data).catch(String));`;

const files = new Map([
  ["/single.js", player("/dist/steady-rl-runtime.js")],
  ["/modules.js", player("/dist/runtime/index.js")],
]);

// Not isolated across origins, so the pages have no SharedArrayBuffer.
const server = createServer(({ url }, response) => {
  const [path, query] = url.split("?");
  if (path.endsWith(".html")) {
    const policy = query === "strict" ? POLICY : `${POLICY} 'wasm-unsafe-eval'`;
    response.writeHead(200, { "content-type": "text/html", "content-security-policy": policy });
    return response.end(`<script type="module" src="${path.replace("html", "js")}"></script>`);
  }
  const onDisk = /^\/(dist|test)\/[\w/-]+\.js$/.test(path) && existsSync(join(ROOT, path));
  const body = onDisk ? readFileSync(join(ROOT, path)) : files.get(path);
  if (path.endsWith(".js")) response.setHeader("content-type", "text/javascript");
  return response.writeHead(body ? 200 : 404).end(body);
});

let browser, site;
const jobs = {};

beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  site = `http://127.0.0.1:${server.address().port}`;
  browser = await launchChromium();
});
afterAll(async () => {
  await browser?.close();
  server.close();
});

async function open(url) {
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  await page.goto(url);
  return page;
}

describe.each(Object.entries({ ...CASES, ...MORE_CASES }))("%s", (name, spec) => {
  test("gives the trained model's best actions and its samples, in a page", async () => {
    const trained = await makeModel(spec, { trains: true });
    const url = `/agent-${files.size}.wasm`;
    // Through a file, so that the custom policy's code is gone.
    files.set(
      url,
      await exportBytes(await loadModel(await trained.serialize()), { format: "web" }),
    );
    const page = await open(`${site}/single.html`);
    for (const how of [
      { nEnvs: 1, steps: 12 },
      { nEnvs: 3, options: { seed: 1 } },
    ]) {
      const job = (jobs[name] = { url, recording: await record(trained, spec, how) });
      expectSameActions(await page.evaluate((job) => globalThis.play(job), job), job.recording);
    }
  });
});

describe("the runtime also runs", () => {
  const job = () => jobs["lstm with masks, normalised then stacked"];
  const playIn = async (path) =>
    (await open(site + path)).evaluate((job) => globalThis.play(job), job());

  test("from the package's own modules", async () => {
    expectSameActions(await playIn("/modules.html"), job().recording);
  });

  test("from a bundler", async () => {
    const contents = player("steady-rl/runtime", "./test/support/export/replay.js");
    const stdin = { contents, resolveDir: ROOT };
    const { outputFiles } = await build({ stdin, bundle: true, format: "esm", write: false });
    files.set("/bundled.js", outputFiles[0].text);
    expectSameActions(await playIn("/bundled.html"), job().recording);
  });

  test("in a worker", async () => {
    const page = await open(`${site}/single.html`);
    const played = await page.evaluate((job) => {
      const worker = new Worker("/single.js", { type: "module" });
      worker.postMessage(job);
      return new Promise((resolve) => (worker.onmessage = ({ data }) => resolve(data)));
    }, job());
    expectSameActions(played, job().recording);
  });

  test("but says so where a page's policy forbids WebAssembly", async () => {
    await expect(playIn("/single.html?strict")).rejects.toThrow(/It needs .* 'wasm-unsafe-eval'/);
  });
});

test("the command's two files are all that a server needs", async () => {
  const folder = temporaryFolder();
  const saved = join(ROOT, "test/fixtures/models/DQN-CartPole-v1.zip");
  const { stdout } = await cli(folder, `export ${saved} --format web --runtime`);
  expect(stdout).toMatch(/^Wrote agent\.wasm, of \d+ KB, and steady-rl-runtime\.js beside it/);

  const { cases } = JSON.parse(readFileSync(saved.replace(/zip$/, "json"), "utf8"));
  const script = `
    const { loadAgent } = await import("./steady-rl-runtime.js");
    const agent = await loadAgent(fs.readFileSync("agent.wasm"), { deterministic: true });
    console.log(${JSON.stringify(cases)}.map(({ observation }) => agent.act(observation)).join());`;
  const played = await start(folder, process.execPath, ["--input-type=module", "-e", script]).ended;
  expect(played.stdout.trim()).toBe(cases.map(({ action }) => action).join());
});

/** Runs an example, and opens the page that it serves. */
async function openExample(program, ...flags) {
  const tsx = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;
  const args = ["--import", tsx, join(ROOT, "examples", program), ...flags];
  const example = start(temporaryFolder(), process.execPath, args);
  await example.until(() => /Ctrl-C/.test(example.printed()));

  const page = await browser.newPage();
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => errors.push(message.text()));
  await page.goto(/http:\S+/.exec(example.printed())[0]);
  return { page, errors };
}

test("in the Connect Four page, games are played to their end", async () => {
  const { page, errors } = await openExample("connect-four.ts", "--quick", "--serve");
  const status = () => page.textContent("#status");
  const stones = (colour) => page.locator(`.cell[data-stone="${colour}"]`).count();
  const awaitTurn = () => expect.poll(status, { timeout: 60_000 }).not.toMatch(/thinking|Loading/);
  const playOut = async (choice) => {
    for (await awaitTurn(); (await status()) === "Your move"; await awaitTurn())
      await page.locator(choice).first().click();
    return status();
  };

  // A search needs little training to beat a player who fills the columns from the left.
  await page.fill("#level", "4");
  expect(await playOut('.column[aria-disabled="false"]')).toBe("The agent wins");
  expect(await page.textContent("#level-name")).toMatch(/^Expert/);
  expect(await page.locator('.marked[data-stone="yellow"]').count()).toBe(4);
  const played = await stones("red");
  expect(await stones("yellow")).toBe(played);
  await page.click("#undo");
  expect([await status(), await stones("red"), await stones("yellow")]).toEqual([
    "Your move",
    played - 1,
    played - 1,
  ]);

  // Following the hints, from the other side.
  await page.fill("#level", "0");
  await page.check("#hints");
  await page.check("#second");
  await page.click("#restart");
  await awaitTurn();
  expect(await stones("red")).toBe(1);
  expect((await page.locator(".hint").allTextContents()).join("")).toMatch(/^(\d+%){7}$/);
  expect(await playOut(".best")).toMatch(/^(You win|A draw|The agent wins)$/);
  expect(errors).toEqual([]);
});

test("in the example's page, the agent that it trained plays Snake well", async () => {
  const { page, errors } = await openExample("browser.ts");
  const figure = async (id) => Number(await page.textContent(`#${id}`));

  await page.fill("#speed", "4");
  await expect.poll(() => figure("games"), { timeout: 60_000 }).toBeGreaterThan(20);
  // Random moves that avoid walls reach a length of about 5.
  expect(await figure("mean")).toBeGreaterThan(30);

  await page.click("#pause");
  await page.click("#restart");
  await expect.poll(() => figure("length"), { timeout: 60_000 }).toBe(3);
  const board = page.locator("#board");
  await board.click({ position: { x: 20, y: 20 } });
  const cornerCell = (canvas) => [...canvas.getContext("2d").getImageData(45, 45, 1, 1).data];
  await expect
    .poll(() => board.evaluate(cornerCell), { timeout: 60_000 })
    .toEqual([255, 107, 107, 255]);
  expect(errors).toEqual([]);
});
