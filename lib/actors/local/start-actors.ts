import { readSpec } from "../messages/spec.js";
import type { StartActors } from "../transport.js";
import { LocalActors } from "./local-actors.js";

export const startActors: StartActors = async (run, code, nWorkers, serial) => {
  const { parts } = await readSpec(run.spec, code.network);
  const options = { ...parts.options, nWorkers };
  return new LocalActors({ run, code, options, shared: undefined, firstCalls: () => [] }, serial);
};
