import type { ModuleSource } from "../../vec-env/env.js";
import { fits } from "../json-schema.js";
import type { JsonSchema } from "../../core/options/schema.js";
import { PoolRunner } from "../../tuning/running/pool-runner.js";
import { refuseAnnouncement } from "../announcement.js";
import { FINGERPRINT, checkSame, fingerprint, type Fingerprint } from "../fingerprint.js";
import type { JoinedRun } from "../joined-run.js";
import { TrialWorker } from "./trial-worker.js";

const DETAILS: JsonSchema = { type: "object", properties: { objective: FINGERPRINT } };

export interface TrialWork {
  objective: ModuleSource;
  /** How a worker is given this objective's options. */
  advice: string;
  /** Trials at a time. */
  nJobs: number;
  say: (message: string) => void;
}

/** Runs a study's trials in child processes, until the run's signal aborts. */
export async function joinStudy(run: JoinedRun, work: TrialWork): Promise<void> {
  if (!fits(DETAILS, run.details)) refuseAnnouncement();
  const { objective } = run.details as { objective?: Fingerprint };
  if (objective) checkSame("objective", objective, fingerprint(work.objective), work.advice);
  work.say(
    `Joined a search, to run ${work.nJobs === 1 ? "1 trial" : `${work.nJobs} trials`} at a time.`,
  );
  await new TrialWorker(run, new PoolRunner(work.objective, work.nJobs), work.say).work();
}
