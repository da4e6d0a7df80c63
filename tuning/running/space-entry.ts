// What the child process of `exportedSpace` runs.
import { messageOf, SteadyError } from "../../core/errors.js";
import { importExport } from "../../vec-env/sources/module-source.js";
import { serveJobs } from "../../host/workers/job-worker.js";
import { checkSpace, type SearchSpace } from "../search-space.js";

await serveJobs(async (module: string): Promise<SearchSpace> => {
  const space = await importExport({ module, export: "space" }).catch((error: unknown) => {
    if (!(error instanceof SteadyError)) {
      throw new Error(`${messageOf(error)}\nRun the module by itself to see where that happens.`);
    }
    if (!messageOf(error).includes('has no export "space"')) throw error;
    throw new Error("it exports no space. Export one, or give its file with --space.");
  });
  return checkSpace(space);
});
