// node stop-actor.js: exits while an A3C thread loads the BLAS, and prints how far that had come.
import { writeSync } from "node:fs";
import Module from "node:module";
import { isMainThread } from "node:worker_threads";
import { isEnvWorker, makeEnv } from "steady-rl/vec-env";

const LOADING = "steady-rl test: loading";

/** In the actor's thread, makes the addon slow to load. */
export default function slowToLoad() {
  const { require } = Module.prototype;
  Module.prototype.require = function (id) {
    if (id !== "koffi" || isMainThread) return require.call(this, id);
    Module.prototype.require = require;
    new BroadcastChannel(LOADING).postMessage("");
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2000);
    const koffi = require.call(this, id);
    writeSync(1, "loaded");
    return koffi;
  };
  return makeEnv("CartPole-v1");
}

if (!isEnvWorker()) {
  const { A3C } = await import("steady-rl");
  new BroadcastChannel(LOADING).onmessage = () => process.exit();
  const options = { nWorkers: 1, nSteps: 256, policyKwargs: { netArch: [256, 256] } };
  await new A3C("MlpPolicy", { module: new URL(import.meta.url) }, options).learn(256);
}
