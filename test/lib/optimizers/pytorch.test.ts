import { readFileSync } from "node:fs";
import { describe, onTestFinished, test } from "vitest";
import { tf } from "../../../compiler/tf.js";
import { Descent } from "../../../lib/optimizers/descent.js";
import { createOptimizer, optimizerOptions } from "../../../lib/optimizers/optimizer-options.js";
import { optionSchema, resolveOptions } from "../../../core/options/index.js";
import { ParameterSlot } from "../../../lib/parameters/parameter-slot.js";
import { ParameterStore } from "../../../lib/parameters/parameter-store.js";
import { ENGINES, openEngine } from "../../support/engines.js";
import { expectNear } from "../../support/reference.js";

// From make-optimizers.py and make-muon.py.
const cases = ["optimizers.json", "muon.json"].flatMap((file) => {
  const { cases, start, steps, shapes } = JSON.parse(
    readFileSync(new URL(file, import.meta.url), "utf8"),
  );
  return cases.map((each) => ({ ...each, start, steps, shapes: shapes ?? [[start.length]] }));
});
const SCHEMA = optionSchema("Test", optimizerOptions);

describe.each(ENGINES)("on %s", (name) => {
  test.each(cases)(
    "$optimizer with $optimizerKwargs ends where PyTorch does",
    async ({ start, steps, shapes, end, ...given }) => {
      const engine = await openEngine(name);
      onTestFinished(() => engine.dispose());
      const store = new ParameterStore(shapes.map((shape, i) => ({ name: `x${i}`, shape })));
      store.values.set(start);
      const parameters = new ParameterSlot(engine, store);
      parameters.load();
      const optimizer = createOptimizer(resolveOptions(SCHEMA, given), {
        optimizer: "adam",
        eps: 1e-8,
      });
      const descent = new Descent(engine, parameters, optimizer, new Set());
      const inputs = { gradient: engine.slot([start.length]), learningRate: engine.slot([]) };
      const program = engine.compile({ ...inputs, slots: descent.slots }, descent.slots, (now) => {
        const forward = (weights) => {
          const flat = tf.concat(Object.values(weights).map((x) => x.flatten()));
          return { loss: flat.mul(now.gradient).sum() };
        };
        return descent.step(now.slots, { learningRate: now.learningRate }, forward).next;
      });

      for (const step of steps) {
        for (const [key, slot] of Object.entries(inputs)) {
          slot.data.set([step[key]].flat());
          slot.upload();
        }
        program.run();
      }
      await parameters.slot.download();
      expectNear(parameters.slot.data, end, { absolute: 2e-6, relative: 0 });
    },
  );
});
