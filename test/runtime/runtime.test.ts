import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { exportBytes } from "steady-rl";
import * as runtime from "steady-rl/runtime";
import { beforeAll, describe, expect, test } from "vitest";
import { CASES, makeModel, record } from "../support/export/cases.js";
import { replay } from "../support/export/replay.js";
import { expectSameActions } from "../support/export/same-actions.js";

const exported = {};

describe.each(Object.entries(CASES))("%s", (name, spec) => {
  let model, web;
  beforeAll(async () => {
    model = await makeModel(spec);
    web = exported[name] = await runtime.loadModel(await exportBytes(model, { format: "web" }));
  });

  test("takes the model's best actions, alone and in a Batch", async () => {
    for (const nEnvs of name === "mlp" ? [1, 11, 137] : [1, 3]) {
      const recording = await record(model, spec, { nEnvs, steps: 12 });
      expectSameActions(replay(runtime, web, recording), recording);
    }
  });

  test("samples as the model does from the same seed", async () => {
    const recording = await record(model, spec, { nEnvs: 3, options: { seed: 5 } });
    expectSameActions(replay(runtime, web, recording), recording);
  });
});

describe("misuse", () => {
  const recurrent = () => exported["lstm with masks, normalised then stacked"];
  const [frame, allowed] = [[95, 100, 105], new Array(8).fill(1)];
  const stack = [...frame, ...frame, ...frame];

  test.each([
    ["no mask", (m) => m.agent().act(frame), "UsageError", /trained with action masks/],
    ["a short mask", (m) => m.agent().act(frame, [1, 1]), "SpaceError", /needs 8 flags/],
    [
      "an empty mask",
      (m) => m.agent().act(frame, allowed.with(6, 0).with(7, 0)),
      "SpaceError",
      /allows no/,
    ],
    ["NaN", (m) => m.agent().act([1, NaN, 3], allowed), "SpaceError", /NaN/],
    ["another shape", (m) => m.agent().act([1, 2], allowed), "SpaceError", /length 3/],
    ["no state", (m) => m.predict(stack, { actionMask: allowed }), "UsageError", /recurrent/],
    ["one frame", (m) => m.predict(frame, { state: null }), "SpaceError", /3 stacked frames/],
    ["a typo", (m) => m.agent({ determinstic: true }), "OptionError", /deterministic, seed/],
  ])("%s is refused", (_, misuse, name, message) => {
    expect(() => misuse(recurrent())).toThrow(
      expect.objectContaining({ name, message: expect.stringMatching(message) }),
    );
  });

  test("a refused step leaves no trace in the frames or the state", () => {
    const [clean, upset] = [0, 1].map(() => recurrent().agent({ seed: 0 }));
    const { rawObservationSpace: space } = recurrent();
    space.seed(0);
    for (let step = 0; step < 20; step++) {
      const observation = space.sample();
      expect(() => upset.act([1, NaN, 3], allowed)).toThrow(/NaN/);
      expect(() => upset.act(space.sample())).toThrow(/masks/);
      expect(upset.act(observation, allowed)).toEqual(clean.act(observation, allowed));
    }
  });

  test("a model that trained without masks obeys one, and then forgets it", () => {
    const agent = exported.mlp.agent({ deterministic: true });
    const best = agent.act([0, 1, 0, 1]);
    expect(
      agent.act(
        [0, 1, 0, 1],
        [-1, 0, 1].map((action) => action !== best),
      ),
    ).not.toBe(best);
    expect(agent.act([0, 1, 0, 1])).toBe(best);
    expect(() => exported.sac.agent().act([0, 0, 0], [1, 1])).toThrow(/no choices to mask/);
  });
});

test("the bundle is under 30 KB gzipped, and holds only core and the runtime", async () => {
  const { outputFiles, metafile } = await build({
    entryPoints: ["runtime/index.ts"],
    platform: "browser",
    format: "esm",
    bundle: true,
    minify: true,
    metafile: true,
    write: false,
  });
  const foreign = Object.keys(metafile.inputs).filter((f) => !/^(core|runtime)\//.test(f));
  expect(foreign).toEqual([]);
  expect(outputFiles[0].text).not.toMatch(/\b(process|Buffer|require|SharedArrayBuffer)\b[.(]/);
  expect(gzipSync(outputFiles[0].contents).length).toBeLessThan(30_000);
});
