import type { Schedule } from "../schedules.js";
import type { Need } from "./needs.js";

/** The part of JSON Schema that options use. */
export interface JsonSchema {
  readonly type?: "number" | "integer" | "boolean" | "string" | "array" | "object";
  /** What errors and the docs call a value of this kind, where the keywords would not say it well. */
  readonly title?: string;
  readonly description?: string;
  /** A default of `null` also allows `null`. */
  readonly default?: unknown;
  readonly minimum?: number;
  readonly exclusiveMinimum?: number;
  readonly maximum?: number;
  readonly exclusiveMaximum?: number;
  readonly minLength?: number;
  readonly pattern?: string;
  readonly enum?: readonly (string | number)[];
  readonly anyOf?: readonly JsonSchema[];
  /** One for all, or one for each position. */
  readonly items?: JsonSchema | readonly JsonSchema[];
  readonly minItems?: number;
  readonly maxItems?: number;
  readonly properties?: Readonly<Record<string, JsonSchema>>;
  readonly required?: readonly string[];
  readonly additionalProperties?: boolean | JsonSchema;
  /** Our own keyword: a function is allowed too. */
  readonly orFunction?: boolean;
  /** Our own keyword: what the option has no effect without. */
  readonly needs?: readonly Need[];
}

declare const TYPES: unique symbol;

/** A JSON Schema that also tells the type checker what users give and what a model reads. */
export interface Option<Given = unknown, Resolved = Given> extends JsonSchema {
  readonly [TYPES]?: { given: Given; resolved: Resolved };
}

type Options = Readonly<Record<string, Option>>;
type TypesOf<O extends Option> = NonNullable<O[typeof TYPES]>;

/** What a user may pass for this schema. */
export type Given<O extends Option> = TypesOf<O>["given"];
/** The options with every default filled in. */
export type Resolved<O extends Option> = TypesOf<O>["resolved"];

/** Named options, each with its own default. */
export interface Group<P extends Options = Options> extends Option<
  { readonly [Name in keyof P]?: Given<P[Name]> },
  { readonly [Name in keyof P]: Resolved<P[Name]> }
> {
  readonly properties: P;
}

/** All the options of one algorithm. Its title is the algorithm's name. */
export interface OptionSchema<P extends Options = Options> extends Group<P> {
  readonly title: string;
}

interface About<Default> {
  description: string;
  default: Default;
}
type Range = Pick<JsonSchema, "minimum" | "exclusiveMinimum" | "maximum" | "exclusiveMaximum">;
type OrNull<Value, Default> = null extends Default ? Value | null : Value;

export function number<D extends number | null>(
  about: About<D> & Range,
): Option<OrNull<number, D>> {
  return { type: "number", ...about };
}

export function integer<D extends number | null>(
  about: About<D> & Range,
): Option<OrNull<number, D>> {
  return { type: "integer", ...about };
}

export function boolean<D extends boolean | null>(about: About<D>): Option<OrNull<boolean, D>> {
  return { type: "boolean", ...about };
}

export function text<D extends string | null>(about: About<D>): Option<OrNull<string, D>> {
  return { type: "string", minLength: 1, ...about };
}

export function choice<const Value extends string | number, D extends string | number | null>(
  values: readonly Value[],
  about: About<D>,
): Option<OrNull<Value, D>> {
  return { enum: values, ...about };
}

/** A number, `linear(from, to)` or a function. Never negative; a line may always end at 0. */
export function schedule<D extends Schedule | null>({
  description,
  default: fallback,
  ...range
}: About<D> & Range): Option<OrNull<Schedule, D>> {
  const end: JsonSchema = { type: "number", minimum: 0, maximum: range.maximum };
  const line: JsonSchema = {
    title: "linear(from, to)",
    type: "object",
    properties: { type: { enum: ["linear"] }, from: end, to: end },
    required: ["type", "from", "to"],
    additionalProperties: false,
  };
  const constant: JsonSchema =
    "exclusiveMinimum" in range ? { type: "number", ...range } : { ...end, ...range };
  return { description, default: fallback, anyOf: [constant, line], orFunction: true };
}

/** Any other kind of value, such as a list or a union: its JSON Schema, and its type. */
export function custom<Value>(schema: JsonSchema & About<Value>): Option<Value> {
  return schema;
}

/** Nested options, such as `policyKwargs`. */
export function group<P extends Options>(description: string, properties: P): Group<P> {
  return { type: "object", description, properties, additionalProperties: false };
}

export function optionSchema<P extends Options>(title: string, properties: P): OptionSchema<P> {
  return { title, type: "object", properties, additionalProperties: false };
}

/** The same option for an algorithm whose default differs. */
export function withDefault<Value>(option: Option<Value>, value: NoInfer<Value>): Option<Value> {
  return { ...option, default: value };
}

/** The same options for an algorithm that has no use for some. */
export function without<Options extends object, Name extends keyof Options>(
  options: Options,
  ...names: Name[]
): Omit<Options, Name> {
  const kept = Object.entries(options).filter(([name]) => !names.includes(name as Name));
  return Object.fromEntries(kept) as Omit<Options, Name>;
}

/** A group is the one kind of option with no default of its own. */
export function isGroup(option: JsonSchema): option is Group {
  return option.properties !== undefined && !("default" in option);
}

/** Every option that is not a group, with the names that lead to it. */
export function leavesOf(schema: Group, path: string[] = []): { path: string[]; option: Option }[] {
  return Object.entries(schema.properties).flatMap(([name, option]) =>
    isGroup(option) ? leavesOf(option, [...path, name]) : [{ path: [...path, name], option }],
  );
}
