// What a replay buffer costs: node benchmarks/replay.js [--huge]
// With --huge it also saves and loads one of 4.5 GiB, which takes about 14 GiB of memory.
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Box, DQN, Discrete, loadModel } from "steady-rl";

/** Processor time, so that other programs disturb it less. */
async function milliseconds(work) {
  const start = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

/** The smallest usual network, beside which drawing a batch shows the most. */
async function filled(size, options) {
  const model = new DQN("MlpPolicy", "CartPole-v1", {
    normalize: false,
    bufferSize: size,
    scheduleTimesteps: size,
    gradientSteps: 0,
    threads: 1,
    seed: 0,
    ...options,
  });
  await model.learn(size);
  model.setOptions({ gradientSteps: 1 });
  await model.learn(8000);
  return model;
}

for (const options of [{}, { prioritizedReplay: true, nSteps: 3 }]) {
  const models = [await filled(10_000, options), await filled(1_000_000, options)];
  const best = [Infinity, Infinity];
  for (let turn = 0; turn < 10; turn++) {
    // 4,000 steps are 1,000 updates, so this is in microseconds for each.
    best[turn % 2] = Math.min(
      best[turn % 2],
      await milliseconds(() => models[turn % 2].learn(4000)),
    );
  }
  const [small, large] = best.map((time) => time.toFixed(0));
  console.log(
    `${JSON.stringify(options)}: an update and its 4 steps take ${small} µs with 10,000 stored, ${large} µs with 1,000,000`,
  );
}

if (process.argv.includes("--huge")) {
  const observationSpace = new Box({ low: 0, high: 255, shape: [2 ** 16], dtype: "uint8" });
  const env = { observationSpace, actionSpace: new Discrete(2), reset() {}, step() {} };
  const size = 4.5 * 2 ** 14;
  const model = new DQN("MlpPolicy", env, {
    bufferSize: size,
    normalize: false,
    policyKwargs: { netArch: [] },
  });
  const frame = (i) => new Uint8Array(observationSpace.size).fill(i % 251);
  for (let i = 0; i < size; i++) {
    model.replayBuffer.add({
      observation: frame(i),
      action: 0,
      reward: i,
      nextObservation: frame(i + 1),
      terminated: false,
    });
  }
  const folder = mkdtempSync(join(tmpdir(), "steady-rl-bench-"));
  try {
    const path = join(folder, "model.zip");
    const saving = await milliseconds(() => model.save(path));
    model.dispose();
    let buffer;
    const loading = await milliseconds(
      async () => (buffer = (await loadModel(path)).replayBuffer).size,
    );
    let intact = 0;
    for (const { reward, observation, nextObservation } of buffer) {
      if (observation[0] === reward % 251 && nextObservation.at(-1) === (reward + 1) % 251)
        intact++;
    }
    console.log(
      `${(statSync(path).size / 2 ** 30).toFixed(2)} GiB saved in ${(saving / 1000).toFixed(1)} s and loaded in ${(loading / 1000).toFixed(1)} s; ${intact} of ${size} transitions intact; peak memory ${(process.resourceUsage().maxRSS / 2 ** 20).toFixed(1)} GiB`,
    );
    if (intact !== size) process.exitCode = 1;
  } finally {
    rmSync(folder, { recursive: true });
  }
}
