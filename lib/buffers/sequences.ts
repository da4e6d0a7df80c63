/** Programs are unrolled, so their size and compile time grow with the length of a sequence. */
const DEFAULT_LONGEST = 128;
export const MAX_SEQUENCE_LENGTH = 1024;

/** How each env's steps are cut up for truncated backpropagation through time. */
export interface Sequences {
  /** The steps in each. */
  readonly length: number;
  /** The step at which each begins. */
  readonly firstSteps: readonly number[];
}

export interface SequenceOptions {
  readonly nSteps: number;
  readonly batchSize?: number;
  readonly sequenceLength?: number | null;
}

/** The most steps that the options allow in a sequence. */
export function longestSequence({ nSteps, batchSize, sequenceLength }: SequenceOptions): number {
  return Math.min(nSteps, sequenceLength ?? Math.min(batchSize ?? nSteps, DEFAULT_LONGEST));
}

/**
 * As few sequences as cover `nSteps`. A program has fixed shapes, so they are all of one length:
 * where that does not divide `nSteps`, some neighbours share a step.
 */
export function cutSequences(nSteps: number, longest: number): Sequences {
  const count = Math.ceil(nSteps / longest);
  const length = Math.ceil(nSteps / count);
  const firstSteps = Array.from({ length: count }, (_, i) => Math.floor((i * nSteps) / count));
  return { length, firstSteps };
}
