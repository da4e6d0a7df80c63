import { once } from "node:events";
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { checkOptions, integer } from "../core/options/index.js";
import { OptionError, messageOf } from "../core/errors.js";
import type { Frame } from "../vec-env/env.js";
import { checkFrame } from "../vec-env/rendering/tile-frames.js";
import { viewerPage } from "./viewer-page.js";

/** The options of `FrameViewer.open`. */
export interface FrameViewerOptions {
  /** By default, any free one. */
  port?: number;
  title?: string;
}

const LOOPBACK = "127.0.0.1";
const MAX_CAPTION = 500;

/** Shows frames live in a web page that only this machine can open. It keeps no program running. */
export class FrameViewer {
  /** The page's address. */
  readonly url: string;
  readonly #server: Server;
  readonly #page: string;
  readonly #waiting = new Set<ServerResponse>();
  #latest: { id: string; header: string; data: Uint8Array } | undefined;
  #shown = 0;

  private constructor(server: Server, title: string) {
    this.url = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/`;
    this.#server = server;
    this.#page = viewerPage(title);
    server.on("request", (request, response) => this.#answer(request, response));
    server.on("connection", (socket) => socket.unref()).unref();
  }

  static async open(options: FrameViewerOptions = {}): Promise<FrameViewer> {
    checkOptions("FrameViewer", options, {
      port: integer({ minimum: 0, maximum: 65535 }),
      title: { type: "string" },
    });
    const { port = 0, title = "steady-rl" } = options;
    const { createServer } = await import("node:http");
    const server = createServer().listen(port, LOOPBACK);
    await once(server, "listening").catch((error) => {
      throw new OptionError(
        `Cannot serve the page on port ${port}: ${messageOf(error)}. Choose another, or none.`,
        { cause: error },
      );
    });
    return new FrameViewer(server, title);
  }

  /** Shows what `render()` gave, with a line of text under it. */
  show(frame: Frame | undefined | void, caption = ""): void {
    checkFrame(frame);
    const { width, height } = frame;
    const [id, text] = [`${++this.#shown}`, String(caption).slice(0, MAX_CAPTION)];
    const header = encodeURIComponent(JSON.stringify({ id, width, height, text }));
    this.#latest = { id, header, data: new Uint8Array(frame.data) };
    for (const response of this.#waiting) this.#sendFrame(response);
  }

  async close(): Promise<void> {
    if (!this.#server.listening) return;
    const closed = once(this.#server.close(), "close");
    this.#server.closeAllConnections();
    await closed;
  }

  #answer(request: IncomingMessage, response: ServerResponse): void {
    response.setHeader("Cache-Control", "no-store");
    response.setHeader("Cross-Origin-Resource-Policy", "same-origin");
    const [path, seen] = request.url!.split("?after=");
    // Another site could point a name of its own at this address, and then read the frames.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(request.headers.host ?? "")) {
      response.writeHead(403).end();
    } else if (path === "/") {
      response.writeHead(200, { "Content-Type": "text/html; charset=utf-8" }).end(this.#page);
    } else if (path !== "/frame") {
      response.writeHead(404).end();
    } else if (this.#latest && this.#latest.id !== seen) {
      this.#sendFrame(response);
    } else {
      this.#waiting.add(response.on("close", () => this.#waiting.delete(response)));
    }
  }

  #sendFrame(response: ServerResponse): void {
    const { header, data } = this.#latest!;
    this.#waiting.delete(response);
    response
      .writeHead(200, { "Content-Type": "application/octet-stream", Frame: header })
      .end(data);
  }
}
