import { join, readdir } from "../../host/node.js";

export const DEFAULT_PREFIX = "rl_model";

export interface NumberedCheckpoint {
  path: string;
  timesteps: number;
  /** 1 for plain names, 2 for those with `.run2`, and so on. */
  run: number;
}

/** The start of the names of a folder's `run`th run. */
export function numbered(name: string, run: number): string {
  return run > 1 ? `${name}.run${run}` : name;
}

/**
 * The checkpoints that a CheckpointCallback wrote to `folder`, the furthest trained first. Of
 * several runs, the one that came last is first.
 */
export async function listCheckpoints(
  folder: string,
  namePrefix = DEFAULT_PREFIX,
): Promise<{ path: string; timesteps: number }[]> {
  const found = await findCheckpoints(folder, namePrefix);
  return found.map(({ path, timesteps }) => ({ path, timesteps }));
}

export async function findCheckpoints(
  folder: string,
  prefix: string,
): Promise<NumberedCheckpoint[]> {
  const names = await readdir(folder).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT") return [];
    throw error;
  });
  return names
    .filter((name) => name.startsWith(prefix))
    .flatMap((name) => {
      const match = /^(?:\.run(\d{1,9}))?_(\d+)_steps\.zip$/.exec(name.slice(prefix.length));
      return match
        ? [{ path: join(folder, name), timesteps: +match[2], run: +(match[1] ?? 1) }]
        : [];
    })
    .sort((a, b) => b.run - a.run || b.timesteps - a.timesteps);
}
