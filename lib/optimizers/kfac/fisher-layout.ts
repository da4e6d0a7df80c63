import { sizeOf, type Shape } from "../../../core/arrays.js";
import type { ParameterSpec } from "../../../policies/parameters.js";
import type { LayerUse } from "../../../policies/taps.js";
import { splitIntoBlocks, type Blocks } from "./blocks.js";

/** A weight and a bias whose part of the Fisher matrix is taken to be a Kronecker product, A ⊗ G. */
export interface FactoredLayer {
  readonly name: string;
  readonly weight: string;
  readonly bias: string;
  /** A: the second moments of the layer's inputs, with a 1 appended for the bias. */
  readonly inputs: Blocks;
  /** G: those of the gradients of its pre-activations. */
  readonly outputs: Blocks;
}

/** How the Fisher matrix is approximated. Its parts for different layers are taken as unrelated. */
export interface FisherLayout {
  /** All parameters, in the order of the flat tensor. */
  readonly specs: readonly ParameterSpec[];
  readonly layers: readonly FactoredLayer[];
  /** The other trained parameters, for which only the diagonal is kept. */
  readonly loose: readonly ParameterSpec[];
}

export const SIDES = ["inputs", "outputs"] as const;

export function fisherLayout(
  specs: readonly ParameterSpec[],
  uses: readonly Pick<LayerUse, "name" | "parameters">[],
  frozen: ReadonlySet<string>,
  blockSize: number,
): FisherLayout {
  const trained = new Map(
    specs
      .filter(({ name, trainable }) => trainable !== false && !frozen.has(name))
      .map((spec) => [spec.name, spec]),
  );
  const layers: FactoredLayer[] = [];
  for (const { name, parameters: [weight, bias] = [`${name}.weight`, `${name}.bias`] } of uses) {
    if (!trained.has(weight) || !trained.has(bias)) continue;
    const { shape } = trained.get(weight)!;
    const inputs = splitIntoBlocks(sizeOf(shape.slice(0, -1)) + 1, blockSize);
    layers.push({ name, weight, bias, inputs, outputs: splitIntoBlocks(shape.at(-1)!, blockSize) });
    trained.delete(weight);
    trained.delete(bias);
  }
  return { specs, layers, loose: [...trained.values()] };
}

/**
 * Inputs with a common mean, as after a ReLU, are correlated across all blocks, and dropping that
 * would understate the curvature manyfold. So a layer whose inputs are split works on their
 * deviations from a running mean, and lets its bias make up the difference.
 */
export function isCentered(layer: FactoredLayer): boolean {
  return layer.inputs.count > 1;
}

/**
 * The parts of an estimate of the Fisher matrix. `moments`, `mean` and `diagonal` are moving
 * averages that start at zero, and `mass` is the weight that they have gathered.
 */
export function estimateShapes({ layers, loose }: FisherLayout): Record<string, Shape> {
  const shapes: Record<string, Shape> = { mass: [] };
  for (const layer of layers) {
    for (const side of SIDES) {
      const { count, size } = layer[side];
      shapes[`${layer.name}.${side}.moments`] = [count, size, size];
      shapes[`${layer.name}.${side}.basis`] = [count, size, size];
    }
    if (isCentered(layer)) shapes[`${layer.name}.mean`] = [layer.inputs.length - 1];
  }
  for (const { name, shape } of loose) shapes[`${name}.diagonal`] = shape;
  return shapes;
}
