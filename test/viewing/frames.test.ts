import { once } from "node:events";
import { readFileSync, readdirSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { FrameViewer, recordAgent, watchAgent } from "steady-rl";
import { expect, onTestFinished, test } from "vitest";
import { cli } from "../support/cli.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { cartPoleModel, episodesOf, tinyModel } from "../support/timed-envs.js";

const pixel = (red) => ({ width: 1, height: 1, data: Uint8Array.of(red, 0, 0) });

/** Draws how many steps it has taken. */
function drawing() {
  const env = episodesOf(3);
  return Object.assign(env, { render: () => pixel(env.actions.length) });
}

async function openViewer(options) {
  const viewer = await FrameViewer.open(options);
  onTestFinished(() => viewer.close());
  return viewer;
}

async function nextFrame(viewer, after = "") {
  const response = await fetch(`${viewer.url}frame?after=${after}`);
  const [red] = new Uint8Array(await response.arrayBuffer());
  return { red, ...JSON.parse(decodeURIComponent(response.headers.get("Frame"))) };
}

test("a recording ends with its episodes or its frames", async () => {
  const path = join(temporaryFolder(), "agent.gif");
  const whole = await recordAgent(tinyModel(), drawing(), path, { episodes: 2 });
  expect([whole.frames, whole.finished.map(({ reward }) => reward)]).toEqual([6, [3, 3]]);
  expect(readFileSync(path, "latin1")).toMatch(/^GIF89a.*;$/s);
  expect(await recordAgent(tinyModel(), drawing(), path, { maxFrames: 2 })).toMatchObject({
    frames: 2,
    finished: [],
  });
});

test("an env that draws nothing, or a path that is not a GIF's, is refused and leaves no file", async () => {
  const folder = temporaryFolder();
  await expect(recordAgent(tinyModel(), episodesOf(3), join(folder, "a.gif"))).rejects.toThrow(
    /render\(\)/,
  );
  await expect(recordAgent(tinyModel(), drawing(), join(folder, "model.zip"))).rejects.toThrow(
    /\.gif/,
  );
  expect(readdirSync(folder)).toEqual([]);
});

test("steady-rl record writes a GIF of a saved model", async () => {
  const folder = temporaryFolder();
  await cartPoleModel().save(join(folder, "model"));
  expect((await cli(folder, "record model.zip --max-frames 3")).stdout).toMatch(
    /Wrote agent.gif, of 3 frames/,
  );
  expect(readFileSync(join(folder, "agent.gif")).readUInt16LE(6)).toBe(600);
});

test("a viewer serves the newest frame, and then waits for the next", async () => {
  const viewer = await openViewer();
  viewer.show(pixel(1));
  viewer.show(pixel(2), "größe\n2");
  const first = await nextFrame(viewer);
  expect(first).toMatchObject({ red: 2, text: "größe\n2" });
  expect(viewer.wantsFrame).toBe(false);
  const second = nextFrame(viewer, first.id);
  await expect.poll(() => viewer.wantsFrame).toBe(true);
  viewer.show(pixel(3));
  expect((await second).red).toBe(3);
  expect(() => viewer.show(undefined)).toThrow(/not a frame/);
});

test("a viewer is on the loopback address, answers only to its own name, and reports a taken port", async () => {
  const { hostname, port, href } = new URL((await openViewer()).url);
  expect(hostname).toBe("127.0.0.1");
  const [response] = await once(get(href, { headers: { Host: `other.test:${port}` } }), "response");
  expect(response.resume().statusCode).toBe(403);
  await expect(FrameViewer.open({ port: Number(port) })).rejects.toThrow(/Choose another/);
});

test("watchAgent shows each step until its episodes are over or it is stopped", async () => {
  const viewer = await openViewer();
  await watchAgent(tinyModel(), drawing(), { viewer, episodes: 2, fps: 1000 });
  expect(await nextFrame(viewer)).toMatchObject({
    red: 5,
    text: "Episode 2 ended after 3 steps, with a reward of 3.0",
  });
  const stopped = await watchAgent(tinyModel(), drawing(), { viewer, signal: AbortSignal.abort() });
  expect(stopped.frames).toBe(1);
  await watchAgent(tinyModel(), drawing(), { viewer, maxFrames: 5, fps: 1000, label: "Mine" });
  expect((await nextFrame(viewer)).text).toBe(
    "Mine · Episode 2 · step 1 · reward 1.0 · last episode 3.0",
  );
});
