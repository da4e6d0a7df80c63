import { OptionError, SteadyError, inspect, isRecord, messageOf } from "../../../core/index.js";
import type { PolicyName } from "../../../policies/architecture.js";
import type { CustomNetwork } from "../../../policies/custom/custom-network.js";
import type { Spaces } from "../../../policies/policy.js";
import { isLayersModel } from "../../../policies/custom/layers-model.js";
import type { ModuleSource } from "../../../vec-env/env.js";
import { callExportSync, isModuleSource } from "../../../vec-env/sources/module-source.js";

/** A custom network, or a module whose export takes `(options, spaces)` and returns one. */
export type NetworkSource = CustomNetwork | ModuleSource;

/** What a model's constructor takes as its policy. */
export type PolicySource = PolicyName | NetworkSource;

export interface GivenCode {
  readonly source: NetworkSource;
  /** If not, it is an extractor. */
  readonly isWholePolicy: boolean;
}

export function isNetworkSource(value: unknown): value is NetworkSource {
  return isNetwork(value) || isModuleSource(value);
}

/** Takes any custom network out of a model's arguments, since options hold only plain data. */
export function takeCode(
  policy: unknown,
  options: unknown,
): { code?: GivenCode; options: unknown } {
  const whole = isNetworkSource(policy) ? { source: policy, isWholePolicy: true } : undefined;
  const kwargs = isRecord(options) && options.policyKwargs;
  if (!isRecord(kwargs) || !isNetworkSource(kwargs.extractor)) return { code: whole, options };
  if (whole) {
    throw new OptionError(
      "A custom policy reads the observations itself, so it takes no custom policyKwargs.extractor. " +
        "Call the extractor from the policy.",
    );
  }
  return {
    code: { source: kwargs.extractor, isWholePolicy: false },
    options: { ...(options as object), policyKwargs: { ...kwargs, extractor: "custom" } },
  };
}

export function openNetwork(
  source: NetworkSource,
  { observationSpace, actionSpace }: Spaces,
): CustomNetwork {
  if (typeof source === "function" && /^class\b/.test(String(source))) {
    throw new OptionError(
      `The custom network is the class ${source.name}, but must be a function, such as ` +
        `(observation, net) => net.dense("out", observation, 2), or a tf.LayersModel.`,
    );
  }
  if (isNetwork(source)) return source;
  const advice =
    `Its export must take (options, spaces) and return a network function or a tf.LayersModel, ` +
    `as in: export default () => (observation, net) => net.dense("out", observation, 2).`;
  let made: unknown;
  try {
    made = callExportSync(source, source.options ?? {}, { observationSpace, actionSpace });
  } catch (cause) {
    if (cause instanceof SteadyError) throw cause;
    throw new OptionError(`${String(source.module)} failed: ${messageOf(cause)}. ${advice}`, {
      cause,
    });
  }
  if (isNetwork(made)) return made;
  throw new OptionError(`${String(source.module)} gave ${inspect(made)}. ${advice}`);
}

function isNetwork(value: unknown): value is CustomNetwork {
  return typeof value === "function" || isLayersModel(value);
}
