import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import * as steady from "steady-rl";
import * as vecEnv from "steady-rl/vec-env";
import { expect, test } from "vitest";
import { OPTIONAL_PARTS } from "../support/optional-parts.js";

/** Runs `program` on the built package. V8 itself says which scripts it was given. */
function run(program: string, flags: string[] = []) {
  const script = `
    import { Session } from "node:inspector";
    ${program}
    const session = new Session();
    const urls = [];
    session.connect();
    session.on("Debugger.scriptParsed", ({ params }) => urls.push(params.url));
    session.post("Debugger.enable");
    console.log(JSON.stringify({ result, urls }));`;
  const { result, urls } = JSON.parse(
    `${execFileSync(process.execPath, [...flags, "--input-type=module", "-e", script])}`,
  );
  // The bundle names each module that it holds.
  const modules = urls.flatMap((url) =>
    /\/dist\/.*\.js$/.test(url) && !url.includes("node_modules")
      ? (readFileSync(fileURLToPath(url), "utf8").match(/(?<=^\/\/ build\/).*/gm) ?? [])
      : (url.match(/node_modules\/.*/) ?? []),
  );
  return { result, modules: modules.filter((name) => !name.endsWith("-on-demand.js")) };
}

test("a program that trains, saves and loads does not load the rest", () => {
  const { result, modules } = run(`
    import * as steady from "steady-rl";
    import * as vecEnv from "steady-rl/vec-env";
    const model = await new steady.PPO2("MlpPolicy", "CartPole-v1", { nSteps: 64 }).learn(64);
    await steady.evaluatePolicy(await steady.loadModel(await model.serialize()), "CartPole-v1");
    const result = [Object.keys(steady), Object.keys(vecEnv)];`);
  expect(result).toEqual([Object.keys(steady).sort(), Object.keys(vecEnv).sort()]);
  expect(modules).toContain("vec-env/dummy-vec-env.js");
  expect(modules.filter((name) => OPTIONAL_PARTS.test(name))).toEqual([]);
});

test.each([
  ["when first used", []],
  ["once, also under tsx", ["--import", "tsx"]],
  ["beforehand, where require cannot load them", ["--no-experimental-require-module"]],
])("those parts load %s, and what was synchronous still is", (_, flags) => {
  const { result, modules } = run(
    `import { TradingEnv, makeEnv, splitPrices, search, exportBytes, OptionError } from "steady-rl";
    const times = Float64Array.from({ length: 300 }, (_, i) => i * 864e5);
    const prices = splitPrices({ times, columns: { close: times.map((_, i) => 100 + (i % 7)) } }).train;
    class Mine extends TradingEnv {}
    const [own, byId] = [new Mine({ prices }), makeEnv("Trading-v0", { prices })];
    const result = {
      classes: [own instanceof Mine, own instanceof TradingEnv, byId instanceof TradingEnv, byId instanceof Mine],
      names: [own.constructor.name, byId.constructor.name, TradingEnv.name],
      search: Object.keys({ ...search }),
      range: search.float(1, 2),
      isOurError: await exportBytes().catch((error) => error instanceof OptionError),
    };`,
    flags,
  );
  expect(result).toEqual({
    classes: [true, true, true, false],
    names: ["Mine", "TradingEnv", "TradingEnv"],
    search: Object.keys(steady.search),
    range: steady.search.float(1, 2),
    isOurError: true,
  });
  expect(modules).toContain("vec-env/trading/trading-env.js");
  expect(modules.includes("viewing/frame-viewer.js")).toBe(/require-module/.test(flags));
});
