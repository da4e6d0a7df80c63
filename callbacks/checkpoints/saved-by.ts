import { LIMITS, MANIFEST_FILE } from "../../core/file-format.js";
import { whenFree } from "../../host/files/busy-file.js";
import { ZipReader } from "../../host/zip/read-zip.js";
import { idOfUnmarked, isLineage, type Ancestor } from "../lineage.js";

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

/** The training that saved a checkpoint. Undefined if the file does not say, or cannot be read. */
export async function savedBy(path: string): Promise<Ancestor | undefined> {
  try {
    const { algorithm, envId, random, log, training } = (await readManifest(path)).state;
    if (log.lineage !== undefined) return isLineage(log.lineage) ? log.lineage.at(-1) : undefined;
    return { id: idOfUnmarked(algorithm, envId, random.seed), until: training.progress.timesteps };
  } catch {
    return undefined;
  }
}

async function readManifest(path: string): Promise<Manifest> {
  const read = (zip: ZipReader): Promise<Uint8Array> => zip.read(MANIFEST_FILE, LIMITS.jsonBytes);
  const bytes = await whenFree(() => ZipReader.open(path, read));
  return JSON.parse(new TextDecoder().decode(bytes)) as Manifest;
}
