import { diagnose, type TrainingHistory } from "../../callbacks/index.js";
import type { Model } from "../../callbacks/model.js";
import { messageOf } from "../../core/errors.js";
import type { VecEnv } from "../../vec-env/index.js";
import { sayUnless, warn, writeJson } from "../output.js";
import type { RunFolder } from "./run-folder.js";
import type { Settings } from "./settings.js";
import { makeEvalEnv } from "./setup.js";

interface FinishedRun {
  model: Model;
  settings: Settings;
  folder: RunFolder;
  evalEnv: VecEnv | undefined;
  history: TrainingHistory;
  quiet: boolean;
}

/** It plays for at most this share of the time that training took, within these bounds. */
const [SHARE, MIN_SECONDS, MAX_SECONDS] = [0.05, 2, 120];

/** Says how a run went, and keeps that in its folder. The model is saved, so a fault here only warns. */
export async function reportDiagnosis(
  { model, settings, folder, evalEnv, history, quiet }: FinishedRun,
  trainedSeconds: number,
  signal: AbortSignal,
): Promise<void> {
  const seconds = Math.min(Math.max(SHARE * trainedSeconds, MIN_SECONDS), MAX_SECONDS);
  let env: VecEnv | undefined;
  try {
    // There may be no room for one more env, as where each needs a port.
    await model.getEnv()?.close();
    env = evalEnv ?? (await makeEvalEnv(settings));
    const diagnosis = await diagnose(model, env, { history, seconds, signal });
    if (signal.aborted) return;
    await writeJson(folder.file("diagnosis"), diagnosis);
    sayUnless(quiet)(`${settings.prices ? "On the validation prices:\n" : ""}${diagnosis.text}`);
  } catch (error) {
    warn(`The run is saved, but could not be diagnosed. ${messageOf(error)}`);
  } finally {
    await env?.close();
  }
}
