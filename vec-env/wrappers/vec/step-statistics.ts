import {
  Batch,
  EnvError,
  SpaceError,
  UsageError,
  findNonFinite,
  isList,
} from "../../../core/index.js";
import type { Serializable } from "../../../core/index.js";
import type { Normalizer } from "../../../core/transforms/normalizer.js";
import { OUTLIER } from "../../../core/transforms/running-mean-std.js";
import { hasOutcome, type VecEnv, type VecStepResult } from "../../vec-env.js";
import { rowsWhere } from "../../../core/copy-arrays.js";

const FAR_OUT = "over a billion times the usual size";
const SPOILS = "which would spoil the normaliser's statistics for good.";

/**
 * Adds a step of the envs in `rows`, or of all, to the statistics, and its rewards to each env's
 * discounted `returns`. If it refuses one value, it learns from none.
 */
export function countStep(
  normalizer: Normalizer,
  observations: Batch,
  rewards: Float64Array,
  returns: Float64Array,
  rows?: readonly number[],
): void {
  const { retRms, options } = normalizer;
  const odd = findOddReward(normalizer, rewards);
  if (odd) throw spoiling(odd.row, odd.what);
  countObservations(normalizer, observations, rows);
  for (let i = 0; i < returns.length; i++) returns[i] = returns[i] * options.gamma + rewards[i];
  retRms.update(rows ? Float64Array.from(rows, (row) => returns[row]) : returns);
}

/** The same for many agents. `frames` count where they act, and rewards where they join an action. */
export function countAgents(
  normalizer: Normalizer,
  frames: Batch,
  result: VecStepResult,
  returns: Float64Array,
): void {
  const { retRms, options } = normalizer;
  const { rewards, observations } = result;
  const odd = options.normReward ? retRms.findOutlier(rewards) : -1;
  if (odd >= 0) throw spoiling(odd, `reward is ${rewards[odd]}, ${FAR_OUT}`);
  countObservations(normalizer, frames, actingRows(observations));
  const counted = new Float64Array(returns.length);
  let count = 0;
  for (let i = 0; i < returns.length; i++) {
    if (hasOutcome(result, i))
      counted[count++] = returns[i] = returns[i] * options.gamma + rewards[i];
  }
  retRms.update(count === counted.length ? counted : counted.subarray(0, count));
}

/** Undefined where all rows act. */
export function actingRows({ acting }: Batch): number[] | undefined {
  return acting?.includes(0) ? rowsWhere(acting) : undefined;
}

/** The same for observations alone. */
export function countObservations(
  normalizer: Normalizer,
  raw: Batch,
  rows?: readonly number[],
): void {
  if (!normalizer.options.normObs) return;
  const chosen = rows ? raw.select(rows) : raw;
  const { columns } = chosen;
  // The update of a lone float32 column is its own check, which saves a pass over it.
  const isLone = columns.length === 1 && columns[0] instanceof Float32Array;
  if (isLone && normalizer.countLeaf(0, columns[0], OUTLIER)) return;
  const found =
    findNonFinite(chosen, OUTLIER) && (findNonFinite(chosen) ?? findOutlier(normalizer, chosen));
  if (found) throw spoiling(rows?.[found.row] ?? found.row, `observation has ${found.what}`);
  normalizer.countObservations(columns);
}

/** Refuses a step that a user gives, if the statistics could not take it in. */
export function checkCountable(normalizer: Normalizer, observations: Batch, reward: number): void {
  const large = findNonFinite(observations, OUTLIER) && findOutlier(normalizer, observations);
  const what = large
    ? `observation has ${large.what}`
    : Math.abs(reward) > OUTLIER && findOddReward(normalizer, Float64Array.of(reward))?.what;
  if (what) throw new SpaceError(`A transition's ${what}, ${SPOILS} Limit the value.`);
}

/** The `returns` in the saved state of a wrapper that normalises. */
export function readReturns(wrapper: VecEnv, state: Serializable): Float64Array {
  const { returns } = (state ?? {}) as { returns: Float64Array };
  const { numEnvs, constructor } = wrapper;
  if (isList(returns) && returns.length === numEnvs && returns.every(Number.isFinite))
    return returns;
  throw new UsageError(`${constructor.name}'s saved state lacks the returns of ${numEnvs} envs.`);
}

function findOddReward(
  { retRms, options }: Normalizer,
  rewards: Float64Array,
): { row: number; what: string } | undefined {
  const row = options.normReward ? retRms.findOutlier(rewards) : -1;
  return row < 0 ? undefined : { row, what: `reward is ${rewards[row]}, ${FAR_OUT}` };
}

function findOutlier(
  { leafRms }: Normalizer,
  { space, columns }: Batch,
): { row: number; what: string } | undefined {
  for (const [leaf, { path, space: box }] of space.leaves.entries()) {
    const at = leafRms[leaf]?.findOutlier(columns[leaf]) ?? -1;
    if (at < 0) continue;
    const place = `element ${at % box.size}${path && ` of key "${path}"`}`;
    return { row: Math.floor(at / box.size), what: `${columns[leaf][at]} at ${place}, ${FAR_OUT}` };
  }
  return undefined;
}

function spoiling(envIndex: number, what: string): EnvError {
  return new EnvError(
    `Env ${envIndex}'s ${what}, ${SPOILS} Mend the env, or limit the value there.`,
    { envIndex },
  );
}
