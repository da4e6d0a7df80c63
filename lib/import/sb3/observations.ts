import type { Shape } from "../../../core/arrays.js";
import { Box } from "../../../core/spaces/index.js";
import type { LeafSpace, Space } from "../../../core/spaces/index.js";
import { withLeaves } from "../../../core/transforms/leaves.js";
import { encodeLeaf, isImage } from "../../../policies/extractors/extractor.js";
import { readsAsImage } from "../../../policies/extractors/image.js";
import { transpose } from "../../../compiler/graph/layout.js";
import { copyOut, inRowMajor } from "../python/strided.js";
import type { PythonSpace } from "./spaces.js";

/** How SB3's observations differ from ours: images have channels first, and keys any order. */
export class ObservationLayout {
  /** With channels last. */
  readonly space: Space;
  readonly #python: PythonSpace;
  readonly #convolved: readonly boolean[];
  readonly #transposed: readonly boolean[];

  constructor(python: PythonSpace, policy: string, normalizeImages: boolean) {
    const leaves = python.space.leaves.map(({ space }) => space);
    this.#python = python;
    this.#convolved = leaves.map(
      (leaf) => !policy.startsWith("Mlp") && readsAsImage(leaf, normalizeImages),
    );
    // SB3 moves an image's channels to the front for an MLP too.
    this.#transposed = leaves.map(
      (leaf, i) =>
        this.#convolved[i] || (isImage(leaf) && leaf.shape[0] === Math.min(...leaf.shape)),
    );
    this.space = withLeaves(
      python.space,
      leaves.map((leaf, i) =>
        this.#transposed[i] ? reshaped(leaf, channelsLast(leaf.shape)) : leaf,
      ),
    );
  }

  /** Values for each element of a leaf, or of one of its frames, from SB3's order to ours. */
  reorder(leaf: number, values: Float64Array): Float64Array {
    if (!this.#transposed[leaf]) return values;
    const [, height, width] = this.#python.space.leaves[leaf].space.shape;
    const image = inRowMajor(values, [values.length / (height * width), height, width]);
    return copyOut(transpose(image, [1, 2, 0]), values.slice());
  }

  /** For each of our features, its index among SB3's. `cnnSize` gives the width of a leaf's CNN. */
  featureOrder(cnnSize: (path: string) => number): number[] {
    const { space, order } = this.#python;
    const sizes = new Map(
      space.leaves.map(({ path, space: leaf }, i) => [
        path,
        this.#convolved[i] ? cnnSize(path) : encodeLeaf(leaf, false).outputSize,
      ]),
    );
    return space.leaves.flatMap(({ path }, i) => {
      const start = order
        .slice(0, order.indexOf(path))
        .reduce((sum, key) => sum + sizes.get(key)!, 0);
      const indices = Float64Array.from({ length: sizes.get(path)! }, (_, at) => start + at);
      return Array.from(this.#convolved[i] ? indices : this.reorder(i, indices));
    });
  }
}

function channelsLast([channels, height, width]: Shape): Shape {
  return [height, width, channels];
}

/** A Box of another shape, within the widest of the bounds. A network never sees them. */
export function reshaped(space: LeafSpace, shape: Shape): Box {
  const { low, high, dtype } = space as Box;
  const widest = (bounds: Iterable<number>, pick: (a: number, b: number) => number): number =>
    Array.from(bounds).reduce((a, b) => pick(a, b));
  return new Box({ low: widest(low, Math.min), high: widest(high, Math.max), shape, dtype });
}
