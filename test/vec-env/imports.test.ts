import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

const STATIC_IMPORT = /^(?:import|export) (?!type )(?:[^;"]* from )?"(.+)";$/gm;

test("steady-rl/vec-env loads no package until a feature needs one", () => {
  const files = new Set([new URL("../../vec-env/index.js", import.meta.url).href]);
  const packages = [];
  for (const file of files) {
    const source = readFileSync(new URL(file.replace(/js$/, "ts")), "utf8");
    for (const [, name] of source.matchAll(STATIC_IMPORT)) {
      if (name.startsWith(".")) files.add(new URL(name, file).href);
      else if (!name.startsWith("node:")) packages.push(name);
    }
  }
  expect([...files].some((file) => file.endsWith("/read-prices.js"))).toBe(true);
  expect(packages).toEqual([]);
});
