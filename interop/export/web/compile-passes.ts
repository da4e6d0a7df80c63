import { slotDtype } from "../../../core/acting/observation-fit.js";
import { PASS_ROWS } from "../../../core/acting/passes.js";
import type { Space } from "../../../core/spaces/index.js";
import { bodyOf, type Slot } from "../../../compiler/index.js";
import { compilePhases } from "../../../compiler/engines/cpu/compile-phases.js";
import { ModuleBuilder } from "../../../compiler/kernels/module.js";
import { chunkWindows } from "../../../compiler/passes/chunk-windows.js";
import { schedule } from "../../../compiler/passes/schedule.js";
import { forRows } from "../../../compiler/portable/portable-graph.js";
import type { PortableGraph } from "../../../compiler/portable/portable-graph.js";
import { replayGraph } from "../../../compiler/portable/replay.js";
import { encodeWasm } from "../../../compiler/targets/wasm/encode.js";
import { WASM } from "../../../compiler/targets/wasm/target.js";
import { trace } from "../../../compiler/trace/trace.js";
import type { Parameters } from "../../../callbacks/model.js";
import type { PassLayout } from "../../../runtime/format.js";
import { observationNames } from "../exported-model.js";
import type { MemoryImage } from "./memory-image.js";
import { mapValues } from "../../../core/serializable.js";

/** A batch size is left out if it would take more memory than this, which a phone might refuse. */
const MAX_PASS_BYTES = 2 ** 27;

type NamedSlots = Record<string, Slot>;

/**
 * Compiles a policy's graph, which samples, for each batch size. The module has plain SIMD, one
 * thread and no BLAS, so that it runs, and gives the same bits, wherever there is WebAssembly.
 */
export function compilePasses(
  given: PortableGraph,
  weights: Parameters,
  observationSpace: Space,
  image: MemoryImage,
): { code: Uint8Array; passes: PassLayout[] } {
  const { graph, parameters } = storeTensors(given, weights, image);
  const names = observationNames(graph);
  const module = new ModuleBuilder(WASM);

  const compile = (rows: number, inputs: NamedSlots, outputs: NamedSlots): void => {
    const body = bodyOf({ inputs, parameters }, outputs, (tensors) =>
      replayGraph(graph, rows, tensors),
    );
    compilePhases(module, [[schedule(chunkWindows(trace(body), WASM))]], image);
  };
  const judges: (() => void)[] = [];
  const addPass = (rows: number): PassLayout => {
    const shapeOf = (tensor: number): readonly number[] =>
      forRows(graph.tensors[tensor].shape, rows);
    const inputs = mapValues(graph.inputs, (tensor, name) => {
      const leaf = observationSpace.leaves[names.indexOf(name)];
      const dtype = leaf ? slotDtype(leaf.space) : name === "actionMasks" ? "uint8" : "float32";
      return image.slot(shapeOf(tensor), dtype);
    });
    const actions = image.slot(shapeOf(graph.outputs.actions));
    for (const chosen of ["actions", "sampledActions"]) {
      compile(rows, inputs, {
        [chosen]: actions,
        ...(inputs.state && { nextState: inputs.state }),
      });
    }
    const judged = Object.fromEntries(
      ["probabilities", "values"]
        .filter((name) => name in graph.outputs && rows < PASS_ROWS[2])
        .map((name) => [name, image.slot(shapeOf(graph.outputs[name]))]),
    );
    if (Object.keys(judged).length > 0) judges.push(() => compile(rows, inputs, judged));
    return {
      rows,
      ...mapValues(judged, ({ data }) => data.byteOffset),
      observations: names.map((name) => inputs[name].data.byteOffset),
      masks: inputs.actionMasks?.data.byteOffset,
      state: inputs.state?.data.byteOffset,
      noise: inputs.noise.data.byteOffset,
      actions: actions.data.byteOffset,
    };
  };

  image.packingArea(0);
  const before = image.size;
  const [single, ...larger] = PASS_ROWS;
  const first = addPass(single);
  const rowBytes = image.size - before;
  const passes = [first, ...larger.filter((n) => n * rowBytes <= MAX_PASS_BYTES).map(addPass)];
  for (const addJudge of judges) addJudge();
  return { code: encodeWasm(module, `(import "engine" "memory"(memory 1))`, false), passes };
}

/** Gives the weights their slots. Constants become parameters too, or each program would have a copy. */
function storeTensors(
  graph: PortableGraph,
  weights: Parameters,
  image: MemoryImage,
): { graph: PortableGraph; parameters: NamedSlots } {
  const tensors = { ...graph.parameters };
  const values = mapValues(graph.parameters, (_, name) => weights[name].data);
  const isLarge = ({ values }: { values: Float32Array }): boolean => values.length > 256;
  for (const constant of graph.constants.filter(isLarge)) {
    // A parameter's name begins with that of its part of the policy.
    const name = `#${constant.tensor}`;
    [tensors[name], values[name]] = [constant.tensor, constant.values];
  }
  return {
    graph: { ...graph, parameters: tensors, constants: graph.constants.filter((c) => !isLarge(c)) },
    parameters: mapValues(tensors, (tensor, name) =>
      image.slot(forRows(graph.tensors[tensor].shape, 1), "float32", values[name]),
    ),
  };
}
