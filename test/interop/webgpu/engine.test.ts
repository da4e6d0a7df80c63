import { describe, expect, onTestFinished, test, vi } from "vitest";
import { EngineError, UsageError } from "../../../core/errors.js";
import { findGpu, openDevice } from "../../../compiler/engines/webgpu/device.js";
import { WebGpuEngine } from "../../../compiler/engines/webgpu/webgpu-engine.js";
import { downloadAll } from "../../../compiler/transfer.js";
import { tf } from "../../../compiler/tf.js";
import { expectEnginesToAgree, noise, runOnEngine } from "../../support/engines.js";

/** An engine, on a device that claims to have `limits`. */
async function open(limits = {}) {
  const device = await openDevice(await findGpu());
  const { maxBufferSize, maxStorageBufferBindingSize, maxStorageBuffersPerShaderStage } =
    device.limits;
  const real = { maxBufferSize, maxStorageBufferBindingSize, maxStorageBuffersPerShaderStage };
  Object.defineProperty(device, "limits", { value: { ...real, ...limits } });
  const engine = new WebGpuEngine(device);
  onTestFinished(() => engine.dispose());
  return { device, engine };
}

function filled(engine, length, value, dtype?) {
  const slot = engine.slot([length], dtype);
  slot.data.fill(value);
  slot.upload();
  return slot;
}

const numbered = (engine, count, length) =>
  Array.from({ length: count }, (_, i) => filled(engine, length, i));

describe("the queue", () => {
  test("uploads, runs and downloads keep their order within one submission", async () => {
    const { device, engine } = await open();
    const submit = vi.spyOn(Object.getPrototypeOf(device.queue), "submit");
    onTestFinished(() => submit.mockRestore());
    const [digit, number] = [engine.slot([1], "uint8"), engine.slot([1])];
    const append = engine.compile([digit, number], [number], ([d, n]) => [n.mul(10).add(d)]);
    for (const value of [1, 2, 3]) {
      digit.data[0] = value;
      digit.upload();
      append.run();
    }
    await new Promise((resolve) => setTimeout(resolve));
    expect(submit).toHaveBeenCalledTimes(0);
    const downloads = downloadAll([digit, number]);
    append.run();
    await downloads;
    expect([...digit.data, ...number.data]).toEqual([3, 123]);
    expect(submit).toHaveBeenCalledTimes(1);
    await number.download();
    expect(number.data[0]).toBe(1233);
  });

  test("transfers too large for one batch still keep their order", async () => {
    const { engine } = await open();
    const [large, total] = [engine.slot([3_000_000]), engine.slot([1])];
    const add = engine.compile([large, total], [total], ([x, sum]) => [
      sum.mul(10).add(x.slice(x.size - 1)),
    ]);
    for (const value of [1, 2, 3, 4, 5]) {
      large.data[large.data.length - 1] = value;
      large.upload();
      add.run();
    }
    await total.download();
    expect(total.data[0]).toBe(12345);
  });

  test("a few large steps go to the device in several submissions", async () => {
    const { device, engine } = await open();
    const x = engine.slot([1024, 1024]);
    const square = engine.compile([x], [x], ([x]) => [x.matMul(x)]);
    const done = engine.slot([]);
    await done.download();
    // A CPU would take long over these products, and only their grouping is of interest.
    const pass = Object.getPrototypeOf(device.createCommandEncoder().beginComputePass());
    const dispatch = vi.spyOn(pass, "dispatchWorkgroups").mockImplementation(() => {});
    const submit = vi.spyOn(Object.getPrototypeOf(device.queue), "submit");
    onTestFinished(() => [dispatch, submit].forEach((spy) => spy.mockRestore()));
    for (let i = 0; i < 10; i++) square.run();
    await done.download();
    // Each product is 2³⁰ multiplications, and a submission takes at most 2³¹.
    expect(submit.mock.calls.length).toBeGreaterThanOrEqual(5);
  });

  test("one long program is cut into submissions too", async () => {
    const { device, engine } = await open();
    const x = filled(engine, 16, 1);
    const program = engine.compile([x], [x], ([x]) => {
      let square = x.reshape([4, 4]);
      for (let i = 0; i < 1500; i++) square = square.matMul(tf.fill([4, 4], 0.25)).add(1);
      return [square.flatten()];
    });
    await x.download();
    const submit = vi.spyOn(Object.getPrototypeOf(device.queue), "submit");
    onTestFinished(() => submit.mockRestore());
    program.run();
    await x.download();
    expect(x.data[15]).toBe(1501);
    expect(submit.mock.calls.length).toBeGreaterThanOrEqual(2);
  });

  test("an array larger than a batch of transfers goes there and back whole", async () => {
    const { engine } = await open();
    const x = engine.slot([2 ** 24 + 7], "uint8");
    const pattern = (_, i) => i % 251;
    x.data.set(x.data.map(pattern));
    x.upload();
    x.data.fill(0);
    await x.download();
    expect(x.data.findIndex((value, i) => value !== pattern(value, i))).toBe(-1);
  });

  test("equal steps share a pipeline", async () => {
    const { device, engine } = await open();
    const create = vi.spyOn(device, "createComputePipelineAsync");
    const slots = numbered(engine, 3, 5);
    for (const slot of slots) engine.compile([slot], [slot], ([x]) => [x.mul(3)]).run();
    await downloadAll(slots);
    expect(slots.map(({ data }) => data[4])).toEqual([0, 3, 6]);
    expect(create).toHaveBeenCalledTimes(1);
  });
});

describe("memory and limits", () => {
  test("slots and programs survive as memory grows", async () => {
    const { engine } = await open();
    const x = filled(engine, 3, 1);
    const double = engine.compile([x], [x], ([value]) => [value.mul(2)]);
    for (const expected of [2, 4, 8]) {
      double.run();
      await x.download();
      expect([...x.data]).toEqual([expected, expected, expected]);
      engine.slot([1000]);
    }
  });

  test.each([
    ["more slots than a shader has bindings", {}, 40],
    ["slots in several buffers", { maxStorageBufferBindingSize: 1024 }, 12],
  ])("one loop reads %s", async (_, limits, count) => {
    const { engine } = await open(limits);
    const sum = engine.slot([100]);
    engine.compile(numbered(engine, count, 100), [sum], (xs) => [tf.addN(xs)]).run();
    await sum.download();
    expect(new Set(sum.data)).toEqual(new Set([(count * (count - 1)) / 2]));
  });

  test("what the device cannot bind is refused, with the limit", async () => {
    const { engine } = await open({
      maxStorageBufferBindingSize: 2 ** 20,
      maxStorageBuffersPerShaderStage: 2,
    });
    expect(() => engine.slot([2 ** 19])).toThrow(/needs 2 MiB .* at most 1 MiB/);
    const slots = numbered(engine, 3, 2 ** 18);
    expect(() => engine.compile(slots, [slots[0]], (xs) => [tf.addN(xs)])).toThrow(/more than 2/);
  });

  test("a loop of more workgroups than one dimension takes reaches each element once", async () => {
    const { engine } = await open();
    const x = filled(engine, 64 * 65_535 + 70, 1);
    engine.compile([x], [x], ([value]) => [value.add(1)]).run();
    await x.download();
    expect(x.data.findIndex((value) => value !== 2)).toBe(-1);
  });
});

describe("failures", () => {
  test("a lost device fails this download and every later one", async () => {
    const { device, engine } = await open();
    const x = filled(engine, 1, 1);
    await x.download();
    device.destroy();
    await expect(x.download()).rejects.toThrow(EngineError);
    await expect(x.download()).rejects.toThrow(/GPU .* engine: "wasm"/s);
  });

  test("an allocation that the device refuses is an error, never zeros", async () => {
    const { device, engine } = await open();
    const create = device.createBuffer.bind(device);
    vi.spyOn(device, "createBuffer").mockImplementationOnce((wanted) =>
      create({ ...wanted, size: 2 ** 45 }),
    );
    await expect(filled(engine, 1, 1).download()).rejects.toThrow(EngineError);
  });

  test("a disposed engine says so", async () => {
    const { engine } = await open();
    const x = engine.slot([1]);
    const pending = x.download();
    engine.dispose();
    await expect(pending).rejects.toThrow(UsageError);
  });
});

describe("arithmetic", () => {
  test.each(
    Object.entries({
      reductions: (x) => [
        x.square().sum(),
        x.sum(0),
        x.transpose().max(1),
        x.reshape([3, -1]).min(1),
      ],
      "a deep product": (x) => tf.matMul(x, x.tanh(), true),
      "deep batched products": (x) => tf.matMul(x.reshape([3, -1, 7]), x.reshape([3, -1, 7]), true),
      "a deep product through shared memory": (x) => {
        const wide = x.slice(0, 15_000).reshape([-1, 35]);
        return tf.matMul(wide, wide.tanh(), true);
      },
      "a scatter": (x) =>
        tf.unsortedSegmentSum(x, x.abs().min(1).mul(9).floor().minimum(2).toInt(), 3),
    }),
  )("long sums in %s are right, and the same each time", async (_, compute) => {
    const inputs = [noise([30_021, 7])];
    await expectEnginesToAgree(inputs, compute, 1e-4);
    expect(await runOnEngine("webgpu", inputs, compute)).toEqual(
      await runOnEngine("webgpu", inputs, compute),
    );
  });

  const data = [0, -0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 40, Infinity, -Infinity, NaN];

  // Shaders have their own versions of what the wasm engine asks of Math.
  test.each("sin cos asin acos atan".split(" "))("%s of special values", (name) =>
    expectEnginesToAgree([{ shape: [data.length], data }], tf[name], 1e-6),
  );

  test.each(["pow", "atan2", "div", "mul", "sub"])(
    "%s of each pair of special values",
    async (name) => {
      for (const value of data) {
        const inputs = [
          { shape: [1], data: [value] },
          { shape: [data.length], data },
        ];
        await expectEnginesToAgree(inputs, tf[name], 2e-5);
      }
    },
  );

  test("a NaN anywhere in a long sum, maximum or product comes out", async () => {
    const x = noise([5000, 4]);
    x.data[12_345] = NaN;
    const compute = (x) => [x.sum(), x.max(), x.min(), tf.matMul(x, x, true).sum(), x.mul(0).sum()];
    expect((await runOnEngine("webgpu", [x], compute)).flat()).toEqual(Array(5).fill(NaN));
  });
});
