import { whenFree } from "../../host/files/busy-file.js";
import { json } from "../../host/node.js";
import { idOfUnmarked, isLineage } from "../lineage.js";
import type { Stretch } from "../lineage.js";

/** The parts of a checkpoint's `model.json` that say where it came from. */
interface Manifest {
  state: {
    algorithm: unknown;
    envId: unknown;
    random: { seed: unknown };
    log: { lineage?: unknown };
    training: { progress: { timesteps: number } };
  };
}

const MAX_MANIFEST_BYTES = 1 << 26;

/** The training that saved a checkpoint. Undefined if the file does not say, or cannot be read. */
export async function savedBy(path: string): Promise<Stretch | undefined> {
  try {
    const { algorithm, envId, random, log, training } = (await readManifest(path)).state;
    if (log.lineage !== undefined) return isLineage(log.lineage) ? log.lineage.at(-1) : undefined;
    return { id: idOfUnmarked(algorithm, envId, random.seed), until: training.progress.timesteps };
  } catch {
    return undefined;
  }
}

async function readManifest(path: string): Promise<Manifest> {
  const { openPromise } = await import("yauzl");
  const zip = await whenFree(() => openPromise(path, { autoClose: false }));
  try {
    for await (const entry of zip.eachEntry()) {
      if (entry.fileName !== "model.json" || entry.uncompressedSize > MAX_MANIFEST_BYTES) continue;
      return (await json(await zip.openReadStreamPromise(entry))) as Manifest;
    }
    throw new Error(`${path} is not a checkpoint.`);
  } finally {
    zip.close();
  }
}
