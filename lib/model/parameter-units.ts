// Weights mean something only with the statistics that their inputs were scaled by. So copies of
// them remember those, and a model that is given the copies takes the statistics too.
import type { Parameters } from "../../callbacks/model.js";
import { OptionError } from "../../core/errors.js";
import type { Statistics } from "../../core/transforms/normalizer.js";
import { emitWarning } from "../../host/platform.js";
import { isRescaled } from "../../policies/distributions/scaled.js";
import { matchParameters, type GivenParameters } from "../parameters/parameter-store.js";
import type { ModelOptions } from "./model-options.js";
import type { ModelParts } from "./model-parts.js";
import { networkSpaces } from "./normalizing.js";

type Parts = ModelParts<ModelOptions>;

/** How a model's weights read observations and write actions. Equal texts mean equal ways. */
interface Units {
  readonly observations: string;
  readonly actions: string;
  readonly isOwn: boolean;
  readonly statistics: Statistics | undefined;
}

/** By each parameter's shape and by its data, since a changed copy mostly keeps one of them. */
const UNITS = new WeakMap<object, Units>();
/** The models whose parameters have been read, and so may come back in any form. */
const READ = new WeakSet<Parts>();

/** `model.getParameters` */
export function copyParameters(parts: Parts, only?: readonly string[]): Parameters {
  const parameters = parts.store.get(only);
  const units = unitsOf(parts);
  for (const { shape, data } of Object.values(parameters)) UNITS.set(shape, units).set(data, units);
  READ.add(parts);
  return parameters;
}

/** `model.setParameters`. The statistics of observations go with the layer that reads them. */
export function takeParameters(parts: Parts, given: GivenParameters, exactMatch: boolean): void {
  const { store, preprocessing } = parts;
  const names = matchParameters(store.specs, given, exactMatch);
  const sourceOf = (name: string | undefined): Units | undefined =>
    name === undefined ? undefined : (UNITS.get(given[name].data) ?? UNITS.get(given[name].shape));
  const isWhole = names.length === store.specs.length;
  const first = names.find((name) => name === store.specs[0].name);
  const reader = sourceOf(first);
  const writer = sourceOf(isWhole ? first : names.find((name) => name.startsWith("action_net.")));

  const own = unitsOf(parts);
  if (reader?.isOwn || own.isOwn) checkSame("observations", reader, own);
  checkSame("actions", writer, own);
  store.set(given, exactMatch);
  if (!own.isOwn || first === undefined) return;
  const normalizer = preprocessing.normalizer!;
  if (reader?.statistics) {
    // New heads have yet to learn the scale of their rewards.
    const { returns } = isWhole ? reader.statistics : own.statistics!;
    normalizer.setStatistics({ observations: reader.statistics.observations, returns });
  } else if (!reader && !READ.has(parts) && normalizer.leafRms.some((rms) => rms?.count === 0)) {
    emitWarning(
      "These parameters do not come straight from getParameters(), so they lack the statistics of " +
        "the observations that they learned from. To move a model between programs, use save() " +
        "and load(). If they read observations unscaled, make this model with normalize: false.",
      "setParameters",
    );
  }
}

function unitsOf({ preprocessing, policy, options, store }: Parts): Units {
  const { normalizer, isOwn } = preprocessing;
  const { normActions } = networkSpaces(preprocessing, policy.actionSpace, options);
  const { squashOutput } = options.policyKwargs;
  // An off-policy actor, which has no `log_std` at its top, spans its bounds whatever the option says.
  const isGaussian =
    !squashOutput && store.specs.some(({ name }) => /^log_std$|^action_net\.\d/.test(name));
  const hasBounds = policy.actionSpace.leaves.some(({ space }) => isRescaled(space));
  const sizes = normalizer?.leafRms.map((rms) => rms?.mean.length ?? 0) ?? [];
  const kind = normalizer?.options.epsilon === null ? "normalised" : "under a VecNormalize";
  return {
    observations: sizes.some(Boolean) ? `${kind} (${sizes.join(" + ")} values)` : "unscaled",
    actions: isGaussian && hasBounds ? (normActions ? "normalised" : "unscaled") : "",
    isOwn,
    statistics: normalizer?.getStatistics(),
  };
}

function checkSame(what: "observations" | "actions", source: Units | undefined, own: Units): void {
  if (!source?.[what] || !own[what] || source[what] === own[what]) return;
  throw new OptionError(
    `These parameters learned with ${what} ${source[what]}, but this model has them ${own[what]}, ` +
      `so it would misread them. Make it with the option normalize, and any VecNormalize, of the ` +
      `model that they come from.`,
  );
}
