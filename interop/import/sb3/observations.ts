import { Box, FormatError, sameShape } from "../../../core/index.js";
import type { LeafSpace, Shape, Space } from "../../../core/index.js";
import { FrameStack } from "../../../core/transforms/frame-stack.js";
import { isImage } from "../../../core/transforms/images.js";
import { withLeaves } from "../../../core/transforms/leaves.js";
import { transpose } from "../../../compiler/graph/layout.js";
import { copyOut, inRowMajor } from "../../../host/python/strided.js";
import type { Arguments } from "./arguments.js";
import { arrangementsOf, type Arrangement, type Clues } from "./arrangement.js";
import type { PythonSpace } from "./spaces.js";

/** How SB3's network treats images. */
export interface ImageHandling {
  readonly hasCnn: boolean;
  /** `normalize_images`: bytes are divided by 255. */
  readonly divides: boolean;
  /** `normalized_image`: any three axes go through a CNN. */
  readonly takesAny: boolean;
}

/**
 * How what SB3's network saw differs from what its env gave, which is what our model takes: its
 * images may have been transposed, and its keys are in any order.
 */
export class ObservationLayout {
  /** One observation of the env. */
  readonly frameSpace: Space;
  readonly stack: FrameStack | undefined;
  /** The `policyKwargs` with which our network reads the env's images as SB3's did. */
  readonly imageOptions: Arguments;
  readonly #python: PythonSpace;
  readonly #convolved: readonly boolean[];
  readonly #arrangements: readonly Arrangement[];

  constructor(
    python: PythonSpace,
    images: ImageHandling,
    nStack: number,
    cluesFor: (path: string) => Omit<Clues, "isPicture"> & { isNormalizedImage: boolean },
  ) {
    const { leaves } = python.space;
    const convolved = leaves.map(
      ({ space }) =>
        images.hasCnn &&
        (images.takesAny ? space.type === "Box" && space.shape.length === 3 : isImage(space)),
    );
    const chosen = leaves.map(({ path, space }, i) => {
      const clues = cluesFor(path);
      const isPicture = convolved[i] || isImage(space) || clues.isNormalizedImage;
      return onlyArrangement(arrangementsOf(space, nStack, { ...clues, isPicture }));
    });
    this.#python = python;
    this.#convolved = convolved;
    this.#arrangements = chosen;
    this.frameSpace = withLeaves(
      python.space,
      leaves.map(({ space }, i) => reshaped(space, chosen[i].frame)),
    );

    const orders = chosen.map((one): "first" | "last" => (one.stacksFirst ? "first" : "last"));
    const byKey = Object.fromEntries(leaves.map(({ path }, i) => [path, orders[i]]));
    const order = new Set(orders).size === 1 ? orders[0] : byKey;
    this.stack = nStack > 1 ? new FrameStack(this.frameSpace, nStack, order) : undefined;

    const firsts = leaves.filter((_, i) => convolved[i] && !chosen[i].transposed);
    const isAll = firsts.length === convolved.filter(Boolean).length;
    this.imageOptions = {
      normalizeImages: this.#divides(images),
      channelsFirst: firsts.length > 0 && (isAll || firsts.map(({ path }) => path)),
    };
  }

  /** Values for each element of a leaf, or of one of its frames, from `shape` to the env's order. */
  reorder(leaf: number, values: Float64Array, shape: Shape): Float64Array {
    const { transposed, frame, stacked } = this.#arrangements[leaf];
    if (!transposed || sameShape(shape, frame) || sameShape(shape, stacked)) return values;
    return copyOut(transpose(inRowMajor(values, shape), [1, 2, 0]), values.slice());
  }

  /** For each of our features, its index among SB3's. `cnnSize` gives the width of a leaf's CNN. */
  featureOrder(cnnSize: (path: string) => number): number[] {
    const { space, order } = this.#python;
    const sizes = new Map(
      space.leaves.map(({ path, space: leaf }, i) => [
        path,
        this.#convolved[i] ? cnnSize(path) : encodedSize(leaf),
      ]),
    );
    return space.leaves.flatMap(({ path, space: leaf }, i) => {
      const start = order
        .slice(0, order.indexOf(path))
        .reduce((sum, key) => sum + sizes.get(key)!, 0);
      const indices = Float64Array.from({ length: sizes.get(path)! }, (_, at) => start + at);
      return Array.from(this.#convolved[i] ? indices : this.reorder(i, indices, leaf.shape));
    });
  }

  /** Our one option decides both which leaves are images and whether bytes are divided. */
  #divides({ divides }: ImageHandling): boolean {
    const { leaves } = this.#python.space;
    const scaled = leaves.find(({ space }, i) => this.#convolved[i] && !isImage(space));
    const bytes = leaves.find(({ space }) => isImage(space));
    // Our stack widens the bounds to 0, which can make an image of bytes that SB3 saw none in.
    if (!bytes && this.stack?.stackedSpace.leaves.some(({ space }) => isImage(space))) return false;
    if (!divides || !scaled || !bytes) return divides && !scaled;
    throw new FormatError(
      `with normalized_image and normalize_images both on, its CNNs divide "${bytes.path}" by 255 ` +
        `and take "${scaled.path}" as it is. steady-rl's network treats all of its images alike.`,
    );
  }
}

/** How many features a leaf without a CNN gives. Choices are one-hot. */
function encodedSize(space: LeafSpace): number {
  if (space.type === "MultiDiscrete") return space.nvec.reduce((sum, n) => sum + n);
  return space.type === "Discrete" ? space.n : space.size;
}

/** A single channel lies the same way wherever it is, and a model takes either shape. */
function onlyArrangement(possible: readonly Arrangement[]): Arrangement {
  if (possible.length === 1 || possible.every(({ frame }) => frame.includes(1))) return possible[0];
  const [one, other] = possible.map(({ frame }) => `[${frame.join(", ")}]`);
  throw new FormatError(
    `it does not show whether its env's images are ${one} or ${other}. Say where their channels ` +
      `are with --channels-order or channelsOrder: last or first. Most envs have them last.`,
  );
}

/** A Box of another shape, within the widest of the bounds. A network never sees them. */
function reshaped(space: LeafSpace, shape: Shape): LeafSpace {
  if (sameShape(space.shape, shape)) return space;
  const { low, high, dtype } = space as Box;
  const widest = (bounds: Iterable<number>, pick: (a: number, b: number) => number): number =>
    Array.from(bounds).reduce((a, b) => pick(a, b));
  return new Box({ low: widest(low, Math.min), high: widest(high, Math.max), shape, dtype });
}
