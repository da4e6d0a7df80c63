import { FormatError, sameShape, type LeafSpace, type Shape } from "../../../core/index.js";
import { isImage } from "../../../core/transforms/images.js";

/** How SB3's wrappers made one leaf of the saved space out of what the env gave. */
export interface Arrangement {
  /** As the env gives it. */
  readonly frame: Shape;
  /** After any VecFrameStack. */
  readonly stacked: Shape;
  readonly stacksFirst: boolean;
  /** Whether a VecTransposeImage then moved the last axis to the front. */
  readonly transposed: boolean;
}

/** What is known of the leaf beside its saved space, the most trusted first. */
export interface Clues {
  /** Its shape in the env that the user gave, as a frame or as a stack. */
  readonly inEnv: Shape | undefined;
  readonly channelsOrder: "first" | "last" | undefined;
  /** Whether the model's last observation was a transposed view. */
  readonly wasView: boolean | undefined;
  /** Its shape where the VecNormalize stood. */
  readonly inNormalizer: Shape | undefined;
  /** Whether it is a picture, though perhaps no longer of bytes. */
  readonly isPicture: boolean;
}

/** Each arrangement that ends in `saved` and fits the clues, those with channels last first. */
export function arrangementsOf(saved: LeafSpace, nStack: number, clues: Clues): Arrangement[] {
  let left = candidates(saved, nStack);
  if (left.length === 0) {
    throw new FormatError(
      `it observes ${saved.toString()}, which is no stack of ${nStack} frames.`,
    );
  }
  const prefer = (test: (one: Arrangement) => boolean): void => {
    if (left.some(test)) left = left.filter(test);
  };
  const has = (shape: Shape | undefined) => (one: Arrangement) =>
    !!shape && (sameShape(shape, one.frame) || sameShape(shape, one.stacked));
  const { channelsOrder, isPicture } = clues;

  prefer(has(clues.inEnv));
  if (channelsOrder && isPicture) {
    prefer(({ transposed }) => transposed === (channelsOrder === "last"));
    prefer(({ stacksFirst }) => stacksFirst === (channelsOrder === "first"));
  }
  if (isPicture) prefer(({ transposed }) => transposed === clues.wasView);
  prefer(has(clues.inNormalizer));
  // What SB3 does unasked.
  prefer(({ transposed, stacked }) => transposed === (isImage(saved) && !looksFirst(stacked)));
  if (nStack > 1)
    prefer(({ stacksFirst, frame }) => stacksFirst === (isPicture && looksFirst(frame)));
  return left;
}

function candidates({ type, shape }: LeafSpace, nStack: number): Arrangement[] {
  const moved = [shape[1], shape[2], shape[0]];
  // VecTransposeImage refuses an image whose channels seem to be first already.
  const stacks = shape.length === 3 && !looksFirst(moved) ? [moved, shape] : [shape];
  return stacks.flatMap((stacked) => {
    const whole = { frame: stacked, stacked, stacksFirst: false, transposed: stacked === moved };
    if (nStack === 1) return [whole];
    const axes = type === "Box" && stacked.length > 0 ? new Set([stacked.length - 1, 0]) : [];
    return [...axes]
      .filter((axis) => stacked[axis] % nStack === 0)
      .map((axis) => ({
        ...whole,
        frame: stacked.with(axis, stacked[axis] / nStack),
        stacksFirst: axis < stacked.length - 1,
      }));
  });
}

/** SB3 takes the first of an image's shortest axes for its channels. */
function looksFirst(shape: Shape): boolean {
  return shape[0] === Math.min(...shape);
}
