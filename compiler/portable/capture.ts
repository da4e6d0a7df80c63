import { EngineError, UsageError, mapValues } from "../../core/index.js";
import { isDeepStrictEqual } from "../../host/platform.js";
import type { PortableGraph } from "./portable-graph.js";
import { recordCalls, type Captured } from "./record-calls.js";

/** Two sizes show how each number grows with the batch, and the third confirms it. */
const ROWS = [3, 5, 7];

/** Traces `compute` into a graph that holds for any number of rows. */
export function captureGraph(compute: Captured): PortableGraph {
  const traces = ROWS.map((rows) => recordCalls(compute, rows));
  if (!isDeepStrictEqual(traces[0], recordCalls(compute, ROWS[0]))) {
    throw new UsageError(
      `The network computes something else each time it is called, as with tf.dropout, ` +
        `tf.randomNormal or Math.random. It is traced, so one draw would be used for ever. ` +
        `Use net.dropout or tf.layers.dropout, and net.parameter for random starting values.`,
    );
  }
  return generalize(traces) as PortableGraph;
}

/** The same part of each trace, as one. */
function generalize(versions: readonly unknown[]): unknown {
  const [first] = versions;
  if (versions.every((version) => isDeepStrictEqual(version, first))) return first;
  if (versions.every((version) => typeof version === "number")) {
    const perRow = (versions[1] - versions[0]) / (ROWS[1] - ROWS[0]);
    const plus = versions[0] - perRow * ROWS[0];
    if (Number.isInteger(perRow) && versions[2] === perRow * ROWS[2] + plus)
      return { perRow, plus };
  } else if (
    versions.every((version) => isContainer(version) && sameKeys(version, first as object))
  ) {
    const parts = versions as Record<string, unknown>[];
    const merge = (_: unknown, key: string | number): unknown =>
      generalize(parts.map((part) => part[key]));
    return Array.isArray(first) ? first.map(merge) : mapValues(parts[0], merge);
  }
  throw new EngineError(
    `The network's steps or constants depend on the size of the batch, but one graph must serve ` +
      `every size. Treat all rows alike, with no loop over them; for noise, use net.dropout.`,
  );
}

function isContainer(value: unknown): value is object {
  return typeof value === "object" && value !== null && !ArrayBuffer.isView(value);
}

function sameKeys(a: object, b: object): boolean {
  return isDeepStrictEqual(Object.keys(a), Object.keys(b));
}
