import { existsSync } from "node:fs";
import { parse, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { OptionError } from "../../../core/errors.js";
import { inspect } from "../../../core/inspect.js";
import type { RedisOptions } from "../../distributed/redis/address.js";
import { exportedSpace } from "../../tuning/running/loading.js";
import { checkSpace, type SearchSpace } from "../../tuning/search-space.js";
import { holdsStudy, readStudy } from "../../tuning/study/study-file.js";
import type { TuneOptions } from "../../tuning/tune-options.js";
import { readTextValues } from "../text-values.js";
import { changeSettings, planNewRun } from "../training/plan.js";
import { RunFolder } from "../training/run-folder.js";
import { namesSame, readSettings } from "../training/saved-settings.js";
import { algorithmNamed, resolveSettings, type Settings } from "../training/settings.js";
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

/** What to search, apart from where. */
interface Subject extends Pick<TuneOptions, "space" | "seed"> {
  /** Those that trials start from. A user's own objective has none. */
  settings?: Settings;
}

export interface StudyPlan extends Subject {
  folder: RunFolder;
  remembered: SearchFlags;
}

export async function planStudy(flags: TuneFlags, given: readonly object[]): Promise<StudyPlan> {
  const resumed = flags.resume ? folderToResume(flags.out) : undefined;
  const before = resumed && ((await readSettings(resumed.file("search"))) as SearchFlags);
  const { trials, sampler, pruner, trialTimeout, minimize, objective } = { ...before, ...flags };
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
  const storedSpace = resumed && hasSpaceFile ? readStudy(resumed.path).header.space : undefined;
  const subject = module
    ? await planOwnObjective(module, { ...flags, trialTimeout }, given, storedSpace)
    : await planTraining({ ...flags, minimize }, given, resumed);
  const { algo, env } = subject.settings ?? {};
  const name = algo ? `tune-${algorithmNamed(algo).optionSchema.title}` : "tune";
  return {
    ...subject,
    folder: resumed ?? RunFolder.create(flags.out, name, env ?? parse(module!).base),
    remembered: {
      trials,
      sampler,
      pruner,
      trialTimeout,
      minimize,
      objective: module,
      hasSpaceFile,
    },
  };
}

function folderToResume(out: string | undefined): RunFolder {
  if (out && holdsStudy(out) && new RunFolder(out).has("search")) return new RunFolder(out);
  throw new OptionError(
    `${out ? `There is no study of steady-rl tune in ${out}` : "--resume needs a study"}. ` +
      `Give its folder with --out, or leave out --resume to start one.`,
  );
}

async function planOwnObjective(
  module: string,
  flags: TuneFlags,
  given: readonly object[],
  storedSpace: SearchSpace | undefined,
): Promise<Subject> {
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
    seed: seed === undefined ? undefined : Number(seed),
  };
}

async function planTraining(
  flags: TuneFlags,
  given: readonly object[],
  resumed: RunFolder | undefined,
): Promise<Subject> {
  if (flags.minimize)
    throw new OptionError("--minimize needs an --objective. Rewards are maximised.");
  const settings = await (resumed
    ? unchangedSettings(resumed, flags, given)
    : planNewRun(flags, given));
  const fixed = given.flatMap((layer) => fixedBy(layer, settings));
  const isFixed = (name: string): boolean =>
    fixed.some((path) => `${path}.`.startsWith(`${name}.`) || name.startsWith(`${path}.`));

  let space = flags.space
    ? await readSpaceFile(flags.space)
    : resumed && readStudy(resumed.path).header.space;
  const clash = space && Object.keys(space).find(isFixed);
  if (clash) throw new OptionError(`${clash} is in the space, so a flag cannot fix it too.`);
  const defaults = defaultSpaceFor(settings);
  space ??= Object.fromEntries(Object.entries(defaults).filter(([name]) => !isFixed(name)));

  // A mistake shows now, once, and leaves no folder behind.
  checkExtremes(checkSpace(space), settings);
  if (!resumed) await withModel(settings, { evaluates: true }, async () => {});
  return { settings, space, seed: settings.seed! };
}

/** The dotted names that one flag sets, also where its text is an object of several. */
function fixedBy(layer: object, { algo }: Settings): string[] {
  return leavesOf(readTextValues(algorithmNamed(algo).optionSchema, layer) as object).map(
    ([name]) => name,
  );
}

async function unchangedSettings(
  folder: RunFolder,
  flags: TuneFlags,
  given: readonly object[],
): Promise<Settings> {
  const before = resolveSettings([await readSettings(folder.file("config"))]);
  const after = await changeSettings(folder, flags, given);
  const changed = Object.keys(before).find(
    (name) =>
      !isDeepStrictEqual(before[name], after[name]) && !namesSame(before[name], after[name]),
  );
  if (!changed) return after;
  throw new OptionError(
    `The study in ${folder.path} has the ${changed} ${inspect(before[changed])}. Trials with ` +
      `${inspect(after[changed])} could not be compared with its own, so start a new study.`,
  );
}

/** Refuses a space with a name or a value that the algorithm does not take. */
function checkExtremes(space: SearchSpace, settings: Settings): void {
  for (const [name, dimension] of Object.entries(space)) {
    const values =
      dimension.type === "choice" ? [...dimension.values] : [dimension.low, dimension.high];
    // Its ends may be whole where the option needs that, but what lies between is not.
    if (dimension.type === "float")
      values.push(dimension.low + (dimension.high - dimension.low) / Math.PI);
    for (const value of values) settingsWith(settings, { [name]: value });
  }
}
