/**
 * One end of the fast line between a VecEnv and a worker, which take turns to send. An ordinary
 * step is an empty message each way: its data is in the step buffers.
 */
export interface Channel<Outgoing = unknown, Incoming = unknown> {
  /** Names the bytes that travel with a message, where the two ends do not share memory. */
  attach(outgoing: Uint8Array, incoming: Uint8Array): void;
  /** Throws, having sent nothing, if `message` cannot be cloned. */
  send(message: Outgoing | undefined, withBytes: boolean): void;
  /**
   * `mayBlock` allows a brief wait on this thread, which is quicker than a promise. For the first
   * `lingerMs` it keeps its core busy rather than sleep.
   */
  receive(mayBlock: boolean, lingerMs?: number): Received<Incoming>;
}

export type Received<Message> = Message | undefined | Promise<Message | undefined>;

/** One end of a line on which either side may send at any time. A worker uses this or a Channel. */
export interface Port {
  /** Throws, having sent nothing, if `message` cannot be cloned. */
  postMessage(message: unknown): void;
  on(event: "message", listener: (message: unknown) => void): unknown;
}
