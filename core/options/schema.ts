import type { Schedule } from "../schedules.js";

/** Something that an option has no effect without. */
export interface Need<Situation = never> {
  /** What turns the option on, as errors and the docs say it: "It needs …". */
  readonly what: string;
  readonly isMet: (situation: Situation) => boolean;
}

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
  /** Our own keyword: the value of a model that was saved before there was such an option. */
  readonly savedDefault?: unknown;
  /** Our own keyword: a function is allowed too. */
  readonly orFunction?: boolean;
  /** Our own keyword: a further test, for what JSON Schema cannot say. The `title` puts it in words. */
  readonly accepts?: (value: unknown) => boolean;
  /** Our own keyword: the option cannot be left out. */
  readonly isRequired?: boolean;
  /** Our own keyword: networks are built from it, so a model cannot change it. */
  readonly isFixed?: boolean;
  /** Our own keyword: like a function, its value is not saved, and is given again to train on. */
  readonly isUnsaved?: boolean;
  /** Our own keyword: what the option has no effect without. */
  readonly needs?: readonly Need[];
}

declare const TYPES: unique symbol;

/** A JSON Schema that also tells the type checker what users give and what a model reads. */
export interface Option<Given = unknown, Resolved = Given> extends JsonSchema {
  readonly [TYPES]?: { given: Given; resolved: Resolved };
}

export type Options = Readonly<Record<string, Option>>;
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

interface About<Default> extends Pick<JsonSchema, "description" | "title" | "accepts" | "isFixed"> {
  default?: Default;
}
type Range = Pick<JsonSchema, "minimum" | "exclusiveMinimum" | "maximum" | "exclusiveMaximum">;
type Absent = null | undefined;
/** A default of null allows null. With no default, an option that is left out stays undefined. */
type OptionOf<Value, D> = Option<Value | Extract<D, null>, Value | Extract<D, Absent>>;

/** A finite number. */
export function number<D extends number | Absent = undefined>(
  about?: About<D> & Range,
): OptionOf<number, NoInfer<D>> {
  return { type: "number", ...about };
}

/** A whole number. */
export function integer<D extends number | Absent = undefined>(
  about?: About<D> & Range,
): OptionOf<number, NoInfer<D>> {
  return { type: "integer", ...about };
}

/** True or false. */
export function boolean<D extends boolean | Absent = undefined>(
  about?: About<D>,
): OptionOf<boolean, NoInfer<D>> {
  return { type: "boolean", ...about };
}

/** A string that is not empty. */
export function text<D extends string | Absent = undefined>(
  about?: About<D> & Pick<JsonSchema, "pattern">,
): OptionOf<string, NoInfer<D>> {
  return { type: "string", minLength: 1, ...about };
}

/** One of `values`. */
export function choice<
  const Value extends string | number,
  D extends string | number | Absent = undefined,
>(values: readonly Value[], about?: About<D>): OptionOf<Value, NoInfer<D>> {
  return { enum: values, ...about };
}

/** A number, `linear(from, to)` or a function. Never negative; a line may always end at 0. */
export function schedule<D extends Schedule | Absent = undefined>(
  about: About<D> & Range = {},
): OptionOf<Schedule, NoInfer<D>> {
  const { minimum, exclusiveMinimum, maximum, exclusiveMaximum, ...rest } = about;
  const end: JsonSchema = { type: "number", minimum: 0, maximum, exclusiveMaximum };
  const line = exactly(
    { type: choice(["linear"]), from: end, to: end },
    { title: "linear(from, to)" },
  );
  const least = minimum ?? (exclusiveMinimum === undefined ? 0 : undefined);
  return { ...rest, anyOf: [{ ...end, minimum: least, exclusiveMinimum }, line], orFunction: true };
}

/** Any other kind of value, such as a list or a union: its JSON Schema, and its type. */
export function custom<Value>(schema: JsonSchema & About<Value>): Option<Value> {
  return schema;
}

/** A value that only code can judge, such as an instance of a class. `title` ends "… but needs". */
export function rule<Value = unknown>(
  title: string,
  accepts: (value: unknown) => boolean,
): OptionOf<Value, undefined> {
  return { title, accepts };
}

/** A list whose items are all of one kind. */
export function listOf<Value>(
  items: Option<Value, unknown>,
  more?: JsonSchema,
): Option<readonly Value[]> {
  return { type: "array", items, ...more };
}

/** An object that has all of these properties and no others. */
export function exactly(properties: Options, more?: JsonSchema): JsonSchema {
  const required = Object.keys(properties);
  return { type: "object", properties, required, additionalProperties: false, ...more };
}

/** Nested options, such as `policyKwargs`. */
export function group<P extends Options>(description: string, properties: P): Group<P> {
  return { type: "object", description, properties, additionalProperties: false };
}

export function optionSchema<P extends Options>(title: string, properties: P): OptionSchema<P> {
  return { title, type: "object", properties, additionalProperties: false };
}

/** The same option, which cannot be left out. */
export function required<Value>(option: Option<Value, unknown>): Option<Value> {
  return { ...(option as JsonSchema), isRequired: true };
}

/** The same option with another default. */
export function withDefault<Value>(
  option: Option<Value, unknown>,
  value: NoInfer<Value>,
): Option<Value> {
  return { ...(option as JsonSchema), default: value };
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
export function leavesOf(
  schema: Pick<Group, "properties">,
  path: string[] = [],
): { path: string[]; option: Option }[] {
  return Object.entries(schema.properties).flatMap(([name, option]) =>
    isGroup(option) ? leavesOf(option, [...path, name]) : [{ path: [...path, name], option }],
  );
}
