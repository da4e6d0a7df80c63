import { OptionError } from "../core/errors.js";
import { inspect } from "../core/inspect.js";
import {
  COUNT,
  FUNCTION,
  OBJECT,
  checkOptionDefinitions,
  checkOptions,
  group,
  optionSchema,
  required,
  rule,
  text,
} from "../core/options/index.js";
import type { Given, Group, OptionSchema, Options, Resolved } from "../core/options/index.js";
import type { Networks } from "../policies/networks.js";
import type { Spaces } from "../policies/policy.js";
import type { ActorEnvSource } from "./actors/learner/actor-env-source.js";
import type { ActorModel } from "./actors/learner/actor-model.js";
import type { ActorOptions } from "./actors/options.js";
import type { DataSource, Feed, ModelKind } from "./data/data-source.js";
import type { OffPolicyModel } from "./data/replay/off-policy-model.js";
import type { OffPolicyOptions } from "./data/replay/options.js";
import type { Algorithm, Behavior } from "./model/algorithm.js";
import { BaseModel } from "./model/base-model.js";
import type { PolicySource } from "./model/custom/given-code.js";
import type { EnvLike } from "./model/model-env.js";
import { modelOptions } from "./model/model-options.js";
import type { ModelOptions } from "./model/model-options.js";
import { optimizerOptions } from "./optimizers/optimizer-options.js";
import type { SavedModel } from "./model/saved-model.js";

/** An algorithm's own options, and those that every model has. */
type All<Own extends Options> = Group<Own & Omit<typeof modelOptions, keyof Own>>;

/** What a model with these options reads: each of them, with its default filled in. */
export type OptionsOf<Own extends Options> = Resolved<All<Own>>;

/** What a user may give to a model with these options. */
export type GivenOptionsOf<Own extends Options> = Given<All<Own>>;

/** What `defineAlgorithm` takes. */
export interface AlgorithmDefinition<
  Own extends Options,
  Nets extends Networks,
  Data extends Feed,
  Kind extends ModelKind,
> extends Behavior<OptionsOf<NoInfer<Own>>, Nets, Data> {
  /** Names the model in errors, logs and saved files. */
  readonly name: string;
  /** Bundles such as `rolloutOptions`, and options made with `option`. Every model also has `seed`, `engine` and the like. */
  readonly options: Own;
  /** Where batches come from: `rollout()`, `replay()`, `segments()`, `actors()` or a source of your own. */
  readonly data: DataSource<Data, Kind>;
}

type ModelOf<Kind, Own extends Options> = Kind extends "offPolicy"
  ? OffPolicyModel<OptionsOf<Own> & OffPolicyOptions, GivenOptionsOf<Own>>
  : Kind extends "actors"
    ? ActorModel<OptionsOf<Own> & ActorOptions, GivenOptionsOf<Own>>
    : BaseModel<OptionsOf<Own> & ModelOptions, GivenOptionsOf<Own>>;

/** What `defineAlgorithm` returns: a class like `PPO2`. */
export interface AlgorithmClass<Own extends Options, Kind extends ModelKind> extends Pick<
  typeof BaseModel,
  "load" | "optionSchema" | "takesEnvSource" | "definition" | "parametersFor"
> {
  new (
    policy: PolicySource | SavedModel,
    env: Kind extends "actors" ? ActorEnvSource | EnvLike : EnvLike | Spaces,
    options?: GivenOptionsOf<Own>,
  ): ModelOf<Kind, Own>;
}

const DEFINITION = {
  name: required(
    text({
      pattern: "^[A-Za-z][\\w+-]{0,63}$",
      title: 'a name of letters and digits, such as "Reinforce"',
    }),
  ),
  options: required(OBJECT),
  networks: required(FUNCTION),
  data: required(
    rule(
      "a source of data, such as rollout() or replay()",
      (data) => typeof (data as DataSource)?.open === "function",
    ),
  ),
  update: required(
    rule(
      "a function, or { programs }",
      (update) => typeof ((update as { programs?: unknown })?.programs ?? update) === "function",
    ),
  ),
  optimizer: FUNCTION,
  check: FUNCTION,
  logInterval: COUNT,
};

/** Makes a class like `PPO2` of an algorithm. See docs/your-own-algorithm.md. */
export function defineAlgorithm<
  Own extends Options,
  Nets extends Networks,
  Data extends Feed,
  Kind extends ModelKind,
>(definition: AlgorithmDefinition<Own, Nets, Data, Kind>): AlgorithmClass<Own, Kind> {
  checkOptions("defineAlgorithm", definition, DEFINITION);
  const { name, options, ...parts } = definition;
  const algorithm = {
    ...parts,
    optionSchema: schemaOf(name, options, parts.data),
  } as unknown as Algorithm;
  const Base = (parts.data.Model ?? BaseModel) as typeof BaseModel;
  const Model = class extends Base {
    static override readonly definition = algorithm;
  };
  return Object.defineProperty(Model, "name", { value: name }) as unknown as AlgorithmClass<
    Own,
    Kind
  >;
}

function schemaOf(name: string, own: Options, { needs }: DataSource): OptionSchema {
  checkOptionDefinitions(name, own);
  const missing = needs.options.find((option) => !(option in own));
  if (missing !== undefined) {
    throw new OptionError(
      `${name}'s data needs the option ${inspect(missing)}. Put ...${needs.bundle} among its options.`,
    );
  }
  const policyKwargs = own.policyKwargs ?? group("The optimizer.", optimizerOptions);
  return optionSchema(name, { ...own, policyKwargs, ...modelOptions, ...own });
}
