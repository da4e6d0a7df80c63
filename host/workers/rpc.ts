import type { Port } from "../channels/channel.js";
import { packError, unpackError, type PackedError } from "./packed-error.js";

type Methods<Self> = { [Name in keyof Self]: (...args: never[]) => unknown };

/** A call names a method. An answer has the id of its call, and a call without one gets none. */
interface Message {
  id?: number;
  method?: string;
  args?: never[];
  value?: unknown;
  error?: PackedError;
}

/** Calls the `Remote` methods at the other end of a port, and answers its calls of `own`. */
export class Rpc<Remote extends Methods<Remote>> {
  readonly #port: Port;
  readonly #own: Methods<Record<string, unknown>>;
  readonly #pending = new Map<number, (answer: Message) => void>();
  #nextId = 0;

  constructor(port: Port, own: object = {}) {
    this.#port = port;
    this.#own = own as Methods<Record<string, unknown>>;
    port.on("message", (message) => this.#receive(message ?? {}));
  }

  /**
   * Throws at once if the arguments are not plain data. The promise never settles if the other end
   * has gone, so a parent passes it to `Supervisor.wait`.
   */
  call<Name extends keyof Remote>(
    method: Name,
    ...args: Parameters<Remote[Name]>
  ): Promise<Awaited<ReturnType<Remote[Name]>>> {
    const id = this.#nextId++;
    this.#port.postMessage({ id, method, args });
    return new Promise((resolve, reject) => {
      this.#pending.set(id, ({ value, error }) =>
        error ? reject(unpackError(error)) : resolve(value as Awaited<ReturnType<Remote[Name]>>),
      );
    });
  }

  /** A call that needs no answer. */
  notify<Name extends keyof Remote>(method: Name, ...args: Parameters<Remote[Name]>): void {
    this.#port.postMessage({ method, args });
  }

  /** A thread's port also carries other messages, such as those of a user's code. */
  #receive(message: Message): void {
    if (message.method && message.method in this.#own) return void this.#answer(message);
    this.#pending.get(message.id!)?.(message);
    this.#pending.delete(message.id!);
  }

  async #answer({ id, method, args = [] }: Message): Promise<void> {
    try {
      const value = await this.#own[method!](...args);
      if (id !== undefined) this.#port.postMessage({ id, value });
    } catch (error) {
      this.#port.postMessage({ id, error: packError(error) });
    }
  }
}
