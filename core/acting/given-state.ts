import { isList } from "../arrays.js";
import { OptionError, UsageError } from "../errors.js";
import { inspect } from "../inspect.js";

/**
 * A recurrent model's memory: a row of floats for each env. A row holds h, and for an LSTM then c,
 * of each layer of the actor's core, and then the same for any core of the critic's own.
 */
export type RecurrentState = Float32Array;

/**
 * Checks what a caller gave to a recurrent model, and returns a copy of the state in which the rows
 * that begin an episode are zero.
 */
export function readState(
  state: unknown,
  episodeStart: unknown,
  rows: number,
  stateSize: number,
): RecurrentState {
  if (state === undefined) {
    throw new UsageError(
      "This model is recurrent, so without `state` it would forget each step at once. Pass " +
        "{ state: null } at the start of an episode and then the state that the last call " +
        "returned, or use model.agent(), which keeps it for you.",
    );
  }
  const starts = readStarts(episodeStart, rows);
  const copy = new Float32Array(rows * stateSize);
  if (state === null) {
    const row = starts?.findIndex((start) => !start) ?? -1;
    if (row < 0) return copy;
    throw new UsageError(
      `state is null, but ${rows > 1 ? `row ${row}` : "the observation"} is in mid-episode, so ` +
        `the model would forget what came before. Pass the state that the last call returned, ` +
        `or { episodeStart: true } to begin afresh.`,
    );
  }
  if (!isList(state) || state.length !== copy.length) throw misfit(state, rows, stateSize);
  for (let row = 0; row < rows; row++) {
    if (starts?.[row]) continue;
    for (let i = row * stateSize, end = i + stateSize; i < end; i++) {
      const value = state[i];
      if (typeof value !== "number" || !Number.isFinite((copy[i] = value))) {
        throw misfit(state, rows, stateSize);
      }
    }
  }
  return copy;
}

function readStarts(given: unknown, rows: number): unknown[] | undefined {
  if (given === undefined) return undefined;
  const flags = isList(given) ? Array.from(given) : new Array<unknown>(rows).fill(given);
  const isFlag = (flag: unknown): boolean => typeof flag === "boolean" || flag === 0 || flag === 1;
  if (flags.length === rows && flags.every(isFlag)) return flags;
  throw new OptionError(
    `episodeStart is ${inspect(given)} but must be true or false, or a list with one such flag ` +
      `for each observation (${rows} here).`,
  );
}

function misfit(state: unknown, rows: number, stateSize: number): OptionError {
  return new OptionError(
    `state is ${inspect(state)}, but this model needs ${stateSize} finite numbers for each ` +
      `observation (${rows} here). Pass the state that its last call for the same envs returned, ` +
      `or null at the start of an episode.`,
  );
}
