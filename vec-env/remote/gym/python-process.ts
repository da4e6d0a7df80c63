import { readFrames, writeFrame } from "../../../host/channels/frame-socket.js";
import { startPython, type SocketWorker } from "../../../host/workers/launch.js";
import { Supervisor } from "../../../host/workers/supervisor.js";
import { process } from "../../../host/node.js";
import { WireWriter, readWire } from "./wire.js";

/** How long Python gets to close an env before it is killed. */
const CLOSE_MS = 3000;
const SERVER = "vec-env/remote/gym/server.py";

type Answer = { value: unknown } | { error: string; frames: string[] };

/** A Python process that runs several envs. Calls made together travel in one message. */
export class PythonProcess {
  readonly #supervisor: Supervisor<SocketWorker>;
  readonly #keys = new Set<number>();
  /** Answers come in the order of the calls. */
  readonly #waiting: { resolve(value: unknown): void; reject(error: Error): void }[] = [];
  #unsent = new WireWriter();
  #hasAnswered = false;
  #fault: Error | undefined;

  constructor() {
    const python = process.env.STEADY_RL_PYTHON || "python3";
    const env = { PYGAME_HIDE_SUPPORT_PROMPT: "1" };
    this.#supervisor = new Supervisor(() => startPython(python, SERVER, env));
    readFrames(this.#supervisor.handle.socket, (message, data) => {
      this.#settle(readWire(message, data) as Answer[]);
    });
    void this.#supervisor.ended.then(({ message }) => {
      const advice = this.#hasAnswered
        ? ""
        : ` Gymnasium envs need Python 3.9 or later with gymnasium (pip install gymnasium). ` +
          `If that is not ${python}, set STEADY_RL_PYTHON to its path.`;
      this.#fault = new Error(`Its Python process ${message}.${advice}`);
      for (const call of this.#waiting.splice(0)) call.reject(this.#fault);
    });
  }

  /** Runs a method of server.py's `Served` on the env numbered `key`. */
  call(key: number, command: string, ...args: unknown[]): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#fault) throw this.#fault;
      this.#unsent.add([key, command, args]);
      if (this.#waiting.push({ resolve, reject }) === 1) this.#supervisor.keepAlive(true);
      if (command === "open") this.#keys.add(key);
      if (this.#unsent.count >= this.#keys.size) this.#send();
      else if (this.#unsent.count === 1) process.nextTick(() => this.#send());
    });
  }

  /** Closes an env, and with the last one the process. */
  async close(key: number): Promise<void> {
    if (!this.#keys.has(key)) return;
    try {
      if (!this.#fault) await this.#supervisor.wait(this.call(key, "close"), CLOSE_MS);
    } catch (error) {
      if (!this.#supervisor.ending) throw error;
    } finally {
      this.#keys.delete(key);
      if (this.#keys.size === 0) await this.#supervisor.close();
    }
  }

  #send(): void {
    if (this.#unsent.count === 0) return;
    writeFrame(this.#supervisor.handle.socket, ...this.#unsent.finish());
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
    if (this.#waiting.length === 0) this.#supervisor.keepAlive(false);
  }
}
