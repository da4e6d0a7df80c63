import { once } from "node:events";
import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { OptionError, messageOf } from "../core/errors.js";
import { sleep } from "../host/node.js";
import { crc32 } from "../host/platform.js";
import type { Awaitable, Frame } from "../vec-env/env.js";
import { htmlPage, reportJson } from "./html.js";
import type { FrameHeader } from "./page/player.js";
import type { Report, Span } from "./report.js";

/** What a page shows. */
export interface PageSource {
  /** To save work, give the same object while nothing has changed. */
  report(span: Span | undefined): Awaitable<Report>;
  /** Told of each request for a frame, with the name of the model that the page has chosen. */
  onWatch?(model: string): void;
}

const LOOPBACK = "127.0.0.1";
const MAX_CAPTION = 500;
/** How long `close` lets an open page take to fetch the last frame. */
const LAST_FRAME_MS = 500;

/** Serves the page, a report and frames to this machine alone, and no file. It keeps no program running. */
export class PageServer {
  readonly url: string;
  readonly #server: Server;
  readonly #source: PageSource;
  readonly #keepsPort: boolean;
  readonly #waiting = new Set<ServerResponse>();
  #frame: { id: string; header: string; data: Uint8Array } | undefined;
  #report: { report: Report; json: string; version: string } | undefined;
  #shown = 0;
  #askedAt = -Infinity;

  private constructor(server: Server, source: PageSource, keepsPort: boolean) {
    this.url = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/`;
    [this.#server, this.#source, this.#keepsPort] = [server, source, keepsPort];
    server.on("request", (request, response) => this.#answer(request, response));
    server.on("connection", (socket) => socket.unref()).unref();
  }

  static async open(source: PageSource, port = 0): Promise<PageServer> {
    const { createServer } = await import("node:http");
    const server = createServer();
    try {
      await once(server.listen(port, LOOPBACK), "listening");
    } catch (error) {
      throw new OptionError(
        `Cannot serve the page on port ${port}: ${messageOf(error)}. Choose another, or none.`,
        { cause: error },
      );
    }
    return new PageServer(server, source, port !== 0);
  }

  /** Whether a page has drawn the last frame, and waits for the next. */
  get wantsFrame(): boolean {
    return this.#waiting.size > 0;
  }

  /** Without a frame, it shows the caption alone. */
  show(frame: Frame | undefined, caption: string): void {
    const { width = 0, height = 0, data = [] } = frame ?? {};
    const [id, text] = [`${++this.#shown}`, caption.slice(0, MAX_CAPTION)];
    const header = JSON.stringify({ id, width, height, text } satisfies FrameHeader);
    this.#frame = { id, header: encodeURIComponent(header), data: new Uint8Array(data) };
    for (const response of this.#waiting) this.#sendFrame(response);
  }

  async close(): Promise<void> {
    while (!this.wantsFrame && performance.now() - this.#askedAt < LAST_FRAME_MS) await sleep(10);
    if (!this.#server.listening) return;
    const closed = once(this.#server.close(), "close");
    this.#server.closeAllConnections();
    await closed;
  }

  #answer({ url, headers }: IncomingMessage, response: ServerResponse): void {
    response.setHeader("Cache-Control", "no-store");
    response.setHeader("Cross-Origin-Resource-Policy", "same-origin");
    const [path, search] = url!.split("?");
    const query = new URLSearchParams(search);
    // Another site could point a name of its own at this address, or have a model set playing.
    const isOwn =
      /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(headers.host ?? "") &&
      (path === "/" || !/-site$/.test(String(headers["sec-fetch-site"])));
    if (!isOwn) response.writeHead(403).end();
    else if (path === "/") {
      response.writeHead(200, { "Content-Type": "text/html; charset=utf-8" }).end(htmlPage());
    } else if (path === "/report") void this.#sendReport(query, response);
    else if (path === "/frame") this.#askForFrame(query, response);
    else response.writeHead(404).end();
  }

  async #sendReport(query: URLSearchParams, response: ServerResponse): Promise<void> {
    const [from, to] = (query.get("span") ?? "").split(",").map(Number);
    let report: Report;
    try {
      report = await this.#source.report(from < to ? [from, to] : undefined);
    } catch (error) {
      report = { title: "steady-rl", notes: [{ text: messageOf(error), isWarning: true }] };
    }
    if (this.#report?.report !== report) {
      const json = reportJson(report);
      this.#report = { report, json, version: `${json.length}-${crc32(json)}` };
    }
    const { json, version } = this.#report;
    response.setHeader("Version", version);
    if (this.#keepsPort) response.setHeader("Keeps-Port", "yes");
    if (query.get("after") === version) response.writeHead(204).end();
    else response.writeHead(200, { "Content-Type": "application/json" }).end(json);
  }

  #askForFrame(query: URLSearchParams, response: ServerResponse): void {
    this.#askedAt = performance.now();
    this.#source.onWatch?.(query.get("model") ?? "");
    if (this.#frame && this.#frame.id !== query.get("after")) this.#sendFrame(response);
    else this.#waiting.add(response.on("close", () => this.#waiting.delete(response)));
  }

  #sendFrame(response: ServerResponse): void {
    const { header, data } = this.#frame!;
    this.#askedAt = performance.now();
    this.#waiting.delete(response);
    response
      .writeHead(200, { "Content-Type": "application/octet-stream", Frame: header })
      .end(data);
  }
}
