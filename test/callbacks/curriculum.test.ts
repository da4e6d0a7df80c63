import { expect, test } from "vitest";
import { A2C, Box, CurriculumCallback, Discrete, makeVecEnv } from "steady-rl";

/** Episodes of two steps. It succeeds at a difficulty under 3, read when the episode begins. */
class Hurdle {
  observationSpace = new Box({ low: 0, high: 9, shape: [1] });
  actionSpace = new Discrete(2);
  difficulty = 9;
  state = { time: 0, height: 0 };
  reset() {
    this.state = { time: 0, height: this.difficulty };
    return { observation: [this.difficulty] };
  }
  step(action) {
    const terminated = ++this.state.time === 2;
    const info = terminated ? { isSuccess: this.state.height < 3 } : {};
    return { observation: [this.state.height], reward: action, terminated, truncated: false, info };
  }
  getState() {
    return { ...this.state };
  }
  setState(state) {
    this.state = { ...state };
  }
}

const hurdles = () => makeVecEnv(() => new Hurdle(), { nEnvs: 2, seed: 0 });
const create = async () => new A2C("MlpPolicy", await hurdles(), { nSteps: 1, seed: 0 });
const curriculum = (more = {}) =>
  new CurriculumCallback({ attribute: "difficulty", levels: [1, 2, 3, 4], window: 4, ...more });

async function levelsByStep(model, timesteps) {
  const callback = curriculum();
  const levels = [];
  await model.learn(timesteps, { callback: [callback, () => void levels.push(callback.level)] });
  return levels;
}

test("a level ends after a window of its own successes, and one that fails stays", async () => {
  const model = await create();
  // Each env's first episode began at another level. Two more each fill the window, at step 6.
  // Both envs have begun their next episode by then, so the same holds for the second level.
  const expected = [...Array(5).fill(0), ...Array(6).fill(1), ...Array(19).fill(2)];
  expect(await levelsByStep(model, 60)).toEqual(expected);
  expect(await model.getEnv().getAttr("difficulty")).toEqual([3, 3]);
});

test.each([4, 10, 12, 18])("a run saved at timestep %i goes on exactly", async (first) => {
  const whole = await create();
  const expected = await levelsByStep(whole, 30);
  const broken = await create();
  const before = await levelsByStep(broken, first);
  const loaded = await A2C.load(await broken.serialize(), { env: await hurdles() });
  expect([...before, ...(await levelsByStep(loaded, 30 - first))]).toEqual(expected);
  expect(loaded.getParameters()).toEqual(whole.getParameters());
});

test("new envs are put at the level that the model had reached", async () => {
  const model = await create();
  await levelsByStep(model, 14);
  const env = await hurdles();
  const loaded = await A2C.load(await model.serialize(), { env, forceReset: true });
  await levelsByStep(loaded, 2);
  expect(await env.getAttr("difficulty")).toEqual([2, 2]);
  await expect(loaded.learn(2, { callback: curriculum({ levels: [1] }) })).rejects.toThrow(
    /reached level 1 .* given 1 levels/,
  );
});

test("successReward takes the place of isSuccess, and one of them is needed", async () => {
  const never = curriculum({ successReward: 3 });
  const always = curriculum({ successReward: 0 });
  for (const callback of [never, always]) await (await create()).learn(60, { callback });
  expect([never.level, always.level]).toEqual([0, 3]);

  const model = new A2C("MlpPolicy", await makeVecEnv("CartPole-v1"));
  await expect(model.learn(5, { callback: curriculum() })).rejects.toThrow(/difficulty/);
  const callback = curriculum({ attribute: "gravity" });
  await expect(model.learn(1000, { callback })).rejects.toThrow(/no isSuccess.*successReward/);
});
