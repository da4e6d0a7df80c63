// Other tests import the source. These look at what the build makes of it.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import * as source from "steady-rl";

const namesIn = (library) => Object.entries(library).map(([key, { name = null }]) => [key, name]);

test("the built package has the source's exports, and its classes keep their names", () => {
  const program = `console.log(JSON.stringify((${namesIn})(await import("steady-rl"))))`;
  const built = execFileSync(process.execPath, ["--input-type=module", "-e", program]);
  expect(JSON.parse(built)).toEqual(namesIn(source).sort(([a], [b]) => (a < b ? -1 : 1)));
});
