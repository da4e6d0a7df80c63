// Each of these waits some seconds for a call that does not end, so they wait side by side.
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, describe, expect, test, vi } from "vitest";
import {
  ACER,
  DQN,
  EvalCallback,
  PPO2,
  StopTrainingOnTime,
  evaluatePolicy,
  makeVecEnv,
  recordExpert,
} from "steady-rl";
import Site from "../../support/site.js";
import { Script, TINY } from "../../support/tasks.js";

const SITE = new URL("../../support/site.js", import.meta.url);
const releases = [];
afterAll(() => releases.forEach((release) => release()));

/** A call that hangs until the tests are over, and aborts `signal` as it begins. */
function hang() {
  const controller = new AbortController();
  const how = (result) => {
    controller.abort();
    return new Promise((resolve) => releases.push(() => resolve(result)));
  };
  return { how, signal: controller.signal };
}

async function expectSaved(model, lostEpisodes) {
  const loaded = await model.constructor.load(await model.serialize(), { env: new Site() });
  expect(loaded.getParameters()).toEqual(model.getParameters());
  expect(loaded.lostEpisodes).toEqual(lostEpisodes);
  expect((await loaded.learn(8)).numTimesteps).toBeGreaterThan(model.numTimesteps);
}

describe.concurrent("calls that do not end", () => {
  test.each([
    [PPO2, TINY, "step", 11, 10],
    [PPO2, TINY, "reset", 1, 19],
    [ACER, TINY, "step", 11, 10],
    [DQN, { learningStarts: 4, bufferSize: 50, policyKwargs: { netArch: [8] } }, "step", 11, 10],
  ])("an abort ends training in a hung call: %#", async (Class, options, hangsIn, after, steps) => {
    const { how, signal } = hang();
    const model = new Class("MlpPolicy", new Site({ hangsIn, after, how }), options);
    await model.learn(1000, { signal });
    expect([model.stopReason, model.numTimesteps]).toEqual(["signal", steps]);
    await expectSaved(model, "its envs did not answer");
  });

  test.each([0, 1])("StopTrainingOnTime ends a reset that hangs after %i steps", async (after) => {
    const env = new Site({ hangsIn: "reset", after, how: hang().how });
    const model = new PPO2("MlpPolicy", env, TINY);
    await model.learn(1000, { callback: new StopTrainingOnTime({ seconds: 0.5 }) });
    expect(model.stopReason).toBe("callback");
  });

  test("an endless loop in a worker keeps neither the model nor the program", async () => {
    const options = { hangsIn: "step", after: 11, how: "spins" };
    const env = await makeVecEnv({ module: SITE, options }, { vecEnv: "thread" });
    const model = new PPO2("MlpPolicy", env, TINY);
    const controller = new AbortController();
    const callback = () => void (model.numTimesteps === 10 && setTimeout(() => controller.abort()));
    await model.learn(1000, { signal: controller.signal, callback });
    await expectSaved(model, "its envs did not answer");
    await env.close();
  });

  test("a step that comes back late changes nothing, and the model trains on", async () => {
    const controller = new AbortController();
    let release;
    const how = (result) => {
      if (release) return result;
      controller.abort();
      return new Promise((resolve) => (release = () => resolve(result)));
    };
    const model = new PPO2("MlpPolicy", new Site({ hangsIn: "step", after: 4, how }), TINY);
    await model.learn(16, { signal: controller.signal });
    release();
    await sleep(10);
    expect(model.numTimesteps).toBe(3);
    expect((await model.learn()).numTimesteps).toBe(16);
  });

  test("a save does not wait for ever for a step", async () => {
    const { how, signal } = hang();
    const model = new PPO2("MlpPolicy", new Site({ hangsIn: "step", after: 11, how }), TINY);
    void model.learn(16);
    await vi.waitUntil(() => signal.aborted, 60_000);
    await expectSaved(model, "its envs did not answer");
  });

  test("a save does not wait for ever for getState", async () => {
    const env = new Site({ hangsIn: "getState", after: 1, how: hang().how });
    await expectSaved(await new PPO2("MlpPolicy", env, TINY).learn(8), "its envs did not answer");
  });

  test("an env that is merely slow is saved exactly", async () => {
    const controller = new AbortController();
    const how = (result) => (controller.abort(), sleep(2000, result));
    const model = new PPO2("MlpPolicy", new Site({ hangsIn: "step", after: 11, how }), TINY);
    await model.learn(32, { signal: controller.signal });
    const loaded = await PPO2.load(await model.serialize(), { env: new Site() });
    const whole = await new PPO2("MlpPolicy", new Site(), TINY).learn(32);
    expect((await loaded.learn()).getParameters()).toEqual(whole.getParameters());
  });

  test.each(["onTrainingStart", "onStep", "onUpdate", "onTrainingEnd"])(
    "an abort ends training in a hung %s",
    async (hook) => {
      const { how, signal } = hang();
      const model = new PPO2("MlpPolicy", new Site(), TINY);
      await model.learn(16, { signal, callback: { [hook]: how } });
      await expectSaved(model, undefined);
    },
  );

  test("a time limit leaves onTrainingEnd its time", async () => {
    let hasEnded = false;
    const last = { onTrainingEnd: () => sleep(6500).then(() => (hasEnded = true)) };
    const callback = [new StopTrainingOnTime({ seconds: 0.05 }), () => sleep(20), last];
    await new PPO2("MlpPolicy", new Site(), TINY).learn(Infinity, { callback });
    expect(hasEnded).toBe(true);
  });

  test("an abort ends an evaluation or a recording in a hung step", async () => {
    const model = new PPO2("MlpPolicy", new Site(), TINY);
    const [first, second] = [hang(), hang()];
    const hung = ({ how }) => new Site({ hangsIn: "step", after: 25, how });
    await expect(evaluatePolicy(model, hung(first), { signal: first.signal })).rejects.toThrow(
      /abort/,
    );
    const dataset = await recordExpert(model, hung(second), { signal: second.signal });
    expect(dataset.numEpisodes).toBe(1);
  });

  test("an evaluation without end is named, and StopTrainingOnTime ends it", async () => {
    class Treadmill extends Script {
      step(action) {
        return sleep(5, super.step(action));
      }
    }
    const warnings = [];
    const note = ({ message }) => warnings.push(message);
    process.on("warning", note);
    releases.push(() => process.off("warning", note));
    const model = new PPO2("MlpPolicy", new Script(), TINY);
    const evaluation = new EvalCallback(new Treadmill(), { evalFreq: 4 });
    await model.learn(64, { callback: [evaluation, new StopTrainingOnTime({ seconds: 8 })] });
    expect([model.stopReason, model.numTimesteps]).toEqual(["callback", 4]);
    expect(warnings.join()).toMatch(/env 0 \(Treadmill\) has not ended.*maxEpisodeSteps/);
  });
});
