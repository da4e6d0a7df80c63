// What options of several algorithms have no effect without.
import type { Policy } from "../../policies/policy.js";
import type { OptimizerName } from "../optimizers/optimizer-options.js";
import type { Need } from "../../core/options/index.js";

/** The model that options are given to, as it would be with them. */
export interface Situation<Options = Readonly<Record<string, unknown>>> {
  readonly options: Options;
  readonly policy: Policy;
  /** Whether its policy or its extractor is the user's own. */
  readonly isCustom: boolean;
  /** Whether its parameters are yet to be given their first values. */
  readonly isNew: boolean;
  readonly hasSchedule: boolean;
  readonly optimizer: OptimizerName | undefined;
}

export function need<Options = Readonly<Record<string, unknown>>>(
  what: string,
  isMet: (situation: Situation<Options>) => boolean,
): Need {
  return { what, isMet };
}

/** That the option `name` has this value. */
export function setting(name: string, value: boolean | string = true): Need {
  return need(`${name}: ${JSON.stringify(value)}`, ({ options }) => options[name] === value);
}

export function aboveZero(name: string): Need {
  return need(`${name} above 0`, ({ options }) => (options[name] as number) > 0);
}

/** The names of parameters are part of the file format, so they tell reliably what was built. */
const LAYERS = {
  cnn: /features_extractor\.(?!entities\.)/,
  entities: /features_extractor\.entities\./,
  hidden:
    /mlp_extractor\.|latent_pi\.|^(q\w*_net\.q\w*_net|actor\.mu|action_net|critic\.qf\d+)\.[23]\./,
  head: /^(action_net|value_net|q_net|quantile_net)\./,
  duelingHead: /^(q|quantile)_net\.value_net\./,
  logStd: /^log_std$/,
};

/** Whether the network has a built-in layer of any of these kinds. */
export function has(
  { options, policy }: Situation<object>,
  ...kinds: (keyof typeof LAYERS)[]
): boolean {
  const { extractor } = (options as { policyKwargs: { extractor: unknown } }).policyKwargs;
  return kinds
    .filter((kind) => kind !== "cnn" || extractor !== "custom")
    .some((kind) => policy.parameters.some(({ name }) => LAYERS[kind].test(name)));
}

export const RECURRENT = need(
  'a recurrent policy, such as "MlpLstmPolicy"',
  ({ policy }) => policy.stateSize > 0,
);
