import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ARRAY_TYPES } from "../../core/arrays.js";
import { readCheckpoint, writeCheckpoint } from "../../lib/storage/index.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const READ = `
import json, sys, zipfile
from safetensors.numpy import load
with zipfile.ZipFile(sys.argv[1]) as archive:
    assert archive.testzip() is None
    tensors = load(archive.read("tensors-0.safetensors"))
print(json.dumps({name: [str(array.dtype), array.tolist()] for name, array in tensors.items()}))`;

const ZIP_AGAIN = `
import shutil, sys
shutil.unpack_archive(sys.argv[1], "unzipped/model")
shutil.make_archive("again", "zip", "unzipped")`;

function python(script: string, path: string): string {
  const program = process.env.STEADY_RL_PYTHON;
  if (!program) throw new Error("Set STEADY_RL_PYTHON: see test/interop/environment.yml.");
  return execFileSync(program, ["-c", script, path], { encoding: "utf8", cwd: join(path, "..") });
}

const types = Object.entries(ARRAY_TYPES);
const STATE = {
  ...Object.fromEntries(types.map(([dtype, Type]) => [dtype, Type.of(1, 2, 3)])),
  parameters: { "größe.weight": { shape: [2, 3], data: Float32Array.of(1, 2, 3, 4, 5, -0.5) } },
  empty: new Float32Array(0),
};

test("Python's zipfile and safetensors read a checkpoint's tensors", async () => {
  const path = await writeCheckpoint(join(temporaryFolder(), "model"), STATE);
  expect(JSON.parse(python(READ, path))).toEqual({
    ...Object.fromEntries(types.map(([dtype]) => [dtype, [dtype, [1, 2, 3]]])),
    "parameters/größe.weight": [
      "float32",
      [
        [1, 2, 3],
        [4, 5, -0.5],
      ],
    ],
    empty: ["float32", []],
  });
});

test("a checkpoint that Python unzipped and zipped again loads", async () => {
  const folder = temporaryFolder();
  python(ZIP_AGAIN, await writeCheckpoint(join(folder, "model"), STATE));
  expect(await readCheckpoint(join(folder, "again.zip"))).toEqual(STATE);
});
