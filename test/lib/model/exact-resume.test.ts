import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { ALGORITHMS, CheckpointCallback } from "steady-rl";
import { readCheckpoint } from "../../../lib/storage/index.js";
import { CASES, HALF } from "../../support/resume-cases.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const CHILD = fileURLToPath(new URL("../../support/resume-child.js", import.meta.url));
const HOOKS = {
  onTrainingStart: 1,
  onRolloutStart: 2,
  onEpisodeEnd: 2,
  onRolloutEnd: 2,
  onUpdate: 2,
};

/** All that a checkpoint holds but the clock's readings. */
async function contents(source) {
  const strip = (tree) => {
    if (typeof tree !== "object" || tree === null || ArrayBuffer.isView(tree)) return tree;
    const entries = Object.entries(tree).filter(([key]) => key !== "seconds" && key !== "lineage");
    return Object.fromEntries(entries.map(([key, value]) => [key, strip(value)]));
  };
  return strip(await readCheckpoint(source));
}

/** Saves from within the nth call of each hook. */
function savingHooks(folder) {
  const hook = ([name, nth]) => {
    let calls = 0;
    const save = async ({ model }) => void (await model.save(join(folder, `${name}.zip`)));
    return [name, (event) => (++calls === nth ? save(event) : undefined)];
  };
  return Object.fromEntries(Object.entries(HOOKS).map(hook));
}

describe.each(Object.keys(CASES))("%s", (name) => {
  const { algorithm, env, options, functions, start } = CASES[name];
  const create = async () => {
    const model = new ALGORITHMS[algorithm]("MlpPolicy", await env(), { ...options, ...functions });
    await start?.(model);
    return model;
  };
  const uninterrupted = async () =>
    contents(await (await (await create()).learn(2 * HALF)).serialize());

  test("a new process ends the same from a finished half, from any hook and from any checkpoint", async () => {
    const expected = await uninterrupted();
    const folder = temporaryFolder();
    const half = await (await create()).learn(HALF);
    await half.save(join(folder, "half.zip"));
    expect(half.getParameters()).not.toEqual(expected.parameters);

    // 64 is the end of a rollout in some cases and its middle in the others, and 192 is the last step.
    const checkpoints = new CheckpointCallback({ saveFreq: 64, savePath: folder });
    const watched = await create();
    await watched.learn(2 * HALF, { callback: [savingHooks(folder), checkpoints] });
    expect(await contents(await watched.serialize())).toEqual(expected);

    const files = readdirSync(folder).map((file) => join(folder, file));
    expect(files).toHaveLength(1 + Object.keys(HOOKS).length + 3);
    await promisify(execFile)(process.execPath, [CHILD, name, ...files]);
    for (const file of files) expect(await contents(`${file}.end.zip`), file).toEqual(expected);
  });

  test("stopping and going on, with new programs in between, changes nothing", async () => {
    const model = await create();
    const everySeventhStep = () => model.numTimesteps % 7 !== 0;
    await model.learn(2 * HALF, { callback: everySeventhStep });
    expect(model.stopReason).toBe("callback");
    for (let stops = 0; model.stopReason !== "timesteps"; stops++) {
      if (stops === 1) model.setOptions({ statsWindowSize: 200 });
      await model.learn(undefined, { callback: everySeventhStep });
    }
    expect(model.getParameters()).toEqual((await (await create()).learn(2 * HALF)).getParameters());
  });
});
