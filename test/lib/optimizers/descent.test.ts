import { describe, expect, onTestFinished, test } from "vitest";
import { adam } from "../../../lib/optimizers/adam.js";
import { Descent } from "../../../lib/optimizers/descent.js";
import { rmsprop } from "../../../lib/optimizers/rmsprop.js";
import { ParameterSlot } from "../../../lib/parameters/parameter-slot.js";
import { ParameterStore } from "../../../lib/parameters/parameter-store.js";
import { constant } from "../../../policies/initializers.js";
import { tf } from "../../../compiler/tf.js";
import { openEngine } from "../../support/engines.js";
import { ENGINES, expectNear } from "../../support/reference.js";

const ADAM = { betas: [0.5, 0.75], eps: 1e-8, weightDecay: 0 };

/** Descends on `x · slope` from x = 2, the second of two parameters, at a rate of 0.1. */
async function descentOn(name, optimizer) {
  const engine = await openEngine(name);
  onTestFinished(() => engine.dispose());
  const store = new ParameterStore(
    ["other", "x"].map((name) => ({ name, shape: [1], initialize: constant(2) })),
  );
  store.initialize(0);
  const parameters = new ParameterSlot(engine, store, store.specs.slice(1));
  parameters.load();
  const descent = new Descent(engine, parameters, optimizer, new Set());
  const slope = engine.slot([]);
  const program = engine.compile(
    { slots: descent.slots, slope },
    descent.slots,
    ({ slots, slope }) => {
      const forward = ({ x }) => ({ loss: x.mul(slope).sum() });
      return descent.step(slots, { learningRate: tf.scalar(0.1) }, forward).next;
    },
  );
  const step = async (gradient) => {
    slope.data[0] = gradient;
    slope.upload();
    program.run();
    await parameters.slot.download();
    parameters.commit();
    expect(store.values[0]).toBe(2);
    return store.values[1];
  };
  return { step, state: async () => (await descent.getState()).state };
}

describe.each(ENGINES)("on %s", (engine) => {
  test("Adam corrects its bias", async () => {
    const { step } = await descentOn(engine, adam(ADAM));
    // mean = (0.25·4 + 0.5·−1) / 0.75, square = (0.1875·16 + 0.25·1) / 0.4375
    expectNear(
      [await step(4), await step(-1)],
      [1.9, 1.9 - (0.1 * (0.5 / 0.75)) / Math.sqrt(3.25 / 0.4375)],
    );
  });

  test("RMSprop adds eps after the root, and weight decay to the gradient", async () => {
    const { step } = await descentOn(engine, rmsprop({ alpha: 0.75, eps: 1, weightDecay: 0.5 }));
    // gradient = 3 + 0.5·2 = 4, and √(0.25·16) + 1 = 3
    expectNear([await step(3)], [2 - (0.1 * 4) / 3]);
  });

  test.each([NaN, Infinity, 1e30])(
    "a gradient of %d changes neither weights nor state",
    async (gradient) => {
      const { step, state } = await descentOn(engine, adam(ADAM));
      const before = [await step(1), await state()];
      expect([await step(gradient), await state()]).toEqual(before);
    },
  );

  test("moments fade to zero without ever being denormal", async () => {
    const { step, state } = await descentOn(engine, adam(ADAM));
    await step(1e-12);
    for (let i = 0; i < 70; i++) {
      await step(0);
      const { mean, square } = await state();
      expect([...mean, ...square].filter((x) => x !== 0 && x < 2 ** -126)).toEqual([]);
    }
    expect(await state()).toMatchObject({ mean: Float32Array.of(0), square: Float32Array.of(0) });
  });
});
