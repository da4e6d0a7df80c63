import { createRequire } from "node:module";
import { join } from "node:path";
import { readFrames, writeFrame } from "../../../host/channels/frame-socket.js";
import { startChild } from "../../../host/workers/child.js";
import type { Child } from "../../../host/workers/child.js";
import { WireWriter, readWire } from "./wire.js";

/** How long Python gets to close an env, or to exit, before it is killed. */
const CLOSE_MS = 3000;

type Answer = { value: unknown } | { error: string; frames: string[] };

/** A Python process that runs several envs. Calls made together travel in one message. */
export class PythonProcess {
  readonly #child: Child;
  readonly #keys = new Set<number>();
  /** Answers come in the order of the calls. */
  readonly #waiting: { resolve(value: unknown): void; reject(error: Error): void }[] = [];
  #unsent = new WireWriter();
  #hasAnswered = false;
  #fault: Error | undefined;

  constructor() {
    const python = process.env.STEADY_RL_PYTHON || "python3";
    const manifest = createRequire(import.meta.url).resolve("steady-rl/package.json");
    const server = join(manifest, "../vec-env/remote/gym/server.py");
    this.#child = startChild(python, ["-u", server], { PYGAME_HIDE_SUPPORT_PROMPT: "1" });
    readFrames(this.#child.socket, (message, data) => {
      this.#settle(readWire(message, data) as Answer[]);
    });
    void this.#child.ended.then((how) => {
      const advice = this.#hasAnswered
        ? ""
        : ` Gymnasium envs need Python 3.9 or later with gymnasium (pip install gymnasium). ` +
          `If that is not ${python}, set STEADY_RL_PYTHON to its path.`;
      this.#fault = new Error(`Its Python process ${how}.${advice}`);
      for (const call of this.#waiting.splice(0)) call.reject(this.#fault);
    });
  }

  /** Runs a method of server.py's `Served` on the env numbered `key`. */
  call(key: number, command: string, ...args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#fault) throw this.#fault;
      this.#unsent.add([key, command, args]);
      if (this.#waiting.push({ resolve, reject }) === 1) this.#child.setAwaited(true);
      if (command === "open") this.#keys.add(key);
      if (this.#unsent.count >= this.#keys.size) this.#send();
      else if (this.#unsent.count === 1) process.nextTick(() => this.#send());
    });
  }

  /** Closes an env, and with the last one the process. */
  async close(key: number): Promise<void> {
    if (!this.#keys.has(key)) return;
    const timer = setTimeout(this.#child.kill, CLOSE_MS);
    try {
      await this.call(key, "close");
    } catch (error) {
      if (error !== this.#fault) throw error;
    } finally {
      this.#keys.delete(key);
      if (this.#keys.size === 0) {
        this.#child.socket.end();
        this.#child.setAwaited(true);
        await this.#child.ended;
      }
      clearTimeout(timer);
    }
  }

  #send(): void {
    if (this.#unsent.count === 0) return;
    writeFrame(this.#child.socket, ...this.#unsent.finish());
    this.#unsent = new WireWriter();
  }

  #settle(answers: Answer[]): void {
    this.#hasAnswered = true;
    this.#waiting.splice(0, answers.length).forEach((call, i) => {
      const answer = answers[i];
      if (!("error" in answer)) return call.resolve(answer.value);
      const error = new Error(answer.error);
      error.stack = [answer.error, ...answer.frames].join("\n    at ");
      call.reject(error);
    });
    if (this.#waiting.length === 0) this.#child.setAwaited(false);
  }
}
