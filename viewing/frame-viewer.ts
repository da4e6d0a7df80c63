import { checkOptions, integer } from "../core/options/index.js";
import type { Frame } from "../vec-env/env.js";
import { checkFrame } from "../vec-env/rendering/tile-frames.js";
import { PageServer } from "./page-server.js";
import type { Report } from "./report.js";

/** The options of `FrameViewer.open`. */
export interface FrameViewerOptions {
  /** By default, any free one. */
  port?: number;
  title?: string;
}

/** Shows frames live in a web page that only this machine can open. It keeps no program running. */
export class FrameViewer {
  /** The page's address. */
  readonly url: string;
  readonly #server: PageServer;

  /** @internal */
  constructor(server: PageServer) {
    this.url = server.url;
    this.#server = server;
  }

  static async open(options: FrameViewerOptions = {}): Promise<FrameViewer> {
    checkOptions("FrameViewer", options, {
      port: integer({ minimum: 0, maximum: 65535 }),
      title: { type: "string" },
    });
    const report: Report = { title: options.title ?? "steady-rl", player: true };
    return new FrameViewer(await PageServer.open({ report: () => report }, options.port));
  }

  /** Whether a page is waiting for the next frame. While none is, there is no need to render one. */
  get wantsFrame(): boolean {
    return this.#server.wantsFrame;
  }

  /** Shows what `render()` gave, with a line of text under it. */
  show(frame: Frame | undefined | void, caption = ""): void {
    checkFrame(frame);
    this.#server.show(frame, String(caption));
  }

  close(): Promise<void> {
    return this.#server.close();
  }
}
