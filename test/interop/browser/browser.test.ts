// Bundles program.js as a site would, with no settings, and runs it in real browsers.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import * as esbuild from "esbuild";
import { evaluatePolicy, loadModel, makeVecEnv } from "steady-rl";
import * as vite from "vite";
import { expect, onTestFinished, test } from "vitest";
import { launchChromium } from "../../support/chromium.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/`;
}

/** A site that has installed the package. Its page runs the program, or has a worker run it. */
function makeSite(reportTo: string, inWorker: boolean) {
  const site = temporaryFolder();
  for (const part of ["package.json", "dist"])
    cpSync(join(ROOT, part), join(site, "node_modules/steady-rl", part), { recursive: true });
  const { dependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  for (const name of Object.keys(dependencies)) {
    const link = join(site, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(ROOT, "node_modules", name), link);
  }
  cpSync(new URL("program.js", import.meta.url), join(site, "program.js"));
  cpSync(join(ROOT, "test/support/own-algorithm.js"), join(site, "own-algorithm.js"));
  const report = `(found) => fetch("${reportTo}", { method: "POST", mode: "no-cors", body: JSON.stringify(found) })`;
  const run = `import { run } from "./program.js";
    run().catch((error) => ({ error: error + error.stack })).then(${report});`;
  const start = `new Worker(new URL("./worker.js", import.meta.url), { type: "module" })
    .onerror = ({ message }) => (${report})({ error: "The worker failed: " + message });`;
  writeFileSync(join(site, "worker.js"), run);
  writeFileSync(join(site, "main.js"), inWorker ? start : run);
  writeFileSync(
    join(site, "index.html"),
    `<script>onerror = (error) => (${report})({ error })</script>
    <script type="module" src="./main.js"></script>`,
  );
  return site;
}

const ISOLATING = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

const serve = (folder: string, headers: object) =>
  listen(({ url }, response) => {
    if (url !== "/" && !url.endsWith(".js")) return response.writeHead(404).end();
    response.writeHead(200, {
      ...headers,
      "content-type": url === "/" ? "text/html" : "text/javascript",
    });
    response.end(readFileSync(join(folder, url === "/" ? "index.html" : url)));
  });

/** Each gives the address of the site. */
const BUNDLERS = {
  async esbuild(site: string, headers: object) {
    const entryPoints = ["main.js", "worker.js"];
    const options = { entryPoints, bundle: true, minify: true, format: "esm", outdir: "out" };
    expect((await esbuild.build({ ...options, absWorkingDir: site })).warnings).toEqual([]);
    cpSync(join(site, "index.html"), join(site, "out/index.html"));
    return serve(join(site, "out"), headers);
  },
  async "vite build"(root: string, headers: object) {
    await vite.build({ root, logLevel: "error" });
    return serve(join(root, "dist"), headers);
  },
  async "vite dev"(root: string, headers: object) {
    const server = await vite.createServer({
      root,
      logLevel: "error",
      server: { port: 0, headers },
    });
    onTestFinished(() => server.close());
    return (await server.listen()).resolvedUrls.local[0];
  },
};

const BROWSERS = {
  async Chromium(address: string) {
    const browser = await launchChromium([
      "--enable-unsafe-webgpu",
      "--use-webgpu-adapter=swiftshader",
    ]);
    onTestFinished(() => browser.close());
    await (await browser.newPage()).goto(address, { waitUntil: "commit", timeout: 0 });
  },
  // Playwright drives only a Firefox of its own.
  async Firefox(address: string) {
    const command = process.env.STEADY_RL_FIREFOX ?? "firefox-esr";
    const profile = temporaryFolder();
    const browser = spawn(command, ["--headless", "--profile", profile, address], {
      stdio: "ignore",
    });
    await once(browser, "spawn");
    onTestFinished(async () => void (browser.kill() && (await once(browser, "exit"))));
  },
};

test.each([
  ["esbuild", "Chromium", "page"],
  ["esbuild", "Firefox", "worker"],
  ["esbuild", "Chromium", "page, isolated"],
  ["vite build", "Chromium", "worker"],
  ["vite build", "Firefox", "page"],
  ["vite build", "Firefox", "worker, isolated"],
  ["vite dev", "Chromium", "page"],
  ["vite dev", "Firefox", "worker"],
])("under %s, models train in a %s %s, and go on in Node", async (bundler, browser, place) => {
  let receive;
  const report = new Promise((resolve) => (receive = resolve));
  const reportTo = await listen(async (request, response) => {
    receive(await json(request));
    response.end();
  });
  const isIsolated = place.endsWith("isolated");
  const site = makeSite(reportTo, place.startsWith("worker"));
  await BROWSERS[browser](await BUNDLERS[bundler](site, isIsolated ? ISOLATING : {}));
  const { error, ppo, sac, layers, gpuError, messages, ...page } = await report;
  expect(error).toBeUndefined();
  expect(page).toEqual({
    sharesSpaces: true,
    game: [true, true],
    isIsolated,
    threads: { wasHelped: isIsolated, isSame: true },
  });

  // Random play scores 22 and -0.55.
  expect(ppo.reward).toBeGreaterThan(150);
  expect(sac.reward).toBeGreaterThan(-0.1);
  expect(sac.timesteps).toBe(2100);
  expect(layers).toBe(64);
  if (browser === "Chromium") expect(gpuError).toBeLessThan(1e-4);
  expect(ppo.turns).toBeGreaterThan(3);
  expect(ppo.actions).toEqual(Array(3).fill([0, 0, 1, 1]));
  expect(Object.entries(messages).filter(([, text]) => !/needs Node/.test(text))).toEqual([]);

  const env = await makeVecEnv("CartPole-v1", { nEnvs: 8 });
  const model = await loadModel(Uint8Array.from(ppo.bytes), { env, verbose: 0 });
  expect((await evaluatePolicy(model, "CartPole-v1")).meanReward).toBeGreaterThan(150);
  const before = model.numTimesteps;
  expect((await model.learn(1024)).numTimesteps).toBe(before + 1024);
});
