import { UsageError } from "../../core/errors.js";

/** Whether a model is idle, learning or disposed. A `call` names what the user called, for errors. */
export class ModelPhase {
  #runningCall: string | undefined;
  #isDisposed = false;

  get isDisposed(): boolean {
    return this.#isDisposed;
  }

  /** Until `end`, nothing else may train the model or change its programs. */
  begin(call: string): void {
    this.checkIdle(call);
    this.#runningCall = call;
  }

  end(): void {
    this.#runningCall = undefined;
  }

  /** Runs `work` as `learn` runs. */
  during<Result>(call: string, work: () => Promise<Result>): Promise<Result> {
    this.begin(call);
    return work().finally(() => this.end());
  }

  dispose(): void {
    this.checkIdle("dispose()");
    this.#isDisposed = true;
  }

  checkAlive(call: string): void {
    if (!this.#isDisposed) return;
    throw new UsageError(`${call} was called after dispose(). Make or load another model.`);
  }

  checkIdle(call: string): void {
    this.checkAlive(call);
    const running = this.#runningCall;
    if (running === undefined) return;
    throw new UsageError(`${call} was called while ${running} is running. Await ${running} first.`);
  }
}
