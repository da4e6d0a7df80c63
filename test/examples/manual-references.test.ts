// What the manual points to exists: pages, headings, commands and flags.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { createProgram } from "../../cli/program.js";
import { DOCS, PAGES, ROOT, blocksOf, proseOf } from "./manual/pages.js";

const linksOf = (page) => proseOf(page).match(/(?<=\]\(|src=")(?!https?:)[^)"]+/g) ?? [];

/** As GitHub makes them. */
const anchorsOf = (page) =>
  proseOf(page)
    .match(/(?<=^#+ ).+/gm)
    .map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );

function leadsNowhere(page, link) {
  const [path, anchor] = link.split("#");
  const target = path ? join(dirname(page), path) : page;
  return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
}

async function unknownWords([name, ...words]) {
  const { commands } = await createProgram([name, ...words]);
  const command = commands.find((one) => one.name() === name);
  if (!command) return [name];
  const known = ["--help", ...command.options.map(({ long }) => long)];
  return words.filter((word) => word.startsWith("--") && !known.includes(word));
}

test("the README lists each page once", () => {
  const listed = proseOf("README.md").match(/(?<=^\| \[[^\]]+\]\()docs\/[^)]+/gm);
  expect(listed.sort()).toEqual(DOCS.toSorted());
});

describe.each(PAGES)("%s", (page) => {
  test("has no broken link", () => {
    expect(linksOf(page).filter((link) => leadsNowhere(page, link))).toEqual([]);
  });

  test("uses only commands and flags that exist", async () => {
    const calls = blocksOf(page)
      .filter(({ language }) => language === "sh")
      .flatMap(
        ({ code }) => code.replaceAll("\\\n", "").match(/(?<=^(npx )?steady-rl )[^#\n]+/gm) ?? [],
      );
    for (const call of calls) expect(await unknownWords(call.split(" ")), call).toEqual([]);
  });
});
