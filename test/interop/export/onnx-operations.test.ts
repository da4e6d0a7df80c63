// Random shapes, axes and attributes of every operation, in onnxruntime against the compiled engine.
import { beforeAll, expect, test } from "vitest";
import { recordCalls } from "../../../compiler/portable/record-calls.js";
import { OnnxBuilder } from "../../../interop/export/onnx/onnx-builder.js";
import { encodeModel } from "../../../interop/export/onnx/protobuf.js";
import { translateGraph } from "../../../interop/export/onnx/translate-graph.js";
import { openEngine } from "../../support/engines.js";
import { OPERATIONS, drawCall } from "../../support/operation-cases.js";
import { runOnnx } from "./run-onnx.js";

const SEEDS = [...Array(Number(process.env.STEADY_RL_TEST_SEEDS ?? 12)).keys()];

const expected = new Map();
let resultOf;

function job({ label, inputs, compute }, engine) {
  const graph = recordCalls((sources) => {
    const xs = inputs.map(({ shape }, i) => sources.input(`x${i}`, shape).reshape(shape));
    return { ...compute(...xs) };
  }, 1);
  const shapeOf = (tensor) => graph.tensors[tensor].shape;

  const slots = inputs.map(({ shape }) => engine.slot(shape));
  slots.forEach((slot, i) => slot.data.set(inputs[i].data));
  const results = Object.values(graph.outputs).map((tensor) => engine.slot(shapeOf(tensor)));
  engine.compile(slots, results, (xs) => compute(...xs)).run();
  expected.set(
    label,
    results.map(({ data }) => [...data]),
  );

  const g = new OnnxBuilder();
  const port = (name, tensor) => ({ name, type: "float32", shape: shapeOf(tensor), doc: "" });
  const names = Object.entries(graph.inputs).map(([name, x]) => [name, g.input(port(name, x))]);
  for (const [key, y] of Object.entries(translateGraph(g, graph, Object.fromEntries(names), {}))) {
    g.output(port(`y${key}`, graph.outputs[key]), y);
  }
  const given = Object.fromEntries(inputs.map(({ data }, i) => [`x${i}`, [...data]]));
  return { bytes: encodeModel(g.finish("test")), steps: [{ rows: 1, inputs: given }] };
}

const callsOf = (operation) => SEEDS.map((seed) => drawCall(operation, seed));

beforeAll(() => {
  const engine = openEngine("wasm");
  const jobs = OPERATIONS.flatMap(callsOf).map((call) => [call.label, job(call, engine)]);
  engine.dispose();
  resultOf = runOnnx(Object.fromEntries(jobs));
});

function problemOf({ label }) {
  const [step] = resultOf(label).steps;
  for (const [i, wanted] of expected.get(label).entries()) {
    const given = step[`y${i}`];
    if (given.length !== wanted.length) return `${given.length} values, not ${wanted.length}`;
    const scale = wanted.reduce((max, x) => Math.max(max, Math.abs(x)), 1);
    const at = wanted.findIndex((x, at) => !(Math.abs(x - given[at]) <= 2e-5 * scale));
    if (at >= 0) return `result ${i}[${at}] is ${given[at]}, not ${wanted[at]}`;
  }
}

test.each(OPERATIONS)("%s", (operation) => {
  for (const call of callsOf(operation)) {
    let problem;
    try {
      problem = problemOf(call);
    } catch (error) {
      problem = error.message;
    }
    expect.soft(problem, `${problem} (${call.label})`).toBeUndefined();
  }
});
