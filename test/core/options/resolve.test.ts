import { describe, expect, test } from "vitest";
import { CheckpointError, OptionError } from "../../../core/errors.js";
import { linear } from "../../../core/schedules.js";
import * as o from "../../../core/options/index.js";

const description = "For tests.";
const SCHEMA = o.optionSchema("Algo", {
  nSteps: o.integer({ description, default: 5, minimum: 1 }),
  batchSize: o.integer({ description, default: 64, minimum: 1 }),
  gaeLambda: o.number({ description, default: 0.95, minimum: 0, maximum: 1 }),
  targetKl: o.number({ description, default: null, exclusiveMinimum: 0 }),
  learningRate: o.schedule({ description, default: 1e-3 }),
  policyKwargs: o.group(description, {
    netArch: o.custom({ description, default: [64], type: "array", items: { type: "integer" } }),
    activation: o.custom({
      description,
      default: "tanh",
      enum: ["tanh", "relu"],
      orFunction: true,
    }),
  }),
});
const resolve = (given?: unknown) => o.resolveOptions(SCHEMA, given);

describe("resolveOptions", () => {
  test("fills in defaults, also for undefined and inside groups", () => {
    expect(resolve({ nSteps: undefined, gaeLambda: 0, policyKwargs: { netArch: [] } })).toEqual({
      nSteps: 5,
      batchSize: 64,
      gaeLambda: 0,
      targetKl: null,
      learningRate: 1e-3,
      policyKwargs: { netArch: [], activation: "tanh" },
    });
  });

  test("freezes a copy and leaves the user's objects alone", () => {
    const netArch = [8];
    const options = resolve({ policyKwargs: { netArch } });
    netArch.push(9);
    expect(options.policyKwargs.netArch).toEqual([8]);
    const parts = [options, options.policyKwargs, options.policyKwargs.netArch];
    expect(parts.map(Object.isFrozen)).toEqual([true, true, true]);
  });

  test("changes keep the other current values", () => {
    const current = resolve({ nSteps: 7, targetKl: 0.1, policyKwargs: { netArch: [3] } });
    const changes = { targetKl: null, policyKwargs: { activation: "relu" } };
    expect(o.resolveOptions(SCHEMA, changes, current)).toMatchObject({
      nSteps: 7,
      targetKl: null,
      policyKwargs: { netArch: [3], activation: "relu" },
    });
  });

  test.each([
    [{ nSteps: 1.5 }, "given 1.5 as nSteps but needs a whole number of at least 1."],
    [{ nSteps: "5" }, 'given "5" as nSteps'],
    [{ nSteps: null }, "given null as nSteps"],
    [{ nSteps: () => 5 }, "given a function as nSteps"],
    [{ gaeLambda: NaN }, "given NaN as gaeLambda but needs a number from 0 to 1."],
    [{ targetKl: Infinity }, "needs a number above 0 or null."],
    [{ learningRate: linear(1, -1) }, "linear(from, to), or a function."],
    [{ policyKwargs: { netArch: [NaN] } }, "given [NaN] as policyKwargs.netArch"],
    [{ policyKwargs: [64] }, "given [64] as its policyKwargs but needs an object"],
    [new Map([["nSteps", 1]]), "needs an object"],
    [{ n_steps: 1 }, 'no option "n_steps". Use "nSteps".'],
    [{ lam: 1 }, 'Use "gaeLambda".'],
    [{ nminibatches: 4 }, 'Use "batchSize", which is nSteps × the number of envs ÷ nminibatches.'],
    [{ policy_kwargs: {} }, 'Use "policyKwargs".'],
    [{ policyKwargs: { act_fun: 1 } }, 'Use "policyKwargs.activation".'],
    [{ netArch: [1] }, "Give it as { policyKwargs: { netArch: … } }."],
    [{ lerningRate: 1 }, 'Did you mean "learningRate"?'],
    [JSON.parse('{"__proto__": {"nSteps": 1}}'), 'no option "__proto__"'],
  ])("refuses %o", (given, message) => {
    expect(() => resolve(given)).toThrow(OptionError);
    expect(() => resolve(given)).toThrow(message);
  });
});

describe("saved options", () => {
  const activation = (x: unknown) => x;
  const withFunctions = resolve({ nSteps: 9, learningRate: () => 1, policyKwargs: { activation } });

  test("a linear schedule survives JSON", () => {
    const options = resolve({ learningRate: linear(1, 0) });
    const saved = JSON.parse(JSON.stringify(o.saveOptions(options)));
    expect(o.restoreOptions(SCHEMA, saved)).toEqual({ options, missing: [] });
  });

  test("functions are asked for by name until they are given again", () => {
    const overrides = { policyKwargs: { activation } };
    const { options, missing } = o.restoreOptions(SCHEMA, o.saveOptions(withFunctions), overrides);
    expect(options).toMatchObject({ nSteps: 9, ...overrides });
    expect(missing).toEqual(["learningRate"]);
    expect(() => o.checkNoneMissing(missing)).toThrow(/function as learningRate/);
    expect(o.stillMissing(missing, { learningRate: 0.1 })).toEqual([]);
  });

  test("a missing function stays missing through another save", () => {
    const first = o.restoreOptions(SCHEMA, o.saveOptions(withFunctions));
    const second = o.restoreOptions(SCHEMA, o.saveOptions(first.options, first.missing));
    expect(second.missing).toEqual(["learningRate", "policyKwargs.activation"]);
  });

  test("a bad file is the checkpoint's fault, and a bad override the user's", () => {
    const saved = (values: object) => ({ values, functions: [] });
    expect(() => o.restoreOptions(SCHEMA, null)).toThrow(CheckpointError);
    expect(() => o.restoreOptions(SCHEMA, saved({ nSteps: 0 }))).toThrow(CheckpointError);
    expect(() => o.restoreOptions(SCHEMA, saved({}), { nSteps: 0 })).toThrow(OptionError);
  });
});
