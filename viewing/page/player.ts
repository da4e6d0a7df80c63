import type { Report } from "../report.js";
import { element, filler, pause } from "./dom.js";

/** What comes with each frame's pixels. */
export interface FrameHeader {
  id: string;
  width: number;
  height: number;
  text: string;
}

/** Asks for the next frame only after drawing the last, so a slow page skips frames and never lags. */
export class Player {
  readonly element = element("section", { className: "player", hidden: true });
  readonly #canvas = element("canvas", { hidden: true });
  readonly #caption = element("p");
  readonly #choice = element("select", { ariaLabel: "Model" });
  readonly #button = element("button", {}, "Play the latest checkpoint");
  readonly #controls = element("div", { className: "controls" }, this.#button, this.#choice);
  readonly #fillChoice = filler(this.#choice, (names: string[]) =>
    names.map((name) => new Option(name, name, false, name === this.#choice.value)),
  );
  #playing: AbortController | undefined;

  constructor() {
    this.element.append(this.#controls, this.#canvas, this.#caption);
    this.#button.onclick = () => (this.#playing ? this.#stop() : void this.#play());
    this.#choice.onchange = () => void this.#play();
  }

  show({ player = [] }: Report): void {
    const isFed = player === true;
    this.element.hidden = !isFed && player.length === 0;
    this.#controls.hidden = isFed;
    if (!isFed) this.#fillChoice(player);
    else if (!this.#playing) void this.#play();
  }

  #stop(): void {
    this.#playing?.abort();
    this.#playing = undefined;
    this.#button.textContent = "Play the latest checkpoint";
  }

  async #play(): Promise<void> {
    this.#stop();
    const { signal } = (this.#playing = new AbortController());
    const model = encodeURIComponent(this.#choice.value);
    this.#button.textContent = "Pause";
    this.#caption.textContent = "Waiting for the first frame…";
    for (let seen = ""; !signal.aborted;) {
      try {
        seen = await this.#draw(await fetch(`/frame?after=${seen}&model=${model}`, { signal }));
        await new Promise(requestAnimationFrame);
      } catch {
        // The program has ended. The last frame and its caption stay.
        seen = "";
        await pause(1000);
      }
    }
  }

  async #draw(response: Response): Promise<string> {
    const header = decodeURIComponent(response.headers.get("Frame")!);
    const { id, width, height, text } = JSON.parse(header) as FrameHeader;
    const rgb = new Uint8Array(await response.arrayBuffer());
    this.#caption.textContent = text;
    Object.assign(this.#canvas, { width, height, hidden: width === 0 });
    if (width === 0) return id;
    const image = new ImageData(width, height);
    image.data.fill(255);
    for (let i = 0; i < rgb.length; i++) image.data[i + Math.floor(i / 3)] = rgb[i];
    this.#canvas.style.width = `${width * Math.max(1, Math.floor(480 / Math.max(width, height)))}px`;
    this.#canvas.getContext("2d")!.putImageData(image, 0, 0);
    return id;
  }
}
