// There is a saved model of every algorithm, so a new algorithm is exported here too.
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { exportBytes, loadModel } from "steady-rl";
import { loadAgent } from "steady-rl/runtime";
import { beforeAll, expect, test } from "vitest";
import { runOnnx } from "./run-onnx.js";

const FOLDER = join(import.meta.dirname, "../../fixtures/models");
const FILES = readdirSync(FOLDER).filter((name) => name.endsWith(".zip"));

const casesOf = (file) =>
  JSON.parse(readFileSync(join(FOLDER, file.replace(/zip$/, "json")), "utf8")).cases;
const webs = {};
let resultOf;

beforeAll(async () => {
  const jobs = {};
  for (const file of FILES) {
    const model = await loadModel(join(FOLDER, file));
    const observation = casesOf(file).flatMap(({ observation }) => observation);
    const rows = casesOf(file).length;
    const masks = casesOf(file).flatMap(({ actionMask }) => actionMask ?? []);
    const inputs = { observation, ...(masks.length > 0 && { actionMask: masks }) };
    const steps = [{ rows, starts: new Array(rows).fill(true), inputs }];
    jobs[file] = {
      bytes: await exportBytes(model, { format: "onnx", masked: masks.length > 0 }),
      steps,
    };
    webs[file] = await exportBytes(model, { format: "web" });
  }
  resultOf = runOnnx(jobs);
});

test.each(FILES)(
  "both exports of %s give the actions that it gave when it was saved",
  async (file) => {
    const wanted = casesOf(file).flatMap(({ action }) => action.map((x) => expect.closeTo(x, 4)));
    expect(resultOf(file).steps[0].action).toEqual(wanted);

    const agent = await loadAgent(webs[file], { deterministic: true });
    const played = casesOf(file).flatMap(({ observation, actionMask }) => {
      agent.reset();
      const action = agent.act(observation, actionMask);
      return typeof action === "number" ? [action] : [...action];
    });
    expect(played).toEqual(wanted);
  },
);
