import { parse } from "yaml";
import { OptionError, isRecord } from "../core/index.js";
import { allows, isGroup, type Group, type Option } from "../core/options/index.js";
import { checkYamlName } from "../host/files/config-file.js";
import { parseNumber } from "./arguments.js";

/**
 * Reads the text among these settings as the values that their options need: `3e-4`, `yes`,
 * `64,64`, `linear(1e-3, 0)`. Text that has no such reading stays, for `resolveOptions` to refuse.
 */
export function readTextValues(group: Group, settings: unknown): unknown {
  if (!isRecord(settings)) return settings;
  const entries = Object.entries(settings).map(([name, value]) => [
    name,
    Object.hasOwn(group.properties, name) ? readValue(group.properties[name], value) : value,
  ]);
  return Object.fromEntries(entries);
}

function readValue(option: Option, value: unknown): unknown {
  if (isGroup(option))
    return readTextValues(option, typeof value === "string" ? asYaml(value) : value);
  const parts = option.anyOf?.find(({ properties }) => properties);
  if (parts && isRecord(value)) return readTextValues(parts as Group, value);
  if (typeof value !== "string") return value;
  if (option.default === null && /^(null|none)$/i.test(value)) return null;

  const number = parseNumber(value);
  const readings = [
    value,
    number,
    asBoolean(value),
    asLinear(value),
    asYaml(value),
    asYaml(`[${value}]`),
    option.properties?.type && { type: value.replace(/\(\)$/, "") },
  ];
  const fitting = readings.find((reading) => reading !== undefined && allows(option, reading));
  return fitting ?? (Number.isNaN(number) ? value : number);
}

export function asBoolean(text: string): boolean | undefined {
  if (/^(true|yes|on)$/i.test(text)) return true;
  return /^(false|no|off)$/i.test(text) ? false : undefined;
}

/** `linear(from, to)`, or the SB3 zoo's `lin_from`, which ends at 0. */
function asLinear(text: string): unknown {
  const [, from, to = "0"] =
    /^linear\(([^,]*),([^,]*)\)$/.exec(text) ?? /^lin_(.*)$/.exec(text) ?? [];
  return from && { type: "linear", from: parseNumber(from), to: parseNumber(to) };
}

/** Lists and objects are written as in YAML or JSON. */
export function asYaml(text: string): unknown {
  try {
    const check = (name: unknown, value: unknown): unknown =>
      checkYamlName(text, String(name), value);
    return parse(text, check, { logLevel: "error" });
  } catch (error) {
    if (error instanceof OptionError) throw error;
    return text;
  }
}
