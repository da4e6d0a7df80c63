import { requirePackage } from "../host/node.js";
import type { Report } from "./report.js";

/** XML forbids most of these even when escaped, and a terminal would obey some. */
const UNPRINTABLE = /[\p{Cc}\p{Surrogate}\p{Noncharacter_Code_Point}]/gu;

/** Text with a space for each character that cannot be shown. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, " ");
}

/** Makes any text safe as the content of an element or of a quoted attribute, in HTML and SVG. */
export function escapeHtml(text: string): string {
  return printable(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** JSON that is also safe inside a script element. */
export function reportJson(report: Report): string {
  const clean = (_key: string, value: unknown): unknown =>
    typeof value === "string" ? value.split("\n").map(printable).join("\n") : value;
  return JSON.stringify(report, clean).replaceAll("<", "\\u003c");
}

/** The one page of every viewer. It holds `report` and loads nothing, or without one, asks its server. */
export function htmlPage(report?: Report): string {
  // The build makes this from page/.
  const page = requirePackage("#dist/page.json") as Record<"script" | "hash" | "style", string>;
  const policy =
    `default-src 'none'; img-src data:; style-src 'unsafe-inline'; ` +
    `script-src 'sha256-${page.hash}'${report ? "" : "; connect-src 'self'"}`;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<title>${escapeHtml(report?.title ?? "steady-rl")}</title>
<link rel="icon" href="data:,">
<style>${page.style}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="report">${report ? reportJson(report) : ""}</script>
<script>${page.script}</script>
</html>
`;
}
