import { HEARTBEAT_MS, pause, within } from "../timing.js";
import type { StudyLine } from "./study-line.js";
import type { TrialNews } from "./trial-messages.js";

/** After this long, a trial goes on without knowing whether it is pruned. */
const VERDICT_MS = 2000;

/** A trial on a worker. Its news reaches the study in order, also after Redis has been away. */
export class HeldTrial {
  hasStarted = false;
  readonly #number: number;
  readonly #line: StudyLine;
  readonly #dropped = new AbortController();
  #outbox: Promise<void> = Promise.resolve();
  #unanswered = 0;
  #isPruned = false;
  #isCutOff = false;
  #hasEnded = false;

  constructor(number: number, line: StudyLine) {
    this.#number = number;
    this.#line = line;
  }

  /** Whether the study has its outcome, or has no more use for one from here. */
  get isDropped(): boolean {
    return this.#dropped.signal.aborted;
  }

  /** Resolves when the study has answered. */
  tell(news: TrialNews): Promise<void> {
    this.#unanswered++;
    return (this.#outbox = this.#outbox.then(async () => {
      const verdict = await this.#line.ask(this.#number, news, this.#dropped.signal);
      this.#unanswered--;
      this.#isCutOff = false;
      if (verdict === "prune") this.#isPruned = true;
      // An outcome is still sent: it may be the first that the study gets.
      if (verdict === "drop" && !this.#hasEnded) this.drop();
    }));
  }

  begin(): void {
    this.hasStarted = true;
    void this.tell({ type: "started" });
  }

  /** Sends an outcome or a loss, and lets go of the trial when that has arrived. */
  end(news: TrialNews): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    void this.tell(news).then(() => this.drop());
  }

  /** Answers whether the trial should stop. A verdict that comes late stops it at the next report. */
  async report(step: number, value: number): Promise<boolean> {
    const told = this.tell({ type: "report", step, value });
    if (!this.#isCutOff) this.#isCutOff = !(await within(VERDICT_MS, told));
    return this.#isPruned;
  }

  /** Shows the study that the worker lives, until the trial is dropped. */
  async hold(): Promise<void> {
    while (!this.isDropped) {
      await pause(HEARTBEAT_MS, this.#dropped.signal);
      if (this.#unanswered === 0 && !this.#hasEnded) void this.tell({ type: "holding" });
    }
  }

  drop(): void {
    this.#dropped.abort();
  }
}
