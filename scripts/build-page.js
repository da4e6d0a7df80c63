// Writes dist/page.json: the script and the style of the viewers' page, with uPlot inside.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { build } from "rolldown";

const read = (path) => readFileSync(path, "utf8");

export async function buildPage() {
  const { output } = await build({
    input: "build/viewing/page/main.js",
    transform: { target: "es2022" },
    output: { format: "iife", minify: true },
    write: false,
  });
  const licence = read("node_modules/uplot/LICENSE").replaceAll("\r", "");
  const script = `/*! uPlot\n${licence}*/\n${output[0].code}`;
  const hash = createHash("sha256").update(script).digest("base64");
  const style = read("node_modules/uplot/dist/uPlot.min.css") + read("viewing/page/style.css");
  writeFileSync("dist/page.json", JSON.stringify({ script, hash, style }));
}
