import { readFileSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "../../..");

export const DOCS = readdirSync(join(ROOT, "docs"))
  .filter((file) => file.endsWith(".md"))
  .map((file) => `docs/${file}`);

export const PAGES = ["README.md", "CHANGELOG.md", ...DOCS];

const FENCED = /(?:<!-- not run: ([^\n]+) -->\n\n)?^```(\w*)\n(.*?)^```$/dgms;

export const readPage = (page) => readFileSync(join(ROOT, page), "utf8");

export const proseOf = (page) => readPage(page).replace(FENCED, "");

/** A page's code blocks. `<!-- not run: why -->` above one keeps it from being run. */
export function blocksOf(page) {
  const text = readPage(page);
  return Array.from(text.matchAll(FENCED), ({ 1: whyNotRun, 2: language, 3: code, indices }) => {
    const line = text.slice(0, indices[3][0]).split("\n").length;
    return { whyNotRun, language, code, line };
  });
}
