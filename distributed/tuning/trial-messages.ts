import { QueueKeys } from "bullmq";
import { exactly, type JsonSchema } from "../../core/options/schema.js";
import type { TrialOutcome } from "../../tuning/running/trial-runner.js";
import { COUNT, ID } from "../messages.js";
import type { RunKeys } from "../run-keys.js";

/** BullMQ's queue of the trials that no worker has yet. */
export const QUEUE = "trials";

/** What a worker has to say of a trial. The study may hear any of it twice. */
export type TrialNews =
  | { type: "holding" }
  | { type: "started" }
  | { type: "report"; step: number; value: number }
  | { type: "finished"; outcome: TrialOutcome }
  | { type: "lost"; reason: string };

/** A worker repeats it until the answer comes. */
export interface Question {
  worker: string;
  serial: number;
  trial: number;
  news: TrialNews;
}

export interface Answer {
  serial: number;
  /** A trial is dropped when it has ended, or is another worker's. */
  verdict: "go on" | "prune" | "drop";
}

/** The most characters of an error that a worker sends. */
export const MAX_TEXT = 10_000;

const NUMBER: JsonSchema = { type: "number" };
const TEXT: JsonSchema = { type: "string", pattern: `^[^]{0,${MAX_TEXT}}$` };
const is = (name: string): JsonSchema => ({ enum: [name] });

const OUTCOME: JsonSchema = {
  anyOf: [
    exactly({ state: is("complete"), value: NUMBER }),
    exactly({ state: is("pruned") }),
    exactly({ state: is("failed"), error: TEXT }),
  ],
};

export const QUESTION = exactly({
  worker: ID,
  serial: COUNT,
  trial: COUNT,
  news: {
    anyOf: [
      exactly({ type: { enum: ["holding", "started"] } }),
      exactly({ type: is("report"), step: NUMBER, value: NUMBER }),
      exactly({ type: is("finished"), outcome: OUTCOME }),
      exactly({ type: is("lost"), reason: TEXT }),
    ],
  },
});

export const ANSWER = exactly({ serial: COUNT, verdict: { enum: ["go on", "prune", "drop"] } });

export const TASK = exactly({
  number: COUNT,
  attempt: COUNT,
  params: { type: "object" },
  seed: COUNT,
});

/** BullMQ's keys for the queue and for these jobs. */
export function queueKeys({ prefix }: RunKeys, jobIds: Iterable<string>): string[] {
  const keys = new QueueKeys(prefix);
  return [...Object.values(keys.getKeys(QUEUE)), ...[...jobIds].map((id) => keys.toKey(QUEUE, id))];
}

/** A lock expires by itself when its worker dies, so it must never be given the run's lease. */
export function lockKeys({ prefix }: RunKeys, jobIds: Iterable<string>): string[] {
  return [...jobIds].map((id) => new QueueKeys(prefix).toKey(QUEUE, `${id}:lock`));
}
