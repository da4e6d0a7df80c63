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

/** A page in the reader's light or dark colours. `policy` says what it may load and run. */
export function htmlPage(page: {
  title: string;
  policy: string;
  style: string;
  body: string;
}): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; ${page.policy}">
<title>${escapeHtml(page.title)}</title>
<link rel="icon" href="data:,">
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif; }
body { margin: 0 auto; padding: 1.5rem; max-width: 90rem; }
h1 { margin: 0 0 0.75rem; font-size: 1.4rem; overflow-wrap: anywhere; }
${page.style}
</style>
<h1>${escapeHtml(page.title)}</h1>
${page.body}
</html>
`;
}
