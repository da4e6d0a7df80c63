import { fileURLToPath } from "node:url";
import { createContext, runInContext } from "node:vm";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import * as steady from "steady-rl";
import { expect, test } from "vitest";
import { OPTIONAL_PARTS } from "../support/optional-parts.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** For the browser platform, esbuild fails on any import of Node's modules, also in a package. */
async function bundle(contents: string) {
  const { outputFiles, metafile, warnings } = await build({
    stdin: { contents, resolveDir: ROOT },
    absWorkingDir: ROOT,
    bundle: true,
    minify: true,
    metafile: true,
    write: false,
    logLevel: "silent",
    globalName: "bundled",
  });
  const [{ inputs, imports }] = Object.values(metafile.outputs);
  expect([...imports, ...warnings]).toEqual([]);
  const files = Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0);
  return { code: outputFiles[0].text, files };
}

/** Runs a bundle among the globals of a Web Worker, and none of Node's. */
function run(code: string) {
  const names =
    "console performance structuredClone queueMicrotask setTimeout clearTimeout setInterval " +
    "clearInterval MessageChannel TextDecoder TextEncoder URL AbortController AbortSignal";
  const globals = Object.fromEntries(names.split(" ").map((name) => [name, globalThis[name]]));
  // All that a page has if it is not served by HTTPS.
  const crypto = { getRandomValues: (array) => globalThis.crypto.getRandomValues(array) };
  const context = createContext({ ...globals, crypto, navigator: { hardwareConcurrency: 2 } });
  const asWorker = "self = globalThis; WorkerGlobalScope = {}; delete self.SharedArrayBuffer;";
  return runInContext(`${asWorker} ${code}; bundled`, context);
}

test("the bundler does refuse the modules for Node", async () => {
  await expect(bundle(`export * from "#build/host/platform.js"`)).rejects.toThrow(/"node:os"/);
});

test("the build for browsers has every name", async () => {
  const web = run((await bundle(`export * from "steady-rl"`)).code);
  expect(Object.keys(web).sort()).toEqual(Object.keys(steady).sort());
  expect(Object.keys(web.tf).sort()).toEqual(Object.keys(steady.tf).sort());
});

test("PPO2 and SAC train with nothing of Node", async () => {
  const names = "PPO2, SAC, DummyVecEnv, Box, CartPole, VecNormalize";
  const web = run((await bundle(`export { ${names} } from "steady-rl"`)).code);
  for (const [name, id] of [
    ["PPO2", "CartPole-v1"],
    ["SAC", "Pendulum-v1"],
  ]) {
    const options = name === "SAC" ? "batchSize: 8, policyKwargs: { netArch: [8] }" : "nSteps: 64";
    // Options must be plain objects of the same realm.
    const train = new web.Box.constructor(
      "web",
      `return new web.${name}("MlpPolicy", new web.DummyVecEnv(["${id}"]), { ${options} }).learn(128)`,
    );
    const model = await train(web);
    const again = await web[name].load(await model.serialize());
    const obs = again.observationSpace.sample();
    const act = (one) => one.predict(obs, { deterministic: true }).action;
    expect(act(again)).toEqual(act(model));
    const loaded = await steady.loadModel(new Uint8Array(await model.serialize()));
    expect([loaded.algorithm, loaded.numTimesteps]).toEqual([name, 128]);
    await expect(async () => model.save("model")).rejects.toThrow("needs Node");
  }
  // The minifier has renamed them, and checkpoints hold these names.
  expect([web.CartPole.name, web.VecNormalize.name]).toEqual(["CartPole", "VecNormalize"]);
});

test("the eager engine asks for its backend, which comes with tf", async () => {
  const eager = `export const train = () =>
    new PPO2("MlpPolicy", "CartPole-v1", { engine: "tfjs", nSteps: 8, batchSize: 8, nEpochs: 1 }).learn(8);`;
  const bare = run((await bundle(`import { PPO2 } from "steady-rl"; ${eager}`)).code);
  await expect(async () => bare.train()).rejects.toThrow(
    /Add import "@tensorflow\/tfjs-backend-cpu"/,
  );
  const withTf = `import { PPO2, tf } from "steady-rl"; export const two = tf.add(1, 1).arraySync();`;
  const whole = run((await bundle(withTf + eager)).code);
  expect([whole.two, (await whole.train()).numTimesteps]).toEqual([2, 8]);
});

test("a bundle that trains leaves out the parts that it does not use", async () => {
  const optional = async (names: string) =>
    (await bundle(`export { ${names} } from "steady-rl"`)).files
      .map((file) => file.replace("dist/web/", ""))
      .filter((file) => OPTIONAL_PARTS.test(file));
  expect(await optional("PPO2, SAC, makeVecEnv, evaluatePolicy")).toEqual([]);
  expect(await optional("TradingEnv")).toContain("vec-env/trading/trading-env.js");
});

test("PPO2's bundle is at most 300 KB gzipped", async () => {
  const { code } = await bundle(`export { PPO2, makeVecEnv } from "steady-rl"`);
  expect(gzipSync(code).length).toBeLessThan(300_000);
});

test("an env's bundle has no TF.js", async () => {
  const { code, files } = await bundle(`export { Box, CartPole } from "steady-rl/vec-env"`);
  expect(files.filter((file) => /tensorflow|compiler/.test(file))).toEqual([]);
  expect(new (run(code).CartPole)().reset().observation).toHaveLength(4);
});
