import { randomInt } from "node:crypto";
import { fits } from "../json-schema.js";
import type { ActorCode } from "../../lib/actors/transport.js";
import { refuseAnnouncement } from "../announcement.js";
import { checkSame } from "../fingerprint.js";
import type { JoinedRun } from "../joined-run.js";
import { repeat } from "../timing.js";
import { Relay } from "./relay.js";
import { ACTOR_DETAILS, fingerprintOfActors, type ActorDetails } from "./unroll-list.js";
import { startActors } from "../../lib/actors/local/local-actors.js";

const TICK_MS = 100;
const ADVICE =
  "Give the worker the same with --env-options, --wrappers and --augment, or the run's config.json as --config.";

export interface ActorWork {
  code: ActorCode;
  /** Actor processes. */
  nJobs: number;

  say: (message: string) => void;
  warn: (message: string) => void;
}

/** Plays for an IMPALA learner until the run's signal aborts. Throws if its actors cannot play. */
export async function joinLearner(run: JoinedRun, work: ActorWork): Promise<void> {
  const { code, nJobs } = work;
  if (!fits(ACTOR_DETAILS, run.details)) refuseAnnouncement();
  const { env, unrollBytes } = run.details as ActorDetails;
  checkSame("env", env, fingerprintOfActors(code), ADVICE);

  const failure = new AbortController();
  const fail = (error: Error): void => failure.abort(error);
  const relay = new Relay(run, { unrollBytes, nActors: nJobs }, work.warn, fail);
  await relay.open();
  // The first serial is drawn, since a counter in Redis would start again if Redis did.
  const actors = await startActors(relay, code, nJobs, randomInt(2 ** 32, 2 ** 48 - 1));
  work.say(`Joined IMPALA with ${nJobs === 1 ? "1 actor" : `${nJobs} actors`}.`);
  await repeat(TICK_MS, AbortSignal.any([run.signal, failure.signal]), async () => actors.tick());
  await actors.close();
  failure.signal.throwIfAborted();
}
