import { describe, expect, test } from "vitest";
import { EngineError } from "../../core/errors.js";
import { createEngine } from "../../compiler/create-engine.js";
import { tf } from "../../compiler/tf.js";
import { CPU_ENGINES, ENGINES, openEngine } from "../support/engines.js";

function slotOf(engine, data, dtype) {
  const slot = engine.slot([data.length], dtype);
  slot.data.set(data);
  slot.upload();
  return slot;
}

const read = async (slot) => (await slot.download(), [...slot.data]);

describe.each(ENGINES)("the %s engine", (name) => {
  test("programs share state, and see it as it was before the run", async () => {
    const engine = await openEngine(name);
    const state = {
      a: slotOf(engine, [1, 2, 3, 4, 5]),
      b: slotOf(engine, [0, 0, 0, 0, 0]),
      sum: engine.slot([]),
    };
    const swap = engine.compile(state, state, ({ a, b }) => ({
      a: b.add(a.reverse()),
      b: a,
      sum: a.sum().add(b.max()),
    }));
    const double = engine.compile([state.b], [state.b], ([b]) => [b.mul(2)]);
    swap.run();
    double.run();
    swap.run();
    // After the first two runs a = [5 4 3 2 1] and b = [2 4 6 8 10].
    expect(await Promise.all(Object.values(state).map(read))).toEqual([
      [3, 6, 9, 12, 15],
      [5, 4, 3, 2, 1],
      [25],
    ]);
  });

  test("a traced condition gates a step, and holds a NaN back", async () => {
    const engine = await openEngine(name);
    const [weights, step] = [slotOf(engine, [1, 2]), slotOf(engine, [NaN, 1])];
    const update = engine.compile([weights, step], [weights], ([w, s]) => [
      tf.where(s.sum().isFinite(), w.add(s), w),
    ]);
    update.run();
    expect(await read(weights)).toEqual([1, 2]);
    step.data[0] = 3;
    step.upload();
    update.run();
    expect(await read(weights)).toEqual([4, 3]);
  });

  test("results are stored in each slot's dtype", async () => {
    const engine = await openEngine(name);
    const outputs = [engine.slot([5], "int32"), engine.slot([5], "uint8")];
    engine
      .compile([slotOf(engine, [0, 1, 7, 200, 255])], outputs, ([x]) => [x.neg().sub(1.5), x])
      .run();
    expect(await Promise.all(outputs.map(read))).toEqual([
      [-1, -2, -8, -201, -256],
      [0, 1, 7, 200, 255],
    ]);
  });

  test("a result of the wrong shape is refused by name", async () => {
    const engine = await openEngine(name);
    const run = () =>
      engine.compile([engine.slot([2])], { loss: engine.slot([]) }, ([x]) => ({ loss: x })).run();
    expect(run).toThrow(/outputs.loss has shape \[2\], but its slot has shape \[\]/);
  });
});

describe.each(CPU_ENGINES)("the %s engine", (name) => {
  test("a slot's array stays valid while memory grows", async () => {
    const engine = createEngine(name);
    const x = slotOf(engine, [1, 2]);
    const program = engine.compile([x], [x], ([value]) => [value.mul(3)]);
    engine.slot([5_000_000]);
    program.run();
    expect(await read(x)).toEqual([3, 6]);
  });

  test("the next engine takes over a disposed one's memory, as zeros", () => {
    const first = createEngine(name);
    const { data } = slotOf(first, [1, 2]);
    first.dispose();
    const slot = createEngine(name).slot([2]);
    expect(slot.data.buffer).toBe(data.buffer);
    expect([...slot.data]).toEqual([0, 0]);
  });

  test("a program does not outlive its engine", () => {
    const engine = createEngine(name);
    const x = slotOf(engine, [1, 2]);
    const program = engine.compile([x], [x], ([value]) => [value.mul(3)]);
    engine.dispose();
    expect(() => program.run()).toThrow(/disposed/);
  });

  test("reaches elements that lie more than 2 GiB apart", () => {
    const engine = createEngine(name);
    const step = 2 ** 28 + 16;
    const [wide, picked] = [engine.slot([3, step]), engine.slot([3])];
    for (const row of [0, 1, 2]) wide.data[row * step] = row + 1;
    engine.compile([wide], [picked], ([x]) => [x.slice(0, [3, 1]).flatten().mul(2)]).run();
    expect([...picked.data]).toEqual([2, 4, 6]);
  });

  test("more than 4 GiB is refused, with the size", () => {
    expect(() => createEngine(name).slot([2 ** 31])).toThrow(/8\.0 GiB/);
  });

  test("a slot of another engine is refused", () => {
    const foreign = createEngine(name).slot([1]);
    expect(() => createEngine(name).compile([foreign], [foreign], (x) => x)).toThrow(EngineError);
  });
});
