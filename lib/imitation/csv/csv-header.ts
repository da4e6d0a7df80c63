import { inspect, type Space } from "../../../core/index.js";
import { Problem } from "../../../host/tables/problem.js";
import { DELIMITERS, headOf, startOf } from "../../../host/tables/rows.js";
import { elementNames, givenNames, looseName } from "./column-names.js";
import type { CsvColumns, DatasetCsvOptions } from "./csv-options.js";

type Role = keyof CsvColumns;

/** Where a file keeps what. */
export interface CsvHeader {
  readonly delimiter: string;
  readonly maxColumns: number;
  /** From 1. */
  readonly row: number;
  readonly labels: readonly string[];
  /** The column of each element, from 0. The list is empty for what the file lacks. */
  readonly columns: Readonly<Record<Role, readonly number[]>>;
  readonly infos: readonly (readonly [key: string, column: number])[];
}

/** The names that need no `columns`. The first of each is that of `saveCsv`, if it writes one. */
const USUAL_NAMES: Record<Role, string[]> = {
  observation: ["obs", "observation"],
  action: ["action"],
  reward: ["reward", "rewards"],
  nextObservation: ["next_obs", "next_observation"],
  episode: ["episode", "episode_id"],
  step: ["step"],
  time: ["time", "timestamp", "datetime", "date"],
  episodeStart: ["episode_start", "episode_starts"],
  done: ["done", "dones"],
  terminated: ["terminated", "terminal", "terminals"],
  truncated: ["truncated", "timeouts"],
};
const ROLES = Object.keys(USUAL_NAMES) as Role[];
const REQUIRED: readonly Role[] = ["observation", "action", "reward"];
const MARKERS: readonly Role[] = ["episode", "episodeStart", "done", "terminated", "truncated"];
const LOOKS_LIKE_MARKER =
  /episod|done|terminat|truncat|^(is)?(ep|run|trial|reset)(id|no|nr|number)?$/;
const EXTRA_COLUMNS = 1024;

/** The header is the first of the top rows that has the most of the names that are looked for. */
export function findCsvHeader(
  bytes: Uint8Array,
  { env, columns = {} }: DatasetCsvOptions,
): CsvHeader {
  const { observationSpace: observation, actionSpace: action } = env;
  const spaces: Partial<Record<Role, Space>> = {
    observation,
    action,
    nextObservation: observation,
  };
  /** Each way to name all of a role's columns. */
  const spellings = (role: Role): string[][] => {
    const [given, space] = [columns[role], spaces[role]];
    if (given === null) return [];
    if (given) return [space ? givenNames(`columns.${role}`, given, space) : [given as string]];
    const names = USUAL_NAMES[role].map((name) => (space ? elementNames(name, space) : [name]));
    return space && names[0].length === 1 ? [...names, [`${names[0][0]}_0`]] : names;
  };
  const wanted = new Set(ROLES.flatMap(spellings).flat().map(looseName));
  const maxColumns = wanted.size + EXTRA_COLUMNS;

  let best = { score: 0, delimiter: ",", row: 0, labels: [] as string[] };
  for (const delimiter of DELIMITERS) {
    headOf(bytes, delimiter, maxColumns).forEach((labels, above) => {
      const score = labels.filter((label) => wanted.has(looseName(label))).length;
      if (score > best.score) best = { score, delimiter, row: above + 1, labels };
    });
  }
  const { labels, row } = best;
  const find = columnFinder(labels);
  const locate = (role: Role): number[] => {
    const all = spellings(role);
    const names = all.find((one) => one.some((name) => find(name) !== undefined));
    if (!names && (all.length === 0 || !(columns[role] || REQUIRED.includes(role)))) return [];
    const missing = (names ?? all[0]).find((name) => find(name) === undefined);
    if (missing === undefined) return names!.map((name) => find(name)!);
    const has =
      row > 0 ? `Row ${row} names ${inspect(labels)}` : `It starts with ${inspect(startOf(bytes))}`;
    const or = role === "reward" ? ", or null if there are no rewards" : "";
    throw new Problem(
      `it has no column ${inspect(missing)}. ${has}. Give the header's names as columns.${role}${or}.`,
    );
  };
  const found = Object.fromEntries(ROLES.map((role) => [role, locate(role)])) as Record<
    Role,
    number[]
  >;
  checkUnused(labels, found, columns);
  const infos = labels.flatMap((label, i) =>
    /^info\../.test(label) ? [[label.slice(5), i] as const] : [],
  );
  return { ...best, maxColumns, columns: found, infos };
}

/** Finds the column of a name, by its exact spelling if there is one. */
function columnFinder(labels: readonly string[]): (name: string) => number | undefined {
  const byName = new Map<string, number[]>();
  labels.forEach((label, column) => {
    const key = looseName(label);
    byName.set(key, [...(byName.get(key) ?? []), column]);
  });
  return (name) => {
    const alike = byName.get(looseName(name)) ?? [];
    const exact = alike.filter((column) => labels[column] === name.trim());
    const [first, second] = exact.length > 0 ? exact : alike;
    if (second === undefined) return first;
    throw new Problem(
      `columns ${first + 1} and ${second + 1} are both called ${inspect(name)}. Rename one.`,
    );
  };
}

/** Other columns are ignored, unless leaving one out looks like a mistake. */
function checkUnused(
  labels: readonly string[],
  found: CsvHeader["columns"],
  given: CsvColumns,
): void {
  const used = new Set(Object.values(found).flat());
  const isMarked = MARKERS.some((role) => found[role].length > 0 || given[role] === null);
  labels.forEach((label, column) => {
    if (used.has(column) || label.startsWith("info.")) return;
    const name = looseName(label);
    const place = `column ${column + 1} (${inspect(label)})`;
    const role = /^obs(ervation)?\d+$/.test(name)
      ? "observation"
      : /^action\d+$/.test(name) && "action";
    if (role && !given[role]) {
      throw new Problem(
        `${place} is beyond the ${found[role].length} elements of the env's ${role}. Use the env that was ` +
          `logged, or list the columns to read as columns.${role}.`,
      );
    }
    if (isMarked || !LOOKS_LIKE_MARKER.test(name)) return;
    throw new Problem(
      `${place} may mark episodes. If so, name it as columns.episode, columns.terminated or ` +
        `columns.truncated. If the log is one unbroken run, give null as columns.episode.`,
    );
  });
}
