import { randomUUID } from "node:crypto";
import type { JoinedRun } from "../joined-run.js";
import { readMessage } from "../messages.js";
import { pause } from "../timing.js";
import { ANSWER, type Answer, type Question, type TrialNews } from "./trial-messages.js";

const ASK_AGAIN_MS = 500;

/**
 * A worker's line to the study. Questions and answers are published, so Redis stores none of them,
 * and a worker keeps each piece of news, a result above all, until the study has answered it.
 */
export class StudyLine {
  readonly #run: JoinedRun;
  readonly #worker = randomUUID();
  readonly #waiting = new Map<number, (verdict: Answer["verdict"]) => void>();
  #serial = 0;

  constructor(run: JoinedRun) {
    this.#run = run;
  }

  /** Resolves to the function that hangs up. */
  async open(): Promise<() => void> {
    const { connection, keys, signal } = this.#run;
    const hear = (text: string): void => {
      const answer = readMessage<Answer>(ANSWER, text);
      if (answer) this.#waiting.get(answer.serial)?.(answer.verdict);
    };
    const subscribe = () => connection.subscribe(keys.of(this.#worker), hear);
    const listener = await connection.persist(subscribe, signal);
    return () => connection.release(listener);
  }

  /** The study's answer, however long that takes, or "drop" once `signal` aborts. */
  async ask(trial: number, news: TrialNews, signal: AbortSignal): Promise<Answer["verdict"]> {
    const { connection, keys } = this.#run;
    const question: Question = { worker: this.#worker, serial: this.#serial++, trial, news };
    const done = new AbortController();
    const stop = (): void => done.abort();
    let verdict: Answer["verdict"] = "drop";
    this.#waiting.set(question.serial, (answered) => {
      verdict = answered;
      stop();
    });
    signal.addEventListener("abort", stop);
    while (!done.signal.aborted && !signal.aborted) {
      void connection.attempt(() =>
        connection.client.publish(keys.inbox, JSON.stringify(question)),
      );
      await pause(ASK_AGAIN_MS, done.signal);
    }
    signal.removeEventListener("abort", stop);
    this.#waiting.delete(question.serial);
    return verdict;
  }
}
