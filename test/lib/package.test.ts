// Other tests import the source. These look at what the build makes of it.
import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import * as source from "steady-rl";
import * as runtime from "steady-rl/runtime";

const namesIn = (library) => Object.entries(library).map(([key, { name = null }]) => [key, name]);

test("the built package has the source's exports, and its classes keep their names", () => {
  const program = `console.log(JSON.stringify((${namesIn})(await import("steady-rl"))))`;
  const built = execFileSync(process.execPath, ["--input-type=module", "-e", program]);
  expect(JSON.parse(built)).toEqual(namesIn(source).sort(([a], [b]) => (a < b ? -1 : 1)));
});

test("the runtime's single file is built, and imports nothing", async () => {
  const text = readFileSync("dist/steady-rl-runtime.js", "base64");
  const single = await import(`data:text/javascript;base64,${text}`);
  expect(Object.keys(single)).toEqual(Object.keys(runtime).sort());
});

test.skipIf(process.platform === "win32")("the command stays executable after a build", () => {
  expect(statSync("dist/cli/main.js").mode & 0o111).toBe(0o111);
});
