import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DummyVecEnv, VecMonitor, VecVideoRecorder, makeVecEnv } from "steady-rl/vec-env";
import { Script } from "../support/tasks.js";
import { GifWriter } from "../../vec-env/rendering/gif-writer.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const LOAD_RESULTS = `
import sys
from stable_baselines3.common.monitor import load_results
print(load_results(sys.argv[1]).to_json(orient="records"))`;

const READ_GIF = `
import json, sys
from PIL import Image, ImageSequence
frames = ImageSequence.Iterator(Image.open(sys.argv[1]))
print(json.dumps([[frame.info["duration"], *frame.convert("RGB").tobytes()] for frame in frames]))`;

function python(script, path) {
  const program = process.env.STEADY_RL_PYTHON;
  if (!program) throw new Error("Set STEADY_RL_PYTHON: see test/interop/environment.yml.");
  return JSON.parse(execFileSync(program, ["-c", script, path], { encoding: "utf8" }));
}

test("SB3's load_results reads the monitor files of two runs", async () => {
  const folder = temporaryFolder();
  const note = 'a "b", c;\nd';
  const script = new Script([{ reward: -0.25, terminated: true, info: { note, won: true } }]);
  const first = new VecMonitor(new DummyVecEnv([() => script]), folder, {
    infoKeywords: ["note", "won"],
  });
  await first.reset();
  await first.step([0]);
  await first.close();

  const second = new VecMonitor(await makeVecEnv("CartPole-v1", { nEnvs: 3, seed: 0 }), folder);
  const lengths = [];
  await second.reset();
  for (let step = 0; step < 40; step++) {
    const { infos } = await second.step([0, 0, 0]);
    lengths.push(...infos.flatMap((info) => info.episode?.length ?? []));
  }
  await second.close();

  const [row, ...rows] = python(LOAD_RESULTS, folder);
  expect(row).toMatchObject({ r: -0.25, l: 1, note, won: true });
  expect(lengths.length).toBeGreaterThan(5);
  expect(rows.map(({ r, l }) => [r, l]).sort()).toEqual(lengths.map((l) => [l, l]).sort());
});

test("Pillow decodes a video to the frames that were drawn, at the asked rate", async () => {
  const drawn = [];
  const render = () => {
    drawn.push([80 * drawn.length, 0, 0, 255, 255, 255]);
    return { width: 2, height: 1, data: Uint8Array.from(drawn.at(-1)) };
  };
  const env = new VecVideoRecorder(
    new DummyVecEnv([() => Object.assign(new Script(), { render })]),
    temporaryFolder(),
  );
  await env.reset();
  await env.step([0]);
  await env.step([0]);

  const frames = python(READ_GIF, env.paths[0]);
  expect(frames.map(([, ...pixels]) => pixels)).toEqual(drawn);
  expect(frames.reduce((total, [duration]) => total + duration, 0)).toBe(100);
});

test("a GIF of a dot that moves, stops and jumps shows every frame whole", async () => {
  const gif = await GifWriter.open(join(temporaryFolder(), "dot.gif"));
  const drawn = [0, 280, 280, 599, 290].map((pixel) => {
    const data = new Uint8Array(300 * 2 * 3).fill(255, pixel * 3, pixel * 3 + 3);
    gif.add({ width: 300, height: 2, data });
    return [...data];
  });
  gif.close();
  expect(python(READ_GIF, gif.path).map(([, ...pixels]) => pixels)).toEqual(drawn);
});
