import { max } from "d3-array";
import { isRecord } from "../../core/serializable.js";
import {
  basename,
  createReadStream,
  dirname,
  join,
  readFile,
  resolve,
  text,
} from "../../host/node.js";
import { JSON_NAME } from "../../callbacks/logging/log-value.js";
import { CODE, settingValue } from "../../callbacks/logging/setting-value.js";
import { readSettingsLog, type SettingsChange } from "../../callbacks/logging/settings-log.js";
import { keyOf } from "../../callbacks/logging/training-log.js";
import type { Curve } from "./read-curves.js";

type Settings = Record<string, unknown>;

/** What the files of a run say that it was trained with. */
export interface KnownSettings {
  hyperparameters: Settings;
  /** What they leave open, in words, if anything: it may differ between runs that look alike. */
  unknown?: string;
  /** Whether they come from the hyperparameters in its log, which have other names. */
  isFromLog?: boolean;
}

const HEAD_BYTES = 1 << 16;
const MAX_CHANGES_SHOWN = 3;
/** The settings of `steady-rl train` that a model's own log of its settings lacks. */
const COMMAND_SETTINGS = ["policy", "evalEpisodes"];
/** Those that it has, but the hyperparameters in an older log lack. */
const ENV_SETTINGS = [
  "env",
  "envOptions",
  "wrappers",
  "prices",
  "priceFormat",
  "split",
  "normalize",
  "frameStack",
  "from",
];
/** How a config says that one of them is not used. */
const UNUSED = ["null", "false", "1", "[]", "{}"];
const IN_WORDS: Settings = {
  envSource: "env, which a function made",
  vecWrappers: "VecEnv wrappers",
};

export async function readKnownSettings(
  folder: string,
  curves: ReadonlyMap<string, Curve>,
  isLive: boolean,
): Promise<KnownSettings> {
  const config = await readConfig(folder);
  const changes = readSettingsLog(folder);
  const length = max(curves.values(), ({ x }) => (isLive ? x.at(-1) : max(x))) ?? 0;
  if (!changes[0]?.settings.algorithm)
    return fromHyperparameters(await readHyperparameters(folder), config, length);

  const settings = { ...summarize(changes), ...(!isLive && lengthOf(changes, length)) };
  if (!config) return withoutCode(settings, curves);
  // A custom network is a module, whose name and checksum are in the config.
  delete settings.network;
  const files = Object.values(config.checksums ?? {})
    .sort()
    .join(" ");
  return withoutCode(
    { ...settings, ...inUse(config, COMMAND_SETTINGS), ...(files && { files }) },
    curves,
  );
}

/** Each setting's value, or its values in turn. */
function summarize(changes: readonly SettingsChange[]): Settings {
  const histories = new Map<string, string[]>();
  changes.forEach(({ timestep, settings }, index) => {
    for (const [name, value] of Object.entries(settings)) {
      if (!histories.has(name)) histories.set(name, []);
      const since = index === 0 || name === "timesteps" ? "" : ` from step ${timestep}`;
      histories.get(name)!.push(`${value}${since}`);
    }
  });
  const inShort = (values: string[]): string =>
    values.length > MAX_CHANGES_SHOWN
      ? `${values.some((value) => value.startsWith(CODE)) ? CODE : ""}${settingValue(values)}`
      : values.join(" then ");
  return Object.fromEntries(Array.from(histories, ([name, values]) => [name, inShort(values)]));
}

/** Where a run stopped early. The exact end of a finished one is left out, since workers overshoot by chance. */
function lengthOf(changes: readonly SettingsChange[], length: number): Settings {
  const budget = changes.findLast(({ settings }) => settings.timesteps)?.settings.timesteps;
  return length >= Number(budget) ? {} : { stoppedAt: length };
}

/** A setting that was a function cannot be compared, unless its values were logged, as learning rates are. */
function withoutCode(settings: Settings, curves: ReadonlyMap<string, Curve>): KnownSettings {
  const hyperparameters = { ...settings };
  const unknown: unknown[] = [];
  for (const [name, value] of Object.entries(settings)) {
    if (!String(value).includes(CODE)) continue;
    const curve = curves.get(keyOf(name));
    if (curve) hyperparameters[name] = `${String(value)} giving ${settingValue(curve.y)}`;
    else unknown.push(IN_WORDS[name] ?? name);
  }
  return { hyperparameters, ...(unknown.length > 0 && { unknown: unknown.join(" and ") }) };
}

/** For logs of the first releases, which hold only the options that a run began with. */
function fromHyperparameters(
  logged: Settings,
  config: Settings | undefined,
  length: number,
): KnownSettings {
  if (!config)
    return { hyperparameters: { ...logged, length }, unknown: "settings", isFromLog: true };
  const hyperparameters = {
    ...logged,
    ...inUse(config, [...ENV_SETTINGS, ...COMMAND_SETTINGS]),
    length,
  };
  // A resume rewrites the config.
  const wasChanged = Object.entries(logged).some(([name, value]) => {
    const [option, part] = name.split(".");
    const given = config[option];
    const now = part && isRecord(given) ? given[part] : given;
    return (
      typeof value === "number" &&
      !["seed", "policyKwargs"].includes(option) &&
      (now ?? value) !== value
    );
  });
  const isUnknown = wasChanged || !logged.algorithm;
  return { hyperparameters, isFromLog: true, ...(isUnknown && { unknown: "settings" }) };
}

function inUse(config: Settings, names: readonly string[]): Settings {
  const texts = names.map((name) => {
    const value = config[name] ?? null;
    return [name, typeof value === "string" ? value : JSON.stringify(value)] as const;
  });
  return Object.fromEntries(texts.filter(([, text]) => !UNUSED.includes(text)));
}

/** They are among the first of the JSON lines. Without those, none are known. */
async function readHyperparameters(folder: string): Promise<Settings> {
  try {
    const head = createReadStream(join(folder, JSON_NAME), { end: HEAD_BYTES });
    const line = (await text(head)).split("\n").find((one) => one.includes('"hyperparameters":'));
    return { ...(JSON.parse(line ?? "{}") as Partial<KnownSettings>).hyperparameters };
  } catch {
    return {};
  }
}

/** That of the command's run, if the logs lie in the folder of one. */
async function readConfig(folder: string): Promise<Settings | undefined> {
  if (basename(dirname(resolve(folder))) !== "logs") return undefined;
  try {
    const config = JSON.parse(
      await readFile(join(folder, "..", "..", "config.json"), "utf8"),
    ) as Settings;
    return typeof config.env === "string" ? config : undefined;
  } catch {
    return undefined;
  }
}
