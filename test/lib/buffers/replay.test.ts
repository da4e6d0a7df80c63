import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  Box,
  CheckpointError,
  DQN,
  Dict,
  Discrete,
  OptionError,
  Random,
  SpaceError,
  SteadyError,
  VecFrameStack,
  loadModel,
  makeVecEnv,
} from "steady-rl";
import { FrameStack } from "../../../core/transforms/frame-stack.js";
import { Priorities } from "../../../lib/buffers/replay/priorities.js";
import { NONE } from "../../../lib/buffers/replay/transition-ring.js";
import { keepBytes } from "../../../lib/storage/unchanging.js";
import { openModel, replayOf } from "../../support/off-policy.js";
import { NUMBER, Quiz, Script } from "../../support/tasks.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const SPACES = { observationSpace: NUMBER, actionSpace: new Discrete(2) };
const step = (from, more) => ({
  observation: [from],
  action: 0,
  reward: from,
  nextObservation: [from + 1],
  terminated: false,
  ...more,
});
const plain = (value) =>
  JSON.parse(JSON.stringify(value, (_, x) => (ArrayBuffer.isView(x) ? [...x] : x)));

describe("storage", () => {
  test("any interleaving of episodes reads back as it was added, also after a restore", () => {
    const frameSpace = new Dict({
      image: new Box({ low: 0, high: 255, shape: [2, 1], dtype: "uint8" }),
      mode: new Discrete(256),
    });
    const moves = fc.record({ envIndex: fc.nat(2), end: fc.nat(5), restores: fc.boolean() });
    const sizes = [fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 3 })];
    const property = fc.property(
      ...sizes,
      fc.array(moves, { maxLength: 40, size: "max" }),
      (capacity, nStack, moves) => {
        const stack = new FrameStack(frameSpace, nStack);
        const { replay, buffer } = replayOf({ ...SPACES, observationSpace: frameSpace }, capacity, {
          stack,
        });
        const observe = (frames) => {
          const latest = [0, 0, ...frames].slice(-nStack);
          return { image: [...latest, ...latest.map((x) => 2 * x)], mode: frames.at(-1) };
        };
        const episodes = [];
        const added = [];
        let frame = 0;
        for (const { envIndex, end, restores } of moves) {
          const episode = (episodes[envIndex] ??= [++frame]);
          const observation = observe(episode);
          episode.push(++frame);
          const transition = {
            observation,
            action: frame % 2,
            reward: frame,
            nextObservation: observe(episode),
            terminated: end === 0,
            truncated: end === 1,
          };
          buffer.add({ ...transition, envIndex });
          added.push({ transition, episode });
          if (end < 2) episodes[envIndex] = undefined;
          if (restores) replay.replace(replay.getState());
        }
        const kept = added.slice(-capacity);
        expect(plain([...buffer])).toMatchObject(kept.map(({ transition }) => transition));
        const { ring } = replay;
        kept.forEach(({ episode }, i) => {
          const serialAt = (index) => (index < 0 ? NONE : ring.oldest + index);
          expect(ring.next(ring.oldest + i)).toBe(
            serialAt(kept.findIndex((x, j) => j > i && x.episode === episode)),
          );
          expect(ring.previous(ring.oldest + i)).toBe(
            serialAt(kept.findLastIndex((x, j) => j < i && x.episode === episode)),
          );
        });
        const frames = kept.flatMap(({ transition }) => [
          ...transition.observation.image.slice(0, nStack),
          transition.reward,
        ]);
        expect(ring.frames.size).toBe(new Set(frames.filter((x) => x > 0)).size);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 150 });
  });

  test("under a frame stack each frame is stored once, as bytes", async () => {
    const image = new Box({ low: 0, high: 255, shape: [8, 8, 1], dtype: "uint8" });
    const steps = Array.from({ length: 10 }, (_, i) => ({
      observation: Uint8Array.from({ length: 64 }, (_, pixel) => i + 1 + 3 * pixel),
      truncated: i === 9,
    }));
    const script = () =>
      Object.assign(new Script(steps), {
        observationSpace: image,
        reset: () => ({ observation: new Uint8Array(64) }),
      });
    const env = new VecFrameStack(await makeVecEnv(script, { nEnvs: 2 }), 4);
    const opened = openModel(DQN, "MlpPolicy", env, { policyKwargs: { netArch: [] } });
    await opened.model.learn(40);
    const { pages } = opened.trainer.sampler.setup.replay.getState().frames;
    // Four episodes of ten steps have eleven frames each.
    expect(pages).toEqual([[expect.any(Uint8Array)]]);
    expect(pages[0][0].length).toBe(44 * 64);
    expect([...opened.model.replayBuffer.at(4).nextObservation.slice(0, 4)]).toEqual([0, 1, 2, 3]);
    expect([...opened.model.replayBuffer.at(10).nextObservation.slice(-4)]).toEqual([
      192, 193, 194, 195,
    ]);
  });

  test("frames that span pages are kept, and a saved state stays as it was", () => {
    const large = new Box({ low: 0, high: 255, shape: [400_000], dtype: "uint8" });
    const { replay, buffer } = replayOf({ ...SPACES, observationSpace: large }, 5);
    const frame = (value) => new Uint8Array(large.size).fill(value);
    const add = (i) =>
      buffer.add(step(i, { observation: frame(i), nextObservation: frame(i + 1) }));
    const ends = () =>
      Array.from(buffer, (x) => [x.observation[0], x.nextObservation.at(-1)].join());
    for (let i = 0; i < 7; i++) add(i);
    const state = replay.getState();
    for (let i = 7; i < 14; i++) add(i);
    expect(ends()).toEqual(["9,10", "10,11", "11,12", "12,13", "13,14"]);
    replay.replace(state);
    expect(ends()).toEqual(["2,3", "3,4", "4,5", "5,6", "6,7"]);
  });

  test("a transition that does not start where the last one ended cuts that episode", () => {
    const { buffer } = replayOf(SPACES, 9);
    for (const from of [0, 1, 5]) buffer.add(step(from));
    expect(Array.from(buffer, (x) => x.truncated)).toEqual([false, true, false]);
  });

  test.each([
    [{ reward: NaN }, /given NaN as reward/],
    [{ reward: 1e39 }, /given 1e\+39 as reward/],
    [{ terminated: undefined }, /given no terminated/],
    [{ done: true }, /"done".*Give terminated.*and truncated/],
    [{ action: 2 }, /action does not fit/],
    [{ observation: [1, 2] }, /observation does not fit/],
    [{ nextObservation: [NaN] }, /nextObservation/],
    [{ actionMask: [1, 0] }, /no nextActionMask/],
  ])("%o is refused, and nothing is stored", (change, message) => {
    const { buffer } = replayOf(SPACES, 9);
    expect(() => buffer.add(step(0, change))).toThrow(message);
    expect(buffer.size).toBe(0);
  });

  test("a next observation that is not the stack moved on by a frame is refused", () => {
    const { buffer } = replayOf(SPACES, 9, { stack: new FrameStack(NUMBER, 2) });
    expect(() => buffer.add(step(0, { observation: [1, 2], nextObservation: [0, 9] }))).toThrow(
      SpaceError,
    );
  });

  test("a buffer beyond the memory is refused at once, with the size it needs", () => {
    const image = new Box({ low: 0, high: 255, shape: [84, 84, 4], dtype: "uint8" });
    const create = () =>
      new DQN("CnnPolicy", new Quiz(image, new Discrete(2)), { bufferSize: 1e9 });
    // 28,224 bytes of frame and 49 beside it.
    expect(create).toThrow(/needs 26331\.3 GiB.*Set bufferSize/);
    expect(create).toThrow(OptionError);
  });

  test("bufferSize can change, which keeps the newest transitions", () => {
    const { model } = openModel(DQN, "MlpPolicy", new Script(), { bufferSize: 4 });
    const rewards = () => Array.from(model.replayBuffer, (x) => x.reward);
    for (let i = 0; i < 6; i++) model.replayBuffer.add(step(i));
    model.setOptions({ bufferSize: 5 });
    model.replayBuffer.add(step(6));
    expect(rewards()).toEqual([2, 3, 4, 5, 6]);
    model.setOptions({ bufferSize: 2 });
    expect(rewards()).toEqual([5, 6]);
  });
});

describe("files", () => {
  test("a buffer loads from its own file or a model's, and a model can be saved without one", async () => {
    const folder = temporaryFolder();
    const { model } = openModel(DQN, "MlpPolicy", "CartPole-v1", {});
    await model.learn(48);
    const expected = [...model.replayBuffer];
    expected.at(-1).truncated = !expected.at(-1).terminated;
    const [own, whole, bare] = ["own", "whole", "bare"].map((name) => join(folder, name));
    await Promise.all([
      model.replayBuffer.save(own),
      model.save(whole),
      model.save(bare, { replayBuffer: false }),
    ]);

    const { replayBuffer } = await loadModel(bare);
    for (const path of [own, whole]) {
      expect(replayBuffer.size).toBe(0);
      await replayBuffer.load(path);
      expect([...replayBuffer]).toEqual(expected);
      replayBuffer.clear();
    }
    await expect(replayBuffer.load(bare)).rejects.toThrow(/no replay buffer/);
    const other = openModel(DQN, "MlpPolicy", "MountainCar-v0", {}).model;
    await expect(other.replayBuffer.load(own)).rejects.toThrow(CheckpointError);
  });

  test("a save shares the frames, and holds them as they were while the buffer moves on", async () => {
    const { buffer, replay } = replayOf(SPACES, 3);
    for (let i = 0; i < 3; i++) buffer.add(step(i));
    const [[frames]] = replay.getState().frames.pages;
    expect(keepBytes(frames).buffer).toBe(frames.buffer);

    const before = [...buffer];
    const saving = buffer.save(join(temporaryFolder(), "buffer"));
    for (let i = 3; i < 9; i++) buffer.add(step(i));
    await buffer.load(await saving);
    expect([...buffer].map((x) => x.observation)).toEqual(before.map((x) => x.observation));
  });

  test("a damaged state is refused or works, and a refusal leaves the buffer as it was", () => {
    const { replay, buffer } = replayOf(SPACES, 4);
    for (let i = 0; i < 6; i++) buffer.add(step(i, { actionMask: [1, 0], nextActionMask: [1, 1] }));
    expect(replay.ring.priorities.total).toBe(4);
    const state = replay.getState();
    const values = [undefined, null, -1, 1e12, 0.5, "x", [], [[]], [[0, 1e9]], {}];
    const variants = (tree) =>
      Object.entries(tree).flatMap(([key, value]) => {
        const filled = ArrayBuffer.isView(value)
          ? [-7, 0, 99].map((x) => value.slice().fill(x))
          : [];
        const nested = key === "frames" ? variants(value) : [];
        return [...values, ...filled, ...nested].map((changed) => ({ ...tree, [key]: changed }));
      });
    let refusals = 0;
    for (const variant of variants(state)) {
      replay.replace(state);
      try {
        replay.replace(variant);
      } catch (error) {
        expect(error).toBeInstanceOf(SteadyError);
        expect(buffer.at(0).reward).toBe(2);
        refusals++;
      }
      for (let i = 6; i < 11; i++) buffer.add(step(i));
      expect(Array.from(buffer, (x) => x.observation[0])).toEqual([7, 8, 9, 10]);
    }
    expect(refusals).toBeGreaterThan(100);
  });
});

describe("prioritized replay", () => {
  /** A DQN whose values stay at zero, so that each transition's error is its reward. */
  async function withRewards(rewards, options) {
    const opened = openModel(DQN, "MlpPolicy", new Script(), {
      prioritizedReplay: true,
      learningRate: 0,
      learningStarts: 0,
      scheduleTimesteps: 10,
      batchSize: 61,
      policyKwargs: { netArch: [], dueling: false },
      ...options,
    });
    const { model } = opened;
    for (const parameter of Object.entries(model.getParameters())) {
      parameter[1].data.fill(0);
      model.setParameters(Object.fromEntries([parameter]), { exactMatch: false });
    }
    rewards.forEach((reward, i) => model.replayBuffer.add(step(i, { reward })));
    await model.trainStep();
    return opened;
  }

  async function shares({ sample }, count, batches = 200) {
    const counts = new Array(count).fill(0);
    for (let i = 0; i < batches; i++) for (const row of await sample()) counts[row.observation]++;
    return counts.map((n) => n / (61 * batches));
  }

  test.each([
    [2, 100],
    [3, 3],
  ])("%i equal transitions in room for %i are drawn equally", async (count, bufferSize) => {
    const opened = await withRewards(new Array(count).fill(1), { bufferSize });
    for (const share of await shares(opened, count)) expect(share).toBeCloseTo(1 / count, 2);
  });

  test("draws follow the errors to the power α, and weights undo that as β rises to 1", async () => {
    // The first is overwritten. The square roots of the others' sizes are 1, 2, 3, 4 and 10, of 20.
    const opened = await withRewards([400, 1, -4, 9, 16, 100], {
      bufferSize: 5,
      prioritizedReplayAlpha: 0.5,
      prioritizedReplayBeta0: 0.5,
    });
    const priorities = [0, 1, 2, 3, 4, 10];
    (await shares(opened, 6)).forEach((share, i) =>
      expect(share).toBeCloseTo(priorities[i] / 20, 2),
    );
    for (const [remaining, beta] of [
      [1, 0.5],
      [0.5, 0.75],
      [0, 1],
    ]) {
      for (const { observation, weights } of await opened.sample(remaining)) {
        expect(weights).toBeCloseTo(priorities[observation] ** -beta, 5);
      }
    }
    // A new transition takes the place of the 1, with the highest priority so far: 10 of 29.
    opened.model.replayBuffer.add(step(6, { reward: 0 }));
    expect((await shares(opened, 7))[6]).toBeCloseTo(10 / 29, 2);
  });

  test("β stays at 1 in a run that outlasts its schedule", async () => {
    const { model, trainer } = await withRewards([1, 4], { prioritizedReplayAlpha: 0.5 });
    model.setEnv(new Script([{ reward: 1 }]));
    await model.learn(40);
    // The priorities are 1 and 2, and the run is four times as long as scheduleTimesteps.
    expect(Math.min(...trainer.sampler.slots.weights.data)).toBeCloseTo(1 / 2, 5);
  });

  test("the loss is weighted by importance", async () => {
    const { model, trainer } = await withRewards([0.1, 0.9], {});
    const { loss } = await model.trainStep();
    const { rewards, weights } = trainer.sampler.slots;
    const terms = rewards.data.map((reward, i) => 0.5 * reward ** 2 * weights.data[i]);
    expect(Math.min(...weights.data)).toBeLessThan(0.7);
    expect(loss).toBeCloseTo(terms.reduce((a, b) => a + b) / terms.length, 6);
  });

  test("a sum tree of any size passes a χ² test, and never gives an empty slot", () => {
    const random = new Random(0);
    const tree = new Priorities(37);
    for (let slot = 0; slot < 31; slot++) tree.set(slot, random.uniform(0.1, 5));
    const counts = new Array(37).fill(0);
    const find = (masses) => {
      const slots = new Uint32Array(masses.length);
      tree.find(Float64Array.from(masses), slots);
      return slots;
    };
    for (const slot of find(Array.from({ length: 100_000 }, () => random.uniform(0, tree.total))))
      counts[slot]++;
    const expected = (slot) => (100_000 * tree.get(slot)) / tree.total;
    const chiSquared = counts
      .slice(0, 31)
      .reduce((sum, n, slot) => sum + (n - expected(slot)) ** 2 / expected(slot), 0);
    // The 99.9th percentile with 30 degrees of freedom.
    expect(chiSquared).toBeLessThan(59.7);
    expect(Math.max(...find([0, tree.total, 2 * tree.total]))).toBeLessThan(31);
    expect(counts.slice(31)).toEqual([0, 0, 0, 0, 0, 0]);
  });
});
