import type { TypedArray } from "../arrays.js";
import { Batch } from "../batch.js";
import { copyRow, rowsWhere, selectRows } from "../copy-arrays.js";
import { writeEnvActions } from "./env-actions.js";
import type { RecurrentState } from "./given-state.js";
import type { Judgement } from "./judgement.js";
import type { NoiseSource } from "./noise-source.js";

/** A Batch of any size passes through programs of these few sizes. */
export const PASS_ROWS = [1, 8, 128] as const;
const [SINGLE, FEW, MANY] = PASS_ROWS;

/** What a policy is asked about, once it has been checked. */
export interface Query {
  readonly observations: Batch<unknown>;
  readonly masks: Uint8Array | undefined;
  /** Zero in rows that begin an episode. It is overwritten with the next state. */
  readonly state: RecurrentState | null;
}

/** A program that takes one step of a policy for a fixed number of rows, and the arrays that it uses. */
export interface Pass {
  readonly rows: number;
  /** One for each leaf of the observation space. */
  readonly observations: readonly TypedArray[];
  readonly masks: Uint8Array | undefined;
  /** The program writes the next state over the one that it read. */
  readonly state: Float32Array | undefined;
  readonly run: () => void;
}

export interface ActingPass extends Pass {
  readonly noise: Float32Array;
  readonly actions: Float32Array;
}

/** It leaves the state as it is. */
export interface JudgingPass extends Pass, Judgement {}

/** Something that has a policy's programs: a model's engine, or an exported agent's module. */
export interface Actor {
  /** A pass for `rows` rows, which is one of `PASS_ROWS`, or else for fewer. */
  pass(rows: number, samples: boolean, masked: boolean): ActingPass;
  /** The same for a pass that judges, which an old export lacks. */
  judge(rows: number, masked: boolean): JudgingPass | undefined;
}

/** Writes an action for each observation to `out`. Without `noise` they are deterministic. */
export function chooseActions(
  actor: Actor,
  query: Query,
  noise: NoiseSource | undefined,
  out: Batch<unknown>,
): void {
  const { size, acting } = query.observations;
  if (acting?.includes(0)) return chooseForRows(rowsWhere(acting), actor, query, noise, out);
  for (let first = 0; first < size;) {
    const left = size - first;
    const rows = left === 1 ? SINGLE : left < MANY / 2 ? FEW : MANY;
    const pass = actor.pass(rows, !!noise, !!query.masks);
    const count = Math.min(pass.rows, left);
    noise?.write(pass.noise, first, count);
    runPass(pass, query, first, count);
    writeEnvActions(pass.actions, count, out, first);
    first += count;
  }
}

/** The other rows cost nothing, and keep their state. */
function chooseForRows(
  rows: readonly number[],
  actor: Actor,
  { observations, masks, state }: Query,
  noise: NoiseSource | undefined,
  out: Batch<unknown>,
): void {
  const { size } = observations;
  const chosen = {
    observations: observations.select(rows),
    masks: masks && selectRows(masks, size, rows),
    state: state && selectRows(state, size, rows),
  };
  const actions = new Batch(out.space, rows.length);
  chooseActions(actor, chosen, noise, actions);
  rows.forEach((row, i) => {
    out.copyRow(row, actions, i);
    if (state) copyRow(state, row, chosen.state!, i, state.length / size);
  });
}

/** Runs a pass on `count` of the query's rows, from row `first`. */
export function runPass(pass: Pass, query: Query, first: number, count: number): void {
  const { observations, masks, state } = query;
  const { size, columns } = observations;
  for (let leaf = 0; leaf < columns.length; leaf++) {
    pass.observations[leaf].set(rowsOf(columns[leaf], size, first, count));
  }
  if (masks) pass.masks!.set(rowsOf(masks, size, first, count));
  else pass.masks?.fill(1);
  if (state) pass.state!.set(rowsOf(state, size, first, count));
  pass.run();
  if (state) state.set(rowsOf(pass.state!, pass.rows, 0, count), first * (state.length / size));
}

/** `count` of an array's `rows` rows, from row `first`. */
export function rowsOf(values: TypedArray, rows: number, first: number, count: number): TypedArray {
  const width = values.length / rows;
  return count === rows ? values : values.subarray(first * width, (first + count) * width);
}
