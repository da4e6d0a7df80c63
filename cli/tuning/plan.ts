import { existsSync } from "node:fs";
import { parse, resolve } from "node:path";
import { OptionError, inspect } from "../../core/index.js";
import { exportedSpace } from "../../tuning/running/loading.js";
import { checkSpace, type Params, type SearchSpace } from "../../tuning/search-space.js";
import { holdsStudy, readStudy } from "../../tuning/study/study-file.js";
import type { TuneOptions } from "../../tuning/tune-options.js";
import type { RedisOptions } from "../../distributed/address.js";
import { parseNumber } from "../arguments.js";
import { readTextValues } from "../text-values.js";
import { checkChangedFiles, planRun, type RunPlan } from "../training/plan.js";
import { RunFolder } from "../training/run-folder.js";
import { namesSame, readSettings } from "../training/saved-settings.js";
import { refuseFlags } from "../training/setting-checks.js";
import { withModel } from "../training/setup.js";
import { defaultSpaceFor } from "./default-spaces.js";
import { leavesOf, readSpaceFile } from "./space-file.js";
import { settingsWith } from "./training-objective.js";

/** The flags that a study remembers for `--resume`. */
export interface SearchFlags {
  trials?: number;
  sampler?: "tpe" | "random";
  pruner?: "median" | "halving" | "none";
  trialTimeout?: number;
  objective?: string;
  minimize?: boolean;
  /** Whether `--space` took the place of the space that an objective exports. */
  hasSpaceFile?: boolean;
}

export interface TuneFlags extends SearchFlags, RedisOptions {
  out?: string;
  config?: string;
  space?: string;
  jobs?: number;
  maxSeconds?: number;
  resume?: boolean;
  retryFailed?: boolean;
  preset: boolean;
  quiet?: boolean;
}

/** What a study searches. */
interface SearchTarget extends Pick<TuneOptions, "space" | "seed"> {
  /** What trials start from. A user's own objective has none. */
  run?: RunPlan;
}

export interface StudyPlan extends SearchTarget {
  folder: RunFolder;
  remembered: SearchFlags;
}

export async function planStudy(flags: TuneFlags, given: readonly object[]): Promise<StudyPlan> {
  if (flags.retryFailed && !flags.resume) {
    throw new OptionError(
      "--retry-failed runs a study's failed trials again, so it needs --resume.",
    );
  }
  const hasSettings =
    flags.objective !== undefined || flags.config !== undefined || given.length > 0;
  const resumed = flags.resume ? RunFolder.toResume(flags.out, "search", hasSettings) : undefined;
  const before = resumed && (await readSearch(resumed, flags));
  const { trials, sampler, pruner, trialTimeout, minimize, objective } = { ...before, ...flags };
  const kept = { trials, sampler, pruner, trialTimeout, minimize };
  const module = objective && resolve(objective);
  if (before && !namesSame(before.objective, module)) {
    throw new OptionError(
      `The study in ${flags.out} has another objective, which --resume cannot change.`,
    );
  }
  if (before && module && !existsSync(module)) {
    throw new OptionError(
      `The study in ${flags.out} needs ${module}, which is not there. If the file has moved, ` +
        `add --objective PATH.`,
    );
  }
  if (before && minimize !== before.minimize) {
    throw new OptionError(`The study in ${flags.out} maximises, which --resume cannot change.`);
  }
  const hasSpaceFile = flags.space !== undefined || before?.hasSpaceFile;
  const stored = resumed && holdsStudy(resumed.path) ? readStudy(resumed.path).header : before;
  const target = module
    ? await planOwnObjective(
        module,
        { ...flags, trialTimeout },
        given,
        hasSpaceFile ? stored?.space : undefined,
      )
    : await planTraining({ ...flags, minimize }, given, resumed, stored?.space);
  const { run } = target;
  const name = run ? `tune-${run.Algorithm.optionSchema.title}` : "tune";
  return {
    ...target,
    seed: target.seed ?? stored?.seed,
    folder: resumed ?? RunFolder.create(flags.out, name, run?.settings.env ?? parse(module!).base),
    remembered: { ...kept, objective: module, hasSpaceFile },
  };
}

/** What a study has remembered. Until it has begun, that includes its space and its seed. */
async function readSearch(
  folder: RunFolder,
  flags: TuneFlags,
): Promise<SearchFlags & Partial<SearchTarget>> {
  if (!folder.has("search")) return folder.pendingPlan("search");
  const { settings, changedFiles } = await readSettings(folder.file("search"));
  const chosen = checkChangedFiles(folder, changedFiles, () => flags.objective !== undefined);
  return chosen.length > 0 ? { ...settings, objective: resolve(flags.objective!) } : settings;
}

async function planOwnObjective(
  module: string,
  flags: TuneFlags,
  given: readonly object[],
  storedSpace: SearchSpace | undefined,
): Promise<SearchTarget> {
  const { seed, ...others } = Object.assign({}, ...given) as Record<string, unknown>;
  const [unused] = [...Object.keys(others), ...(flags.config ? ["--config"] : [])];
  if (unused) {
    throw new OptionError(
      `An --objective makes its own model and envs, so ${unused} would do nothing.`,
    );
  }
  return {
    space: flags.space
      ? await readSpaceFile(flags.space)
      : (storedSpace ?? (await exportedSpace(module, flags.trialTimeout))),
    seed: seed === undefined ? undefined : readSeed(seed as string),
  };
}

function readSeed(text: string): number {
  const seed = parseNumber(text);
  if (Number.isSafeInteger(seed) && seed >= 0) return seed;
  throw new OptionError(`--seed is ${inspect(text)} but must be a whole number of at least 0.`);
}

async function planTraining(
  flags: TuneFlags,
  given: readonly object[],
  resumed: RunFolder | undefined,
  storedSpace: SearchSpace | undefined,
): Promise<SearchTarget> {
  if (flags.minimize)
    throw new OptionError("--minimize needs an --objective. Rewards are maximised.");
  refuseFlags(given, ["saveFreq", "keepLast"], "trials save no models");
  const run = await planRun(flags, given, resumed);
  const { Algorithm, settings, before, changed: [changed] = [] } = run;
  if (changed) {
    throw new OptionError(
      `The study in ${resumed!.path} has the ${changed} ${inspect(before![changed])}. Trials with ` +
        `${inspect(settings[changed])} could not be compared with its own, so start a new study.`,
    );
  }
  // One flag may set several names, as --policy-kwargs does.
  const fixed = given
    .flatMap((layer) => leavesOf(readTextValues(Algorithm.optionSchema, layer) as object))
    .map(([name]) => name);
  const isFixed = (name: string): boolean =>
    fixed.some((path) => `${path}.`.startsWith(`${name}.`) || name.startsWith(`${path}.`));

  let space = flags.space ? await readSpaceFile(flags.space) : storedSpace;
  const clash = space && Object.keys(space).find(isFixed);
  if (clash) throw new OptionError(`${clash} is in the space, so a flag cannot fix it too.`);
  const defaults = defaultSpaceFor(Algorithm.optionSchema, settings);
  space ??= Object.fromEntries(Object.entries(defaults).filter(([name]) => !isFixed(name)));

  // A mistake shows now, once, and leaves no folder behind.
  checkExtremes(checkSpace(space), run);
  if (!resumed) await checkEffects(space, run);
  return { run, space, seed: settings.seed! };
}

/**
 * Makes a model, so that `typed` settings with no effect are refused. Some need a policy or a switch
 * that only the space turns on, so each of its choices gets a try before that.
 */
async function checkEffects(space: SearchSpace, run: RunPlan): Promise<void> {
  const { Algorithm, settings, typed } = run;
  const attempt = (params: Params): Promise<boolean> =>
    withModel(
      settingsWith(settings, params, Algorithm),
      { evaluates: true, typed },
      async () => true,
    );
  try {
    await attempt({});
  } catch (error) {
    await withModel(settings, { evaluates: true }, async () => {});
    for (const [name, dimension] of Object.entries(space)) {
      for (const value of dimension.type === "choice" ? dimension.values : [dimension.high]) {
        if (await attempt({ [name]: value }).catch(() => false)) return;
      }
    }
    throw error;
  }
}

/** Refuses a space with a name or a value that the algorithm does not take. */
function checkExtremes(space: SearchSpace, { Algorithm, settings }: RunPlan): void {
  for (const [name, dimension] of Object.entries(space)) {
    const values =
      dimension.type === "choice" ? [...dimension.values] : [dimension.low, dimension.high];
    // Its ends may be whole where the option needs that, but what lies between is not.
    if (dimension.type === "float")
      values.push(dimension.low + (dimension.high - dimension.low) / Math.PI);
    for (const value of values) settingsWith(settings, { [name]: value }, Algorithm);
  }
}
