/** Holds the pool's process id, in its workers. */
export const PARENT_VARIABLE = "STEADY_RL_JOB_PARENT";

/** Asks a worker to stop, and comes back once it has heard. */
export const STOP = "steady-rl: stop";

/** A job's question to the pool, or the answer with the same id. */
export interface JobMessage {
  readonly jobMessageId: number;
  readonly content: unknown;
}

/** What a job returned, or the message of what it threw. */
export type JobEnding<Result> = { result: Result } | { error: string };

/** The channel also carries tinypool's messages, and any that a user's code sends. */
export function isJobMessage(message: unknown): message is JobMessage {
  return typeof (message as JobMessage | undefined)?.jobMessageId === "number";
}
