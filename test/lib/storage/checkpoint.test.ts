import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { crc32 } from "node:zlib";
import fc from "fast-check";
import { exportBytes } from "steady-rl";
import { describe, expect, onTestFinished, test } from "vitest";
import { ARRAY_TYPES } from "../../../core/arrays.js";
import { CheckpointError, OptionError } from "../../../core/errors.js";
import { LIMITS, MIB } from "../../../core/file-format.js";
import {
  checkpointPath,
  readCheckpoint,
  serializeCheckpoint,
  writeCheckpoint,
} from "../../../lib/storage/index.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { tinyModel } from "../../support/timed-envs.js";
import { unzip, zip, type Files } from "../../support/zip-files.js";

const STATE = { steps: 7, parameters: { w: { shape: [2, 2], data: Float32Array.of(1, 2, 3, 4) } } };
const TENSORS = "tensors-0.safetensors";

const roundTrip = async (state) => readCheckpoint(await serializeCheckpoint(state));
const filesOf = async (state: object = STATE) => unzip(await serializeCheckpoint(state as never));
const json = (value: unknown) => Buffer.from(JSON.stringify(value));

function withManifest(files: Files, changes: object): Files {
  return { ...files, "model.json": json({ ...JSON.parse(`${files["model.json"]}`), ...changes }) };
}

function withLimit(name: keyof typeof LIMITS, value: number) {
  const before = LIMITS[name];
  Object.assign(LIMITS, { [name]: value });
  onTestFinished(() => void Object.assign(LIMITS, { [name]: before }));
}

async function expectRefused(loading: Promise<unknown>, message: string | RegExp) {
  await expect(loading).rejects.toThrow(CheckpointError);
  await expect(loading).rejects.toThrow(message);
}

describe("what goes in comes out", () => {
  test("for random trees", async () => {
    const key = fc.oneof(
      fc.string(),
      fc.constantFrom("$tensor", "$value", "$$", "a/b", "a", "data"),
    );
    const { tree } = fc.letrec((tie) => ({
      tree: fc.oneof(
        { maxDepth: 4 },
        fc.oneof(fc.double(), fc.string(), fc.constantFrom(null, undefined, true, -0, NaN)),
        fc.oneof(fc.float32Array(), fc.float64Array(), fc.int8Array(), fc.uint16Array()),
        fc.array(tie("tree"), { maxLength: 4 }),
        fc.dictionary(key, tie("tree"), { maxKeys: 4, noNullPrototype: true }),
      ),
    }));
    const survives = async (state) => {
      expect(await roundTrip(state)).toStrictEqual(state);
    };
    await fc.assert(fc.asyncProperty(tree, survives), { seed: 1, numRuns: 200 });
  });

  test("for each array type, also as a view into a larger buffer", async () => {
    const types = Object.values(ARRAY_TYPES);
    const views = types.map((Type) => Type.of(1, 2, 3, 4).subarray(1));
    expect(await roundTrip(views)).toEqual(types.map((Type) => Type.of(2, 3, 4)));
  });

  test("for keys that mean something to JavaScript, safetensors or a path", async () => {
    const [x, y, z] = [1, 2, 3].map((value) => Uint8Array.of(value));
    const state = { ["__proto__"]: { polluted: true }, __metadata__: x, "a/b": y, a: { b: z } };
    const loaded = await roundTrip(state);
    expect(Object.entries(loaded!)).toEqual(Object.entries(state));
    expect("polluted" in (loaded as object)).toBe(false);
  });

  test("for arrays larger than one tensor file", async () => {
    withLimit("tensorFileBytes", 64);
    const state = {
      buffer: Float32Array.from({ length: 50 }, (_, i) => i),
      more: new Uint8Array(60),
    };
    expect(Object.keys(await filesOf(state))).toHaveLength(6);
    expect(await roundTrip(state)).toEqual(state);
  });

  test("as it was when the save began", async () => {
    // Small arrays are copied together, and large ones each on its own.
    const arrays = () => [1, 0, 2, 20_000, 20_001, 3].map((n) => new Float32Array(n).fill(n));
    const state = { steps: 1, weights: arrays() };
    const saving = writeCheckpoint(join(temporaryFolder(), "model"), state);
    state.steps = 2;
    for (const array of state.weights) array.fill(-1);
    const loaded = await readCheckpoint(await saving);
    expect(isDeepStrictEqual(loaded, { steps: 1, weights: arrays() })).toBe(true);
  });

  test("after a user unzips it, reformats the JSON and zips the folder", async () => {
    const files = await filesOf();
    const pretty = JSON.stringify(JSON.parse(`${files["model.json"]}`), null, 2);
    const again = {
      "__MACOSX/my model/._model.json": Buffer.from("resource fork"),
      [`my model/${TENSORS}`]: files[TENSORS],
      "my model/model.json": Buffer.from(`\ufeff${pretty.replaceAll("\n", "\r\n")}`),
    };
    expect(await readCheckpoint(await zip(again))).toEqual(STATE);
    expect(await readCheckpoint(await zip(again, { forceZip64Format: true }))).toEqual(STATE);
  });
});

describe("paths", () => {
  test.each([
    ["model", "model.zip"],
    ["a.b/model", "a.b/model.zip"],
    ["ppo-lr0.001", "ppo-lr0.001.zip"],
    ["model.zip", "model.zip"],
    ["model.ckpt", "model.ckpt"],
    [pathToFileURL("/a/model"), "/a/model.zip"],
  ])("%s is %s", (given, path) => expect(checkpointPath(given)).toBe(path));

  test.each(["", "saves/", ".", undefined])("%j names no file", (given) => {
    expect(() => checkpointPath(given as string)).toThrow(OptionError);
  });
});

describe("saving refuses, and keeps the older file", () => {
  const cycle: { self?: unknown } = {};
  cycle.self = cycle;

  test.each([
    [{ env: { seen: new Map() } }, "env.seen is a Map"],
    [{ env: [() => 1] }, "env.0 is a function"],
    [cycle, "contains itself"],
    [{ text: "x".repeat(2000) }, "over the limit"],
  ])("case %#", async (state, message) => {
    withLimit("jsonBytes", 1000);
    const path = await writeCheckpoint(join(temporaryFolder(), "new", "folder", "model"), STATE);
    await expectRefused(writeCheckpoint(path, state as never), message);
    expect(await readCheckpoint(path)).toEqual(STATE);
  });
});

describe("loading refuses", () => {
  test("a missing file, an empty one and a folder", async () => {
    const folder = temporaryFolder();
    await expectRefused(readCheckpoint(join(folder, "model")), /no file at .*model\.zip/);
    writeFileSync(join(folder, "empty.zip"), "");
    await expectRefused(readCheckpoint(join(folder, "empty")), "is empty");
    await writeCheckpoint(join(folder, "unzipped.zip", "model"), STATE);
    await expectRefused(readCheckpoint(join(folder, "unzipped.zip")), "not a file");
  });

  test.each(["run", "run.v2"])("the folder %s, with the path of its model", async (name) => {
    const run = join(temporaryFolder(), name);
    const path = await writeCheckpoint(join(run, "model"), STATE);
    await expectRefused(readCheckpoint(run), `Did you mean ${path}?`);
  });

  test.each([
    ["web", 'loadAgent from "steady-rl/runtime"'],
    ["onnx", "an ONNX runtime"],
  ])("an export for %s, with what plays it", async (format, advice) => {
    const bytes = await exportBytes(tinyModel(), { format });
    const path = join(temporaryFolder(), "agent.bin");
    writeFileSync(path, bytes);
    for (const source of [path, bytes]) await expectRefused(readCheckpoint(source), advice);
  });

  test("a file cut off at any length", async () => {
    const path = await writeCheckpoint(join(temporaryFolder(), "model"), STATE);
    const bytes = readFileSync(path);
    for (let length = 1; length < bytes.length; length += 7) {
      writeFileSync(path, bytes.subarray(0, length));
      await expectRefused(readCheckpoint(path), "cut off");
    }
  });

  test.each([
    [{ data: json({}), "policy.pth": json(0) }, "Stable-Baselines3"],
    [{ "notes.txt": json(0) }, "not a steady-rl model"],
    [{ "model.json": json({ format: "layers-model" }) }, "not that of a steady-rl model"],
    [{ "a/model.json": json(0), "b/model.json": json(0) }, "several models"],
  ])("another kind of zip: case %#", async (files, message) => {
    await expectRefused(readCheckpoint(await zip(files)), message);
  });

  test("a newer format, whatever else it holds", async () => {
    const files = { "model.json": json({ format: "steady-rl", version: 2 }) };
    await expectRefused(readCheckpoint(await zip(files)), /newer steady-rl, in format version 2/);
  });

  test("files that were changed or mixed up before they were zipped again", async () => {
    const files = await filesOf();
    const other = await filesOf({
      parameters: { w: { shape: [2, 2], data: new Float32Array(4) } },
    });
    const mixed = { ...files, [TENSORS]: other[TENSORS] };
    await expectRefused(readCheckpoint(await zip(mixed)), "was changed");
    await expectRefused(
      readCheckpoint(await zip(withManifest(files, { state: 1 }))),
      "was changed",
    );
  });

  test("a zip bomb, and a file past the limit", async () => {
    withLimit("freeBytes", MIB);
    const files = { ...(await filesOf()), [TENSORS]: Buffer.alloc(8 * MIB) };
    await expectRefused(readCheckpoint(await zip(files)), "zip bomb");
    withLimit("jsonBytes", 10);
    await expectRefused(readCheckpoint(await zip(files)), "over the limit");
  });

  test("a zip that unpacks to more than it declares", async () => {
    const bytes = await zip({ "model.json": Buffer.alloc(8 * MIB) });
    const directory = bytes.lastIndexOf("PK\x01\x02");
    bytes.writeUInt32LE(100, directory + 24);
    await expectRefused(readCheckpoint(bytes), "too many bytes");
  });

  const fourBytes = { dtype: "U8", shape: [4], data_offsets: [0, 4] };
  test.each([
    { a: { dtype: "F32", shape: [1e15], data_offsets: [0, 4] } },
    { a: { dtype: "F32", shape: [1e15], data_offsets: [0, 4e15] } },
    { a: { dtype: "F16", shape: [2], data_offsets: [0, 4] } },
    { a: fourBytes, b: fourBytes },
  ])("a tensor header that lies: case %#", async (header) => {
    const file = Buffer.concat([Buffer.alloc(8), json(header), Buffer.alloc(4)]);
    file.writeUInt32LE(json(header).length);
    const tensorFiles = [{ name: TENSORS, crc32: crc32(file) }];
    const files = withManifest({ ...(await filesOf({})), [TENSORS]: file }, { tensorFiles });
    await expectRefused(readCheckpoint(await zip(files)), /damaged \(.*tensor/);
  });
});
