import { describe, expect, test, vi } from "vitest";
import { A2C, Discrete, DummyVecEnv, IMPALA, VecEnvWrapper, checkEnv, makeVecEnv } from "steady-rl";
import { readCheckpoint, serializeCheckpoint } from "../../../lib/storage/index.js";
import Site from "../../support/site.js";
import { NUMBER, TINY } from "../../support/tasks.js";

const SITE = { module: new URL("../../support/site.js", import.meta.url) };
const sites = (nEnvs, options) => makeVecEnv(() => new Site(options), { nEnvs });
const quiet = () => vi.spyOn(process, "emitWarning").mockImplementation(() => {});

/** A model that is 8 steps into an episode of each env. */
async function saved(env, meanwhile = () => {}) {
  const model = await new A2C("MlpPolicy", env, { ...TINY, nSteps: 4 }).learn(1);
  await meanwhile(model.getEnv());
  return (await model.learn(1)).serialize();
}

/** The infos of the first step after a load. Its `time` is 9 where the episode went on. */
async function nextInfos(bytes, env, options, Class = A2C) {
  let infos;
  const model = await Class.load(bytes, { env, ...options });
  await model.learn(100, { callback: (event) => ((infos ??= event.infos), false) });
  model.dispose();
  return infos;
}

describe("the env that the user gives is the one trained on", () => {
  test.each([
    ["a bare env", (capacity) => new Site({ capacity })],
    ["a function", (capacity) => sites(2, { capacity })],
    [
      "the last of several",
      (capacity) => makeVecEnv((i) => new Site(i ? { capacity } : {}), { nEnvs: 2 }),
    ],
  ])("%s with a parameter in its state", async (_name, make) => {
    const warn = quiet();
    const bytes = await saved(await make(1000));
    expect((await nextInfos(bytes, await make(1000))).at(-1)).toMatchObject({
      capacity: 1000,
      time: 9,
    });
    expect(warn).not.toHaveBeenCalled();
    expect((await nextInfos(bytes, await make(9000))).at(-1)).toMatchObject({
      capacity: 9000,
      time: 1,
    });
    expect(warn.mock.calls[0][0]).toMatch(/state.capacity is 9000, not 1000/);
  });

  test.each([
    [null, { peak: 9 }],
    [{}, { peak: 9 }],
    [{ day: 1 }, { night: 1 }],
    [[1, 2], new Array(100).fill(1)],
    [new Array(100).fill(1), [1, 2]],
  ])("a parameter of another shape: %#", async (before, capacity) => {
    quiet();
    const bytes = await saved(new Site({ capacity: before }));
    expect(await nextInfos(bytes, new Site({ capacity }))).toMatchObject([{ time: 1 }]);
    expect(await nextInfos(bytes, new Site({ capacity: before }))).toMatchObject([{ time: 9 }]);
  });

  test("a bare env that draws a value, and is given none, is the same env", async () => {
    class Bandit {
      observationSpace = NUMBER;
      actionSpace = new Discrete(2);
      state = { odds: Math.random(), time: 0 };
      reset = () => ({ observation: [0] });
      getState = () => this.state;
      setState = (state) => void (this.state = state);
      step() {
        const info = { ...this.state, time: ++this.state.time };
        return { observation: [0], reward: 0, terminated: false, truncated: false, info };
      }
    }
    const env = new Bandit();
    const infos = await nextInfos(await saved(env), new Bandit());
    expect(infos).toEqual([{ odds: env.state.odds, time: 9 }]);
  });

  test("a file without the envs' start names what it replaces, and the next one has it", async () => {
    const warn = quiet();
    const tree = await readCheckpoint(await saved(new Site()));
    delete tree.training.envs.state.inner.envs[0].start;
    const bytes = await serializeCheckpoint(tree);
    expect(await nextInfos(bytes, new Site())).toMatchObject([{ time: 9 }]);
    expect(warn).not.toHaveBeenCalled();
    await nextInfos(bytes, new Site({ capacity: 9000 }));
    expect(warn.mock.calls[0][0]).toMatch(/capacity is 9000, not 1000.*forceReset/);

    const next = await (await (await A2C.load(bytes, { env: new Site() })).learn(1)).serialize();
    expect(await nextInfos(next, new Site({ capacity: 9000 }))).toMatchObject([{ capacity: 9000 }]);
  });

  test("also after a resume in between, and on the same object changed by hand", async () => {
    quiet();
    const env = new Site();
    const bytes = await (
      await (await A2C.load(await saved(new Site()), { env })).learn(1)
    ).serialize();
    env.capacity = 5;
    expect(await nextInfos(bytes, env)).toMatchObject([{ capacity: 5 }]);
  });

  test("data that the state leaves out shows in the first observation", async () => {
    class Market extends Site {
      reset(options) {
        return { observation: [this.config.price, super.reset(options).observation[1]] };
      }
    }
    const market = (price) => Object.assign(new Market(), { config: { price } });
    quiet();
    const bytes = await saved(market(1));
    expect(await nextInfos(bytes, market(1))).toMatchObject([{ time: 9 }]);
    expect(await nextInfos(bytes, market(2))).toMatchObject([{ time: 1 }]);
  });

  class DrawnFromSeed extends Site {
    reset(options) {
      if (options?.seed !== undefined) this.capacity = 7 * options.seed + 1;
      return super.reset(options);
    }
  }
  class DrawnPerEpisode extends Site {
    reset(options) {
      this.capacity = Math.random();
      return super.reset(options);
    }
  }
  test.each([
    ["from its seed", () => new DrawnFromSeed()],
    ["for each episode", () => new DrawnPerEpisode()],
    ["in its constructor", () => makeVecEnv(() => new Site({ capacity: Math.random() }))],
  ])("a value that an env draws %s is restored", async (_name, make) => {
    let capacity;
    const bytes = await saved(
      await make(),
      async (env) => ([capacity] = await env.getAttr("capacity")),
    );
    expect(await nextInfos(bytes, await make())).toMatchObject([{ capacity, time: 9 }]);
  });

  test("an env that has been played on resumes all the same", async () => {
    const env = new Site();
    await checkEnv(env, { warn: false, steps: 30 });
    expect(await nextInfos(await saved(new Site()), env)).toMatchObject([{ time: 9 }]);
  });
});

describe("what setAttr and envMethod changed", () => {
  const levelUp = (env) => env.setAttr("level", 8);

  test.each([
    [2, {}, 9],
    [2, { forceReset: true }, 1],
    [3, {}, 1],
  ])("is restored to %i envs with %o", async (nEnvs, options, time) => {
    const infos = await nextInfos(
      await saved(await sites(2), levelUp),
      await sites(nEnvs),
      options,
    );
    expect(infos).toMatchObject(new Array(nEnvs).fill({ level: 8, time }));
  });

  test("stays with the env that it was for, through a second save", async () => {
    const first = await saved(await sites(2), (env) => env.setAttr("level", 8, [1]));
    const second = await (
      await (await A2C.load(first, { env: await sites(2) })).learn(1)
    ).serialize();
    expect(await nextInfos(second, await sites(3))).toMatchObject([
      { level: 1 },
      { level: 8 },
      { level: 1 },
    ]);
  });

  test("is saved also with no training between the change and the save", async () => {
    const fresh = new A2C("MlpPolicy", new Site(), TINY);
    const loaded = await A2C.load(await saved(new Site()), { env: new Site() });
    for (const model of [fresh, loaded]) {
      await levelUp(model.getEnv());
      expect(await nextInfos(await model.serialize(), new Site())).toMatchObject([{ level: 8 }]);
    }
  });

  test("is restored for a method, and for an env without getState", async () => {
    const stateless = () => Object.assign(new Site(), { getState: undefined });
    const bytes = await saved(stateless(), (env) => env.envMethod("promote", [3]));
    expect(await nextInfos(bytes, stateless())).toMatchObject([{ level: 2, wind: 3 }]);
  });

  test("gives way to a new choice, but not to the same set-up", async () => {
    const setUp = async (name, value) => {
      const env = await sites(1);
      return env.setAttr(name, value).then(() => env);
    };
    const bytes = await saved(await setUp("level", 2), levelUp);
    expect(await nextInfos(bytes, await setUp("level", 2))).toMatchObject([{ level: 8 }]);
    expect(await nextInfos(bytes, await setUp("level", 1))).toMatchObject([{ level: 1 }]);
    quiet();
    const grown = await saved(await sites(1), (env) => env.setAttr("capacity", 2000));
    expect(await nextInfos(grown, await sites(1))).toMatchObject([{ capacity: 2000, time: 9 }]);
    expect(await nextInfos(grown, await setUp("capacity", 5))).toMatchObject([{ capacity: 5 }]);
    expect(await nextInfos(grown, await sites(1, { capacity: 5 }))).toMatchObject([
      { capacity: 5 },
    ]);
  });

  test.each(["before", "after"])(
    "resumes exactly if reset reads it, and it was set %s the first",
    async (when) => {
      class Growing extends Site {
        reset(options) {
          this.capacity = 1000 * this.level;
          return super.reset(options);
        }
      }
      const env = await makeVecEnv(() => new Growing());
      if (when === "before") await levelUp(env);
      const infos = await nextInfos(await saved(env, levelUp), new Growing());
      expect(infos).toMatchObject([
        { level: 8, capacity: when === "before" ? 8000 : 1000, time: 9 },
      ]);
    },
  );

  test("gives way to an env that was made with another object there", async () => {
    quiet();
    const windy = (wind) => Object.assign(new Site(), { config: { wind } });
    const bytes = await saved(windy(1), (env) => env.setAttr("config", { wind: 2 }));
    expect(await nextInfos(bytes, windy(1))).toMatchObject([{ wind: 2, time: 9 }]);
    expect(await nextInfos(bytes, windy(9))).toMatchObject([{ wind: 9, time: 1 }]);
  });

  test("does not spoil a save if it is a function", async () => {
    const warn = quiet();
    const bytes = await saved(new Site(), (env) => env.setAttr("config", { wind: 0, on() {} }));
    expect(await nextInfos(bytes, new Site())).toMatchObject([{ time: 9 }]);
    expect(warn.mock.calls[0][0]).toMatch(/"config".*not plain data/);
  });

  test("reaches a worker's successor, and a loaded model's workers", async () => {
    const env = await makeVecEnv(SITE, { vecEnv: "thread", recycleEpisodes: 1 });
    await env.envMethod("promote", [3]);
    await env.reset();
    for (let step = 0; step < 20; step++) await env.step([0]);
    expect((await env.step([0])).infos).toMatchObject([{ level: 2, wind: 3 }]);
    await env.close();

    const model = new IMPALA("MlpPolicy", SITE, { ...TINY, nWorkers: 1, envsPerWorker: 1 });
    await (await model.learn(8)).getEnv().envMethod("promote", [3]);
    await model.getEnv().setAttr("level", 8);
    const bytes = await model.serialize();
    model.dispose();
    const infos = await nextInfos(bytes, SITE, { envsPerWorker: 2 }, IMPALA);
    expect(infos).toMatchObject(new Array(2).fill({ level: 8, wind: 3 }));
  });
});

describe("a VecEnv wrapper's own state", () => {
  class Counter extends VecEnvWrapper {
    constructor(venv, scale = 1) {
      super(venv);
      this.state = { scale, steps: 0, visits: [0, 0, 0], perEnv: new Int32Array(venv.numEnvs) };
    }

    step(actions) {
      this.state.visits[this.state.steps++ % 3]++;
      this.state.perEnv = this.state.perEnv.map((count) => count + 1);
      return super.step(actions);
    }

    getOwnState() {
      return this.state;
    }

    setOwnState(state, observations) {
      this.state = state;
      return observations;
    }
  }
  const stateless = (nEnvs) =>
    new DummyVecEnv(
      new Array(nEnvs).fill(() => Object.assign(new Site(), { getState: undefined })),
    );

  test.each([
    ["another number of envs", sites, 3, {}, [1, 1, 1]],
    ["forceReset", sites, 2, { forceReset: true }, [9, 9]],
    ["envs without getState", stateless, 2, {}, [9, 9]],
  ])("is restored with %s", async (_name, make, nEnvs, options, perEnv) => {
    const env = new Counter(await make(nEnvs));
    await nextInfos(await saved(new Counter(await make(2))), env, options);
    expect(env.state).toEqual({
      scale: 1,
      steps: 9,
      visits: [3, 3, 3],
      perEnv: Int32Array.from(perEnv),
    });
  });

  test("does not override a parameter that it holds", async () => {
    quiet();
    const env = new Counter(await sites(2), 5);
    await nextInfos(await saved(new Counter(await sites(2))), env);
    expect(env.state).toMatchObject({ scale: 5, steps: 9 });
  });
});

test("a model saved after its env failed says that it lost its episodes", async () => {
  const how = () => Promise.reject(new Error("boom"));
  const model = new A2C("MlpPolicy", new Site({ hangsIn: "step", after: 11, how }), TINY);
  const whole = await (await model.learn(8)).serialize();
  await expect(model.learn(8)).rejects.toThrow(/boom/);
  expect((await A2C.load(whole)).lostEpisodes).toBeUndefined();
  const again = await (await A2C.load(await model.serialize())).serialize();
  const loaded = await A2C.load(again, { env: new Site() });
  expect(loaded.lostEpisodes).toBe("its envs had failed");
  expect((await loaded.learn(1)).lostEpisodes).toBe("its envs had failed");
  expect((await A2C.load(await loaded.serialize())).lostEpisodes).toBeUndefined();
});
