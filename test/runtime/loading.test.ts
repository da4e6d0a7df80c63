import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { once } from "node:events";
import { Random } from "steady-rl/runtime";
import * as runtime from "steady-rl/runtime";
import { describe, expect, onTestFinished, test } from "vitest";
import assemble from "watr/compile";
import { joinSections } from "../../interop/export/web/sections.js";
import { SECTIONS, decodeManifest, encodeManifest } from "../../runtime/format.js";
import { importsWith } from "../../runtime/sandbox.js";
import { replay } from "../support/export/replay.js";

const { loadAgent, loadModel } = runtime;
const fixture = (name) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url));
const FILE = fixture("web/version-1.wasm");
const RECORDING = JSON.parse(fixture("web/version-1.json").toString());
const MODULE = new WebAssembly.Module(FILE);

function expectToPlay(model) {
  const wanted = RECORDING.steps.flatMap(({ actions }) => actions.flat());
  expect(replay(runtime, model, RECORDING).flat(2)).toEqual(
    wanted.map((x) => expect.closeTo(x, 4)),
  );
}

function refusal(message, name = "CheckpointError") {
  return expect.objectContaining({ name, message: expect.stringMatching(message) });
}

/** The fixture with another manifest or other code, and the checksum that suits it. */
function edited(edit, ownCode) {
  const [json, data] = [SECTIONS.manifest, SECTIONS.data].map(
    (name) => WebAssembly.Module.customSections(MODULE, name)[0],
  );
  const manifest = decodeManifest(json);
  edit(manifest);
  // Before the name: the section's id, its size in two bytes, and the name's length.
  const code = FILE.subarray(0, FILE.indexOf(SECTIONS.manifest) - 4);
  return joinSections(ownCode ?? code, encodeManifest(manifest), new Uint8Array(data));
}

describe("a file of format version 1 plays as it did when it was exported", () => {
  test.each(
    Object.entries({
      "a Buffer": () => FILE,
      "an ArrayBuffer": () => new Uint8Array(FILE).buffer,
      "a view into a larger buffer": () => Uint8Array.from([7, ...FILE, 7]).subarray(1, -1),
      "a promise of a Response": async () => new Response(FILE),
      "a Blob": () => new Blob([FILE]),
      "a compiled module": () => MODULE,
      "its sections joined again": () => edited(() => {}),
    }),
  )("from %s", async (_, source) => expectToPlay(await loadModel(source())));
});

test("an address is fetched, and a wrong one says what came back", async () => {
  const server = createServer(({ url }, response) => {
    if (url === "/agent.wasm") response.end(FILE);
    else if (url === "/app") response.end("\n<!doctype html>");
    else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const site = `http://127.0.0.1:${server.address().port}`;

  expectToPlay(await loadModel(new URL("/agent.wasm", site)));
  await expect(loadAgent(`${site}/lost`)).rejects.toEqual(refusal(/lost answered with status 404/));
  await expect(loadAgent(`${site}/app`)).rejects.toEqual(refusal(/a web page/));
  await expect(loadAgent("agent.wasm")).rejects.toEqual(refusal(/await readFile/));
});

test.each([
  ["a saved model", fixture("models/PPO2-CartPole-v1.zip"), /a zip.*steady-rl export/],
  ["an empty file", new Uint8Array(), /is empty/],
  ["another module", new WebAssembly.Module(FILE.subarray(0, 8)), /other WebAssembly module/],
  ["a later version", edited((manifest) => (manifest.version = 2)), /version 2.*reads version 1/],
])("%s is refused", (_, source, message) =>
  expect(loadModel(source)).rejects.toEqual(refusal(message)),
);

test("something that is no file is refused", async () => {
  await expect(loadModel(undefined)).rejects.toEqual(refusal(/URL or the bytes/, "OptionError"));
});

test("any changed byte, and any cut, is noticed", async () => {
  const random = new Random(0);
  for (let trial = 0; trial < 200; trial++) {
    const changed = new Uint8Array(FILE);
    changed[random.integer(FILE.length)] ^= 1 + random.integer(255);
    for (const damaged of [
      changed,
      FILE.subarray(0, trial < 9 ? trial : random.integer(FILE.length)),
    ]) {
      await expect(loadModel(damaged)).rejects.toEqual(refusal(/^Cannot load the agent/));
    }
  }
});

test.each(
  Object.entries({
    "no passes": (m) => (m.passes = []),
    "a pass that the module lacks": (m) => m.passes.push(m.passes[0]),
    "a missing address": (m) => delete m.passes[0].state,
    "an array past the memory's end": (m) => (m.passes[1].actions = m.pages * 65_536),
    "too much memory": (m) => (m.pages = 2 ** 20),
    "a missing weight": (m) => m.segments.pop(),
    "noise outside its row": (m) => (m.noise.normal = [{ start: 0, length: 1e12 }]),
    "an unknown space": (m) => (m.actionSpace = { type: "Graph" }),
    "a negative variance": (m) =>
      (m.preprocessing.normalizer.statistics.observations[0].var[0] = -1),
  }),
)("a manifest with %s is refused", async (_, edit) => {
  await expect(loadModel(edited(edit))).rejects.toEqual(refusal(/the file is damaged/));
});

describe("a file with code of its own", () => {
  const passes = [0, 1, 2, 3, 4, 5].map((i) => `(func (export "${i}"))`).join("");
  const holding = (text) => edited(() => {}, assemble(`(module ${text} ${passes})`));

  test("may import what an export does", async () => {
    await expect(loadModel(holding(`(import "math" "sin" (func))`))).resolves.toBeDefined();
  });

  test.each([
    `(import "constructor" "constructor" (func))`,
    `(import "math" "constructor" (func))`,
    `(import "engine" "__proto__" (global externref))`,
    `(import "math" "sin" (global externref))`,
  ])("is refused for %s, as bytes and as a module", async (text) => {
    const file = holding(text);
    for (const source of [file, new WebAssembly.Module(file)]) {
      await expect(loadModel(source)).rejects.toEqual(refusal(/It imports .*no export does/));
    }
    const imports = importsWith(new WebAssembly.Memory({ initial: 1 }));
    expect([imports, ...Object.values(imports)].filter((x) => "constructor" in x)).toEqual([]);
  });

  test("is refused before its start function can run", async () => {
    // The long name gives the section before the start a size of two bytes.
    const file = holding(`(func $f (export "${"f".repeat(200)}") unreachable) (start $f)`);
    await expect(loadModel(file)).rejects.toEqual(refusal(/would run as it is loaded/));
  });
});
