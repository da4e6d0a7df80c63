import { ARRAY_TYPES, type TypedArray } from "../arrays.js";
import type { Batch } from "../batch.js";
import { COUNT, checkOption } from "../options/index.js";
import { OptionError, SpaceError } from "../errors.js";
import { inspect } from "../inspect.js";
import { Box, type LeafSpace, type Space } from "../spaces/index.js";
import { isEntities, isPlainBox } from "../spaces/entities.js";
import { isUnder, withLeaves } from "./leaves.js";

/** The axis along which frames are joined: one for all, or one for each key of a Dict. */
export type ChannelsOrder = "first" | "last" | Readonly<Record<string, "first" | "last">>;

/** Elements in one stacked observation. */
const MAX_SIZE = 2 ** 24;

/** A leaf's stack is `[runs, slots, run]` and its frame `[runs, run]`. */
export interface StackLayout {
  size: number;
  slots: number;
  run: number;
}

/**
 * How `nStack` frames lie in one observation: oldest first, along the channel axis. Parts of a
 * Dict or Tuple that are not a Box hold only their newest value. It keeps no frames itself.
 */
export class FrameStack {
  readonly frameSpace: Space;
  readonly stackedSpace: Space;
  readonly nStack: number;
  readonly channelsOrder: ChannelsOrder;
  /** One for each leaf. */
  readonly layouts: readonly StackLayout[];

  constructor(frameSpace: Space, nStack: number, channelsOrder: ChannelsOrder = "last") {
    checkStack(frameSpace, nStack, channelsOrder);
    this.frameSpace = frameSpace;
    this.nStack = nStack;
    this.channelsOrder = channelsOrder;

    const isFirst = frameSpace.leaves.map(({ path }) => orderOf(path, channelsOrder) === "first");
    this.layouts = frameSpace.leaves.map(({ space }, leaf) => ({
      size: space.size,
      slots: isPlainBox(space) ? nStack : 1,
      run: isFirst[leaf] ? space.size : (space.shape.at(-1) ?? 1),
    }));
    this.stackedSpace = withLeaves(
      frameSpace,
      frameSpace.leaves.map(({ space }, leaf) =>
        stackLeaf(space, this.layouts[leaf], isFirst[leaf]),
      ),
    );
  }

  /** Drops the oldest frame of every row, and adds its new one. */
  push(stacks: Batch, frames: Batch): void {
    for (let leaf = 0; leaf < this.layouts.length; leaf++) {
      const layout = this.layouts[leaf];
      // One move serves all rows: what spills into a neighbour lands on its newest slot.
      stacks.columns[leaf].copyWithin(0, layout.run);
      scatter(frames.columns[leaf], stacks.columns[leaf], layout, layout.slots - 1);
    }
  }

  /** Copies frame `slot` (0 is the oldest) of every row out of `stacks`. */
  read(stacks: Batch, slot: number, frames: Batch): void {
    this.layouts.forEach(({ slots, run }, leaf) => {
      const [from, to] = [stacks.columns[leaf], frames.columns[leaf]];
      for (
        let at = 0, start = Math.min(slot, slots - 1) * run;
        at < to.length;
        start += slots * run
      ) {
        for (let i = 0; i < run; i++) to[at++] = from[start + i];
      }
    });
  }

  /** Whether the one row of `next` is that of `stacks` after a push. */
  follows(next: Batch, stacks: Batch): boolean {
    return this.layouts.every(({ slots, run }, leaf) => {
      const [before, after] = [stacks.columns[leaf], next.columns[leaf]];
      for (let start = 0; start < after.length; start += slots * run) {
        for (let i = start; i < start + (slots - 1) * run; i++) {
          if (after[i] !== before[i + run]) return false;
        }
      }
      return true;
    });
  }

  /** Whether another stack, of frames of the same shape, lays them out alike. */
  matches(other: FrameStack): boolean {
    return JSON.stringify(this.layouts) === JSON.stringify(other.layouts);
  }
}

/** Zeroes one row. */
export function clearRow(batch: Batch, row: number): void {
  batch.space.leaves.forEach(({ space: { size } }, leaf) => {
    batch.columns[leaf].fill(0, row * size, (row + 1) * size);
  });
}

function scatter(
  frames: TypedArray,
  stacks: TypedArray,
  { slots, run }: StackLayout,
  slot: number,
): void {
  const stride = slots * run;
  if (run >= 64) {
    for (let at = 0, to = slot * run; at < frames.length; at += run, to += stride) {
      stacks.set(frames.subarray(at, at + run), to);
    }
    return;
  }
  for (let i = 0; i < run; i++) {
    for (let at = i, to = slot * run + i; at < frames.length; at += run, to += stride)
      stacks[to] = frames[at];
  }
}

function stackLeaf(space: LeafSpace, layout: StackLayout, isFirst: boolean): Space {
  if (space.type !== "Box" || isEntities(space)) return space;
  const shape = space.shape.length > 0 ? [...space.shape] : [1];
  shape[isFirst ? 0 : shape.length - 1] *= layout.slots;
  // The bounds widen to take in the zeros that stand for frames before an episode's start.
  const stackBound = (
    bound: TypedArray,
    widen: (a: number, b: number) => number,
  ): TypedArray | number => {
    const widened = bound.map((value) => widen(value, 0));
    if (widened.every((value) => value === widened[0])) return widened[0];
    const stacked = new ARRAY_TYPES[space.dtype](space.size * layout.slots);
    for (let slot = 0; slot < layout.slots; slot++) scatter(widened, stacked, layout, slot);
    return stacked;
  };
  const low = stackBound(space.low, Math.min);
  return new Box({ low, high: stackBound(space.high, Math.max), shape, dtype: space.dtype });
}

function orderOf(path: string, order: ChannelsOrder): string | undefined {
  if (typeof order === "string") return order;
  return Object.entries(order).find(([key]) => isUnder(path, key))?.[1];
}

function checkStack(space: Space, nStack: number, order: ChannelsOrder): void {
  checkOption("VecFrameStack", "nStack", nStack, COUNT);
  if (!space.leaves.some((leaf) => isPlainBox(leaf.space))) {
    throw new SpaceError(
      `VecFrameStack was given the observation space ${space.toString()} but needs a Box, ` +
        `or a Dict or Tuple with one.`,
    );
  }
  const size = space.leaves.reduce((sum, leaf) => sum + leaf.space.size * nStack, 0);
  if (size > MAX_SIZE) {
    throw new OptionError(
      `${nStack} frames of ${space.toString()} have ${size} elements, but a stack holds at most ` +
        `${MAX_SIZE}. Stack fewer or smaller frames.`,
    );
  }
  const isOrder = (value: unknown): boolean => value === "first" || value === "last";
  const fits = ([key, value]: [string, unknown]): boolean =>
    isOrder(value) && space.leaves.some(({ path }) => isUnder(path, key));
  if (
    !isOrder(order) &&
    !(order && typeof order === "object" && Object.entries(order).every(fits))
  ) {
    throw new OptionError(
      `VecFrameStack's channelsOrder is ${inspect(order)} but must be "first" or "last", or an ` +
        `object with one of those for each key of a Dict. The space is ${space.toString()}.`,
    );
  }
}
