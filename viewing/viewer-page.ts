import { createHash } from "../host/node.js";
import { htmlPage } from "./html.js";

/** Asks for the next frame only after drawing the last, so a slow page skips frames and never lags. */
const SCRIPT = `
const canvas = document.querySelector("canvas");
const caption = document.querySelector("p");
async function drawAfter(seen) {
  const response = await fetch("/frame?after=" + seen);
  const { id, width, height, text } = JSON.parse(decodeURIComponent(response.headers.get("Frame")));
  const rgb = new Uint8Array(await response.arrayBuffer());
  const image = new ImageData(width, height);
  image.data.fill(255);
  for (let i = 0; i < rgb.length; i++) image.data[i + Math.floor(i / 3)] = rgb[i];
  Object.assign(canvas, { width, height, hidden: false });
  canvas.style.width = width * Math.max(1, Math.floor(480 / Math.max(width, height))) + "px";
  canvas.getContext("2d").putImageData(image, 0, 0);
  caption.textContent = text;
  return id;
}
for (let seen = ""; ; ) {
  seen = await drawAfter(seen).catch(async () => {
    caption.textContent = "The program has ended. This page goes on if it starts again.";
    await new Promise((resolve) => setTimeout(resolve, 1000));
    return "";
  });
}`;

export function viewerPage(title: string): string {
  const hash = createHash("sha256").update(SCRIPT).digest("base64");
  return htmlPage({
    title,
    policy: `connect-src 'self'; script-src 'sha256-${hash}'`,
    style: `
body { text-align: center; font-variant-numeric: tabular-nums; }
canvas { max-width: 100%; outline: 1px solid #8886; image-rendering: pixelated; }`,
    body:
      `<canvas hidden></canvas><p>Waiting for the first frame…</p>` +
      `<script type="module">${SCRIPT}</script>`,
  });
}
