// Trains A2C with spatial attention, and films where it looks: each env's map in red over its
// frame, tiled.
import { A2C, GifWriter, evaluatePolicy, makeVecEnv, tileFrames, type Frame } from "steady-rl";
import Catch from "./envs/catch.js";

const quick = process.argv.includes("--quick");

const env = await makeVecEnv(() => new Catch(), { nEnvs: 16 });
const model = new A2C("CnnPolicy", env, {
  gamma: 0.9,
  entCoef: 0.01,
  policyKwargs: { extractor: "attention", featuresDim: 64 },
  seed: 0,
});
await model.learn(quick ? 80 : 80_000, { progressBar: true });
const { successRate } = await evaluatePolicy(model, env, { nEvalEpisodes: quick ? 16 : 160 });
console.log(`It catches ${(100 * successRate!).toFixed(0)}% of the balls`);

/** Stretches a `rows` × `columns` map over a frame, from no red to full red, inside a blue edge. */
function overlay(frame: Frame, map: Float32Array, rows: number, columns: number): Frame {
  const { width, height } = frame;
  const [least, peak] = [Math.min(...map), Math.max(...map)];
  const data = frame.data.slice();
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const cell = Math.floor((y * rows) / height) * columns + Math.floor((x * columns) / width);
      const red = 3 * (y * width + x);
      data[red] = Math.max(data[red], (255 * (map[cell] - least)) / (peak - least));
      if (x === 0 || y === 0) data[red + 2] = 255;
    }
  }
  return { width, height, data };
}

const gif = await GifWriter.open("runs/attention/attention.gif", { fps: 3 });
let observations = await env.reset({ seed: 1 });
for (let step = 0; step < (quick ? 2 : 28); step++) {
  const { shape, data } = model.inspect(observations).activations.attention;
  const [, rows, columns] = shape;
  const size = rows * columns;
  const frames = await env.envMethod<Frame>("render");
  const maps = frames.map((frame, i) =>
    overlay(frame, data.subarray(i * size, (i + 1) * size), rows, columns),
  );
  gif.add(tileFrames(maps)!);
  ({ observations } = await env.step(model.predict(observations, { deterministic: true }).action));
}
gif.close();
console.log(`Wrote ${gif.path}`);
