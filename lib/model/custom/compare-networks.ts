import { Batch, Random, inspect, type Space } from "../../../core/index.js";
import type { CustomModule, OutputName } from "../../../policies/custom/custom-network.js";
import type { Weights } from "../../../policies/parameters.js";
import { tensorDtype, tf } from "../../../compiler/index.js";
import { withMendedTf } from "../../../compiler/mending/mend.js";
import { slotDtype } from "../../../core/acting/observation-fit.js";
import { isDeepStrictEqual } from "../../../host/platform.js";
import { ParameterStore } from "../../parameters/parameter-store.js";

const TRIAL_ROWS = 4;
/** Of an output's largest value. The same formula, written another way, rounds differently. */
const TOLERANCE = 1e-3;

/** In words, why weights that were trained in `saved` would mean something else in `given`. */
export function findDifference(
  saved: CustomModule,
  given: CustomModule,
  space: Space,
): string | undefined {
  return differenceInSizes(saved, given) ?? differenceInResults(saved, given, space);
}

function differenceInSizes(saved: CustomModule, given: CustomModule): string | undefined {
  const outline = ({ instance, sizes }: CustomModule): Map<string, unknown> =>
    new Map<string, unknown>([
      ...instance("").parameters.map(({ name, shape }) => [`parameter "${name}"`, shape] as const),
      ...Object.entries(sizes).map(([name, size]) => [`output "${name}"`, [size]] as const),
    ]);
  const [before, after] = [outline(saved), outline(given)];
  const name = [...before.keys(), ...after.keys()].find(
    (key) => !isDeepStrictEqual(before.get(key), after.get(key)),
  );
  const describe = (shape: unknown): string => (shape ? inspect(shape) : "absent");
  return (
    name && `its ${name} is ${describe(after.get(name))}, but was ${describe(before.get(name))}`
  );
}

/** Tries both on the same weights and a few random observations. */
function differenceInResults(
  saved: CustomModule,
  given: CustomModule,
  space: Space,
): string | undefined {
  let changed: OutputName | undefined;
  tf.tidy(() => {
    const { weights, leaves } = trialInputs(given, space);
    const [before, after] = [saved, given].map(({ instance }) =>
      withMendedTf(() => instance("").apply(weights, leaves)),
    );
    changed = (Object.keys(saved.sizes) as OutputName[]).find((name) =>
      differs(before[name]!, after[name]!),
    );
  });
  return (
    changed &&
    `with the same weights its output "${changed}" differs, as after a change of activation or of a tensor that it closes over`
  );
}

/** A network's first weights, and a few random observations. Call it inside `tf.tidy`. */
export function trialInputs(
  module: CustomModule,
  space: Space,
): { weights: Weights; leaves: tf.Tensor[] } {
  const store = new ParameterStore(module.instance("").parameters);
  store.initialize(0);
  const random = new Random(0);
  const { columns } = Batch.from(
    space,
    Array.from({ length: TRIAL_ROWS }, () => space.sample(random)),
  );
  const weights = Object.fromEntries(
    store.specs.map(({ name, shape }) => [name, tf.tensor(store.view(name), [...shape])]),
  );
  const leaves = space.leaves.map(({ space: leaf }, i) =>
    tf.tensor(Array.from(columns[i]), [TRIAL_ROWS, leaf.size], tensorDtype(slotDtype(leaf))),
  );
  return { weights, leaves };
}

export function differs(expected: tf.Tensor, actual: tf.Tensor): boolean {
  const largest = (x: tf.Tensor): number => x.abs().max().dataSync()[0];
  return largest(expected.sub(actual)) > TOLERANCE * largest(expected);
}
