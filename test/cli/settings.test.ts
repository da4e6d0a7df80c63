import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { linear, OptionError, readConfigFile } from "steady-rl";
import { describe, expect, test } from "vitest";
import { envSource } from "../../cli/env-source.js";
import { modelFile } from "../../cli/saved-run.js";
import { PRESETS } from "../../cli/training/presets.js";
import { namesSame, readSettings, writeSettings } from "../../cli/training/saved-settings.js";
import { resolveSettings } from "../../cli/training/settings.js";
import { importExport } from "../../vec-env/sources/module-source.js";
import { envIds } from "../../vec-env/sources/registry.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const env = "CartPole-v1";

async function fromFile(contents: string | Buffer) {
  const path = join(temporaryFolder(), "config.yml");
  writeFileSync(path, contents);
  return resolveSettings([{ env }, await readConfigFile(path)]);
}

test.each([
  [{ timesteps: "1e5" }, { timesteps: 100_000 }],
  [{ timesteps: "100_000" }, { timesteps: 100_000 }],
  [{ learningRate: "linear(3e-4, 1e-5)" }, { learningRate: linear(3e-4, 1e-5) }],
  [{ learningRate: "lin_0.001" }, { learningRate: linear(0.001, 0) }],
  [{ normalizeAdvantage: "No" }, { normalizeAdvantage: false }],
  [{ targetKl: "none" }, { targetKl: null }],
  [{ tensorboardLog: "2024" }, { tensorboardLog: "2024" }],
  [{ policyKwargs: { netArch: "32" } }, { policyKwargs: { netArch: [32] } }],
  [{ policyKwargs: { netArch: "32,16" } }, { policyKwargs: { netArch: [32, 16] } }],
  [
    { policyKwargs: "{netArch: {pi: [8], vf: []}}" },
    { policyKwargs: { netArch: { pi: [8], vf: [] } } },
  ],
])("reads the text in %j", (given, settings) => {
  expect(resolveSettings([{ env }, given])).toMatchObject(settings);
});

test.each([
  { gamma: "0,99" },
  { gamma: "" },
  { timesteps: "100,000" },
  { learningRate: "linear(1,)" },
])("does not guess at %j", (given) =>
  expect(() => resolveSettings([{ env }, given])).toThrow(OptionError),
);

test("a pair without its space is refused, where an env would ignore it", async () => {
  const advice = /"pay:0" has no value.*\{ pay: 0 \}/;
  expect(() => resolveSettings([{ env }, { envOptions: "{pay:0}" }])).toThrow(advice);
  await expect(fromFile("envOptions: {pay:0}")).rejects.toThrow(advice);
  // As the config.json of a run that was started with that flag has it.
  expect((await fromFile('{"envOptions": {"pay:0": null}}')).envOptions).toEqual({ "pay:0": null });
});

test("every preset is valid, and is for a built-in env or a Gymnasium one", () => {
  for (const [algo, presets] of Object.entries(PRESETS)) {
    const ids = Object.keys(presets).filter((id) => !id.startsWith("gym:"));
    expect(envIds()).toEqual(expect.arrayContaining(ids));
    for (const preset of Object.values(presets)) {
      expect(resolveSettings([preset, { algo, env }])).toMatchObject(preset);
    }
  }
});

test("saved paths move with their folder, but only to files that came along", async () => {
  const [old, copy] = [temporaryFolder(), temporaryFolder()];
  const settingsIn = (root: string) => ({
    env: join(root, "a.js"),
    prices: join(old, "left.csv"),
    policyKwargs: { extractor: { module: pathToFileURL(join(root, "a.js")).href } },
  });
  mkdirSync(join(old, "run"));
  writeFileSync(join(old, "a.js"), "a");
  await writeSettings(join(old, "run/config.json"), settingsIn(old));
  cpSync(old, copy, { recursive: true });
  expect((await readSettings(join(copy, "run/config.json"))).settings).toEqual(settingsIn(copy));

  expect(namesSame(join(old, "a.js"), join(copy, "a.js"))).toBe(true);
  writeFileSync(join(copy, "a.js"), "another");
  expect(namesSame(join(old, "a.js"), join(copy, "a.js"))).toBe(false);
});

test("an env's file without its extension or its default export gets advice on the file", async () => {
  const path = join(temporaryFolder(), "game");
  writeFileSync(`${path}.mjs`, "export class Game {}");
  expect(() => envSource(path)).toThrow(`write --env ${path}.mjs`);
  await expect(importExport({ module: `${path}.mjs` })).rejects.toThrow("export default Game;");
});

test("a run that has no final model points to --resume and its checkpoints", () => {
  const run = temporaryFolder();
  for (const name of ["config.json", "versions.json"]) writeFileSync(join(run, name), "{}");
  mkdirSync(join(run, "checkpoints"));
  expect(() => modelFile(run)).toThrow(/--resume$/);
  writeFileSync(join(run, "checkpoints/model_1_steps.zip"), "");
  expect(() => modelFile(run)).toThrow(/--resume\n.* a zip in .*checkpoints/);
});

describe("a config file", () => {
  const YAML = "# Größe\ntimesteps: !!float 1e4\ngamma: .9\npolicyKwargs:\n  netArch: [8]\n";

  test.each([
    ["YAML", YAML],
    [
      "JSON",
      JSON.stringify({ timesteps: 1e4, gamma: 0.9, policyKwargs: { netArch: [8] } }, null, "\t"),
    ],
    ["Notepad's UTF-8", `\ufeff${YAML.replaceAll("\n", "\r\n")}`],
    ["an old Mac's text", YAML.replaceAll("\n", "\r")],
    ["text from a web page", YAML.replaceAll(" ", "\u00a0").replace("float\u00a0", "float ")],
    ["Windows-1252, with its letters in a comment", Buffer.from(YAML, "latin1")],
    [
      "JSON with a comment",
      `{\n  // short\n"timesteps": 1e4, "gamma": 0.9, "policyKwargs": {"netArch": [8]},}`,
    ],
    ["PowerShell's UTF-16", Buffer.from(`\ufeff${YAML}`, "utf16le")],
  ])("is read as %s", async (_, contents) => {
    const settings = { timesteps: 1e4, gamma: 0.9, policyKwargs: { netArch: [8] } };
    expect(await fromFile(contents)).toMatchObject(settings);
  });

  test.each([
    ["gamma: 0.9\ngamma: 0.8", /unique at line 2/],
    ["gamma: [0.9", /line 1/],
    ["gamma = 0.9", /needs names with values/],
    ["envOptions: &a { a: *a }", /circular/],
    ['logDir: "runs\\new"', /logDir is "runs\\new", since a backslash/],
    [Buffer.from("logDir: café", "latin1"), /logDir has letters that are not UTF-8/],
    ["```yaml\ngamma: 0.9\n```", /Markdown fence/],
    ["n_timesteps: 5", /Use "timesteps"/],
    ["#".repeat(70_000), /limit of 64 KiB/],
  ])("is refused with its fault: case %#", async (contents, message) => {
    await expect(fromFile(contents)).rejects.toThrow(OptionError);
    await expect(fromFile(contents)).rejects.toThrow(message);
  });
});

test("--env takes a Python file by its bare name, as it does a script", () => {
  expect(envSource("my_env.py")).toEqual({ module: "my_env.py" });
});
