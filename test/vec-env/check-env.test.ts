import { expect, onTestFinished, test, vi } from "vitest";
import { A2C } from "steady-rl";
import {
  Box,
  Dict,
  Discrete,
  MultiDiscrete,
  Random,
  EnvWrapper,
  TimeLimit,
  checkEnv,
  makeVecEnv,
} from "steady-rl/vec-env";

/** A sound env: five steps from a random start. */
class Walk {
  observationSpace = new Box({ low: 0, high: 6, shape: [1] });
  actionSpace = new Discrete(2);
  random = new Random();

  reset({ seed } = {}) {
    this.seed(seed);
    this.position = this.random.uniform();
    return { observation: this.observe() };
  }

  step(action) {
    this.position++;
    const result = {
      observation: this.observe(),
      reward: action ? 1 : -1,
      terminated: this.position > 5,
      truncated: false,
    };
    return this.report(result);
  }

  seed(seed) {
    if (seed !== undefined) this.random = new Random(seed);
  }

  observe() {
    return [this.position];
  }

  report(result) {
    return result;
  }
}

const check = (changes) => checkEnv(Object.assign(new Walk(), changes), { warn: false, steps: 50 });
const reporting = (fields) => ({ report: (result) => ({ ...result, ...fields }) });
const showing = (observationSpace) => {
  const observation = observationSpace.sample(new Random(0));
  return { observationSpace, observe: () => observation };
};

test("a sound env passes, sync or async", async () => {
  expect(await check({})).toEqual({ warnings: [] });
  expect(await check({ report: async (result) => result })).toEqual({ warnings: [] });
});

test("only actions that the mask allows are played", async () => {
  const played = new Set();
  await check({
    actionSpace: new Dict({ a: new Discrete(2, { start: 5 }), b: new MultiDiscrete([2, 3]) }),
    actionMask: () => [0, 1, 1, 0, true, false, true],
    step({ a, b }) {
      played.add(`${a} ${b}`);
      return Walk.prototype.step.call(this);
    },
  });
  expect([...played].sort()).toEqual(["6 0,0", "6 0,2"]);
});

test.each([
  ["no space", { actionSpace: 2 }, /lacks actionSpace/],
  [
    "a bare observation",
    { reset: () => [0] },
    /reset\(\{seed: 1\}\) failed.*must return \{ observation \}/,
  ],
  ["Gym's tuple", { report: () => [[0], 1, false, false, {}] }, /as Gym's envs do/],
  [
    "done",
    { report: ({ observation }) => ({ observation, reward: 0, done: false }) },
    /two booleans/,
  ],
  ["a NaN reward", reporting({ reward: NaN }), /reward NaN/],
  ["a wrong size", { observe: () => [0, 0] }, /needs a flat array of length 1/],
  ["a NaN observation", { observe: () => [NaN] }, /element 0 of the observation is NaN/],
  ["a value out of bounds", reporting({ observation: [7] }), /is 7, outside Box.*widen the bounds/],
  ["an empty mask", { actionMask: () => [0, 0] }, /allows no action/],
  [
    "an RGBA frame",
    { render: () => ({ width: 1, height: 1, data: new Uint8Array(4) }) },
    /without alpha/,
  ],
  ["getState alone", { getState: () => 0 }, /both or neither/],
  [
    "a state without the generator",
    {
      getState() {
        return this.position;
      },
      setState(position) {
        this.position = position;
      },
    },
    /random.getState\(\)/,
  ],
  [
    "seed 0 taken for none",
    {
      seed(seed) {
        if (seed) this.random = new Random(seed);
      },
    },
    /0 is a seed/,
  ],
])("finds %s", async (_, changes, advice) => {
  await expect(check(changes)).rejects.toThrow(advice);
});

test("lists several mistakes at once, and keeps the env's own error", async () => {
  const cause = new Error("boom");
  const step = () => {
    throw cause;
  };
  const failure = await check({ observe: () => [-1], step }).catch((error) => error);
  expect(failure.message).toMatch(/2 mistakes:\n- .*outside.*\n- step\(\d\) failed: boom/);
  expect(failure.cause).toBe(cause);
});

test.each([
  ["an ignored seed", { seed() {} }, /Math.random/],
  [
    "a generator restarted at each reset",
    {
      seed(seed = 0) {
        this.random = new Random(seed);
      },
    },
    /only when seed !== undefined/,
  ],
  ["an endless episode", reporting({ observation: [1], terminated: false }), /TimeLimit/],
  ["no reward", reporting({ reward: 0 }), /Every reward was 0/],
  ["a constant observation", { observe: () => [1] }, /never changed/],
  ["a function in the info", reporting({ info: { f() {} } }), /cannot be sent from a worker/],
  ["unbounded actions", { actionSpace: new Box({ low: 0, high: Infinity, shape: [1] }) }, /finite/],
  ["an action that is never read", reporting({ reward: 1 }), /how step\(\) reads its action/],
  ["channels first", showing(new Box({ low: 0, high: 1, shape: [3, 32, 32] })), /channels first/],
  ["a float image", showing(new Box({ low: 0, high: 255, shape: [32, 32, 3] })), /uint8/],
])("warns of %s", async (_, changes, advice) => {
  expect((await check(changes)).warnings.join("\n")).toMatch(advice);
});

test("units are no cause for a warning", async () => {
  const changes = {
    observationSpace: new Box({ low: 0, high: 6e6, shape: [1] }),
    actionSpace: new Box({ low: 100, high: 5000, shape: [1] }),
    observe() {
      return [1e6 * this.position];
    },
    step([power]) {
      return Walk.prototype.step.call(this, power > 2000);
    },
  };
  expect(await check(changes)).toEqual({ warnings: [] });
});

/** Twenty steps of guessing a coin that is in plain view. Its options are a newcomer's mistakes. */
class Coins {
  observationSpace = new Box({ low: 0, high: 20, shape: [2] });
  actionSpace = new Discrete(2);
  steps = 0;

  constructor(options = {}) {
    Object.assign(this, { table: {} }, options);
  }

  reset({ seed } = {}) {
    if (seed !== undefined) this.table.random = new Random(seed);
    if (!this.forgets) this.steps = 0;
    this.score = 0;
    return { observation: this.toss() };
  }

  step(action) {
    const point = Number(action === this.coin);
    this.score += point;
    const isOver = ++this.steps >= 20;
    return {
      observation: this.toss(),
      reward: this.paysScore ? this.score : point,
      terminated: isOver && !!this.terminates,
      truncated: isOver && !this.terminates,
    };
  }

  toss() {
    this.coin = this.table.random.integer(2);
    return [this.coin, this.showsTime ? this.steps : 0];
  }
}

test.each([
  [{}, []],
  [{ paysScore: true }, [/as a total score does/]],
  [{ terminates: true }, [/terminated at step 20.*set truncated/]],
  [{ terminates: true, showsTime: true }, []],
  [{ table: {} }, [/one copy of the env changed another/]],
])("a source with the options %o has the warnings %o", async (options, expected) => {
  const { warnings } = await checkEnv(() => new Coins(options), { warn: false });
  expect(warnings).toEqual(expected.map((one) => expect.stringMatching(one)));
});

test("a counter that reset() forgets is a mistake once it ends every episode at once", async () => {
  await expect(checkEnv(new Coins({ forgets: true }))).rejects.toThrow(/ended at its first step/);
});

test("envs made from a source are closed, and there need be no room for a second", async () => {
  let open = 0;
  const source = () => {
    if (open > 0) throw new Error("The port is taken.");
    open++;
    return Object.assign(new Coins(), { close: () => open-- });
  };
  expect(await checkEnv(source)).toEqual({ warnings: [] });
  expect(open).toBe(0);
});

test("prints its warnings by default", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const { warnings } = await checkEnv(Object.assign(new Walk(), reporting({ reward: 0 })));
  expect(warn.mock.calls).toEqual(warnings.map((warning) => [warning, "checkEnv"]));
  expect(warnings[0]).toMatch(/Every reward was 0/);
});

test("a masked action with a continuous part is played legally", async () => {
  const actionSpace = new Dict({
    aim: new Box({ low: -1, high: 1, shape: [2] }),
    tool: new Discrete(3),
  });
  const actions = [];
  const step = function (action) {
    actions.push(action);
    return Walk.prototype.step.call(this);
  };
  await check({ actionSpace, actionMask: () => [0, 0, 1], step });
  expect(actions.every((action) => actionSpace.contains(action) && action.tool === 2)).toBe(true);
  expect(new Set(actions.map(({ aim }) => aim[0])).size).toBeGreaterThan(10);
});

test("a counter that reset() forgets is found, although all later episodes are alike", async () => {
  let steps = 0;
  const { warnings } = await check({
    report: (result) => ({ ...result, terminated: ++steps > 3 }),
  });
  expect(warnings).toEqual([expect.stringMatching(/Have reset\(\) restore every field/)]);
});

test("a promise of an env is refused with advice", async () => {
  await expect(checkEnv(Promise.resolve(new Walk()))).rejects.toThrow(/Await it first/);
});

test.each([
  [{ actionMasks: () => [1, 0] }, /has actionMasks\(\).*only from actionMask\(\)/],
  [{ action_masks: () => [1, 0] }, /has action_masks\(\).*only from actionMask\(\)/],
  [{ actionMask: [1, 0] }, /actionMask is \[1, 0\] but must be a method/],
])("the mask in %o is refused, under a wrapper and by a VecEnv too", async (changes, advice) => {
  const bare = () => Object.assign(new Walk(), changes);
  for (const make of [bare, () => new TimeLimit(bare(), 9)]) {
    await expect(checkEnv(make())).rejects.toThrow(advice);
    await expect(makeVecEnv(make)).rejects.toThrow(advice);
  }

  class Masker extends EnvWrapper {
    actionMask() {
      return [1, 0];
    }
  }
  const env = await makeVecEnv(bare, { wrappers: [Masker, (inner) => new TimeLimit(inner, 9)] });
  expect([...(await env.reset()).actionMasks]).toEqual([1, 0]);
});

test("an array that reset() puts in actionMask is refused", async () => {
  const changes = {
    seed() {
      this.actionMask = [1, 0];
    },
  };
  await expect(check(changes)).rejects.toThrow("must be a method");
  const env = await makeVecEnv(() => Object.assign(new Walk(), changes));
  await expect(env.reset()).rejects.toThrow("must be a method");
});

/** Keeps the generator in the state as `pack` gives it. */
const keeping = (pack, unpack) => ({
  getState() {
    return { position: this.position, random: pack(this.random) };
  },
  setState({ position, random }) {
    Object.assign(this, { position, random: unpack(random) });
  },
});
const itself = (value) => value;

class Generator {
  constructor(random) {
    this.words = random.getState();
  }

  restore() {
    const random = new Random();
    random.setState(this.words);
    return random;
  }
}
const asGenerator = (random) => new Generator(random);
const REBUILDS = keeping(asGenerator, (saved) => Generator.prototype.restore.call(saved));

test("an instance in the state is named if the replay fails, and allowed if it does not", async () => {
  expect(await check(keeping(itself, itself))).toEqual({ warnings: [] });
  await expect(check(keeping(asGenerator, (saved) => saved.restore()))).rejects.toThrow(
    /instance of Generator as state.random.*rebuild the instance/,
  );
  expect(await check(REBUILDS)).toEqual({ warnings: [] });
});

test.each([
  [
    keeping(() => new (class Sealed {})(), itself),
    [[expect.stringContaining("instance of Sealed"), "getState"]],
  ],
  [keeping(itself, itself), []],
  [REBUILDS, []],
])("a VecEnv warns once, and only of an instance that is lost (%#)", async (changes, warnings) => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const env = await makeVecEnv(() => Object.assign(new Walk(), changes), { nEnvs: 2 });
  await env.reset();
  for (let save = 0; save < 2; save++) expect(await env.getState()).toBeDefined();
  expect(warn.mock.calls).toEqual(warnings);
});

test("a Random in the state comes back from a file as it was", async () => {
  const make = () => Object.assign(new Walk(), keeping(itself, itself));
  const env = make();
  const model = await new A2C("MlpPolicy", env, { seed: 0 }).learn(10);
  const [saved, resumed] = [await model.serialize(), make()];
  await model.learn(200);
  const loaded = await (await A2C.load(saved, { env: resumed })).learn(200);
  expect(resumed.random.getState()).toEqual(env.random.getState());
  expect(loaded.getParameters()).toEqual(model.getParameters());
});
