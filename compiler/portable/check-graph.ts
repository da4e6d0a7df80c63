import { EngineError, inspect, messageOf, sameShape, sizeOf, mapValues } from "../../core/index.js";
import type { Shape } from "../../core/index.js";
import { liesWithin, type Layout, type Node, type View } from "../graph/index.js";
import { KERNELS } from "../trace/kernels/index.js";
import { unknownValue, type Value } from "../trace/kernels/lowering.js";
import { attrsForRows, forRows, type PortableGraph } from "./portable-graph.js";

/** The elements that a graph may read and write for each row, beside those that follow from its parameters. */
const ELEMENTS_PER_ROW = 2 ** 28;

/** Ranges and tables of indices, which unlike other tensors take memory as soon as they are lowered. */
const MAX_COMPUTED_CONSTANTS = 2 ** 22;

/**
 * Lowers each node without running it, to show that on `rows` rows the shapes are as stated, every
 * access is in bounds and the memory is limited.
 */
export function checkGraph(graph: PortableGraph, rows: number, storedWeights = Infinity): void {
  const shapeOf = (tensor: number): Shape => {
    if (tensor >= graph.tensors.length) throw invalid(`has no tensor ${tensor}`);
    return forRows(graph.tensors[tensor].shape, rows);
  };
  const weights = Object.values(graph.parameters).reduce((sum, i) => sum + sizeOf(shapeOf(i)), 0);
  if (weights > storedWeights) throw invalid(`has ${weights} weights, but the file holds fewer`);
  const budget = new Budget(ELEMENTS_PER_ROW * rows + 16 * weights);
  const values = new Map<number, Value>();
  const define = (tensor: number, value?: Value): void => {
    const shape = shapeOf(tensor);
    value ??= unknownValue(shape, graph.tensors[tensor].dtype);
    if (values.has(tensor) || !sameShape(value.shape, shape))
      throw invalid(`misstates tensor ${tensor}`);
    budget.spend(value);
    values.set(tensor, value);
  };
  const read = (tensor: number): Value => {
    if (!values.has(tensor)) throw invalid(`reads tensor ${tensor} before it has a value`);
    return values.get(tensor)!;
  };

  for (const tensor of [graph.inputs, graph.parameters].flatMap(Object.values<number>))
    define(tensor);
  for (const { tensor, values } of graph.constants) {
    define(tensor);
    if (values instanceof Float32Array && values.length === sizeOf(shapeOf(tensor))) continue;
    throw invalid(`has the wrong data for tensor ${tensor}`);
  }
  for (const node of graph.nodes) {
    const inputs = mapValues(node.inputs, read);
    let results: Value[];
    try {
      results = [KERNELS[node.kernel](inputs, attrsForRows(node, rows) as never)].flat();
    } catch (error) {
      throw invalid(`cannot run its ${node.kernel} (${messageOf(error)})`);
    }
    if (results.length !== node.outputs.length)
      throw invalid(`misstates a ${node.kernel}'s results`);
    node.outputs.forEach((tensor, i) => define(tensor, results[i]));
  }
  Object.values(graph.outputs).forEach(read);
}

class Budget {
  #left: number;
  #constants = 0;
  readonly #seen = new Set<Node>();

  constructor(readonly elements: number) {
    this.#left = elements;
  }

  /** Counts what computing `view` adds. */
  spend(view: View): void {
    checkBounds(view, view.node.size);
    const { node } = view;
    let elements = sizeOf(view.shape);
    if (!this.#seen.has(node)) {
      this.#seen.add(node);
      if (node.kind === "constant") this.#constants += node.size;
      if (node.kind === "assemble") for (const place of node.places) checkBounds(place, node.size);
      for (const operand of node.operands) this.spend(operand);
      elements = Math.max(elements, node.size);
    }
    if (this.#constants > MAX_COMPUTED_CONSTANTS) {
      throw invalid(`makes more than ${MAX_COMPUTED_CONSTANTS} constants`);
    }
    this.#left -= elements;
    if (!(this.#left >= 0)) throw invalid(`works on more than ${this.elements} values`);
  }
}

function checkBounds(layout: Layout, size: number): void {
  if (liesWithin(layout, size)) return;
  throw invalid(`reaches outside a tensor with the shape ${inspect(layout.shape)}`);
}

export function invalid(what: string): EngineError {
  return new EngineError(`The network's graph ${what}.`);
}
