import type { Socket } from "node:net";
import { copyData } from "../../core/copy-data.js";
import { readFrames, writeFrame } from "./frame-socket.js";
import type { Channel, Port, Received } from "./channel.js";
import { SharedMemoryError, deserialize, serialize } from "./structured-clone.js";

const NOTHING = new Uint8Array(0);

/** A channel between two processes. */
export class SocketChannel<Outgoing, Incoming> implements Channel<Outgoing, Incoming>, Port {
  readonly #socket: Socket;
  readonly #unread: (Incoming | undefined)[] = [];
  #deliver: ((message: Incoming | undefined) => void) | undefined;
  #listener: ((message: unknown) => void) | undefined;
  #outgoing: Uint8Array = NOTHING;
  #incoming: Uint8Array = NOTHING;

  constructor(socket: Socket) {
    this.#socket = socket;
    readFrames(socket, (bytes, data) => {
      this.#incoming.set(data);
      const message = bytes.length > 0 ? (deserialize(bytes) as Incoming) : undefined;
      if (this.#listener) this.#listener(message);
      else if (this.#deliver) this.#deliver(message);
      else this.#unread.push(message);
      this.#deliver = undefined;
    });
  }

  attach(outgoing: Uint8Array, incoming: Uint8Array): void {
    this.#outgoing = outgoing;
    this.#incoming = incoming;
  }

  send(message: Outgoing | undefined, withBytes: boolean): void {
    const bytes = message === undefined ? NOTHING : serializeCopying(message);
    writeFrame(this.#socket, bytes, withBytes ? this.#outgoing : NOTHING);
  }

  receive(_mayBlock?: boolean, lingerMs = 0): Received<Incoming> {
    if (this.#unread.length > 0) return this.#unread.shift();
    if (lingerMs > 0) setImmediate(this.#pollUntil, performance.now() + lingerMs);
    return new Promise((resolve) => (this.#deliver = resolve));
  }

  postMessage(message: unknown): void {
    this.send(message as Outgoing, false);
  }

  on(_event: "message", listener: (message: unknown) => void): void {
    this.#listener = listener;
  }

  /** While an immediate is pending, the event loop looks at the socket without sleeping. */
  readonly #pollUntil = (end: number): void => {
    if (this.#deliver && performance.now() < end) setImmediate(this.#pollUntil, end);
  };
}

/** Arrays in memory that threads share, as prices are, reach another process as copies. */
function serializeCopying(message: unknown): Uint8Array {
  try {
    return serialize(message);
  } catch (error) {
    if (!(error instanceof SharedMemoryError)) throw error;
    return serialize(copyData(message));
  }
}
