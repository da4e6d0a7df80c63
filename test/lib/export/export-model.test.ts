import { copyFileSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { PPO2, exportBytes, exportModel, loadModel } from "steady-rl";
import { loadAgent } from "steady-rl/runtime";
import { expect, test, vi } from "vitest";
import { exportCommand } from "../../../cli/commands/export.js";
import { RunFolder } from "../../../cli/training/run-folder.js";
import * as wasm from "../../../compiler/targets/wasm/encode.js";
import { KERNELS } from "../../../compiler/trace/kernels/index.js";
import { TRANSLATIONS } from "../../../interop/export/onnx/translate-graph.js";
import { encodeWeb } from "../../../interop/export/web/encode-web.js";
import { SECTIONS, decodeManifest } from "../../../runtime/format.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const CUSTOM = join(import.meta.dirname, "../../fixtures/models/PPO2-Pendulum-v1-custom.zip");
const model = await loadModel(CUSTOM);

test("every kernel that can be traced has an ONNX translation", () => {
  expect(Object.keys(TRANSLATIONS).sort()).toEqual(Object.keys(KERNELS).sort());
});

test("the command exports a custom policy without its code", async () => {
  const out = join(temporaryFolder(), "site", "pendulum");
  const print = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  await exportCommand().parseAsync([CUSTOM, "--format", "web", "--out", out], { from: "user" });
  expect(print.mock.calls.join()).toContain(`Wrote ${out}.wasm`);
  print.mockRestore();

  const agent = await loadAgent(readFileSync(`${out}.wasm`), { deterministic: true });
  const { cases } = JSON.parse(readFileSync(CUSTOM.replace(/zip$/, "json"), "utf8"));
  for (const { observation, action } of cases) {
    expect(agent.act(observation)[0]).toBeCloseTo(action[0], 4);
  }
});

test("the command names a run's wrappers, which the file lacks", async () => {
  const run = temporaryFolder();
  const folder = new RunFolder(run);
  copyFileSync(CUSTOM, folder.file("model"));
  writeFileSync(folder.file("versions"), "{}");
  writeFileSync(folder.file("config"), JSON.stringify({ wrappers: ["RescaleAction"] }));
  const [print, warn] = [process.stdout, process.stderr].map((stream) =>
    vi.spyOn(stream, "write").mockReturnValue(true),
  );
  await exportCommand().parseAsync([run, "--format", "onnx", "--out", run], { from: "user" });
  const warning = warn.mock.calls.join();
  [print, warn].forEach((spy) => spy.mockRestore());
  expect(warning).toContain(`not in the file: ["RescaleAction"]`);
});

test("a path gets the format's extension, and never overwrites a file of another kind", async () => {
  const folder = temporaryFolder();
  const onnx = (path) => exportModel(model, path, { format: "onnx" });
  mkdirSync(join(folder, "old.v1"));
  writeFileSync(join(folder, "model.zip"), "weeks of training");

  expect(await onnx(join(folder, "lr0.001"))).toBe(join(folder, "lr0.001.onnx"));
  expect(await onnx(pathToFileURL(join(folder, "a.onnx")))).toBe(join(folder, "a.onnx"));
  expect(await onnx(join(folder, "old.v1"))).toBe(join(folder, "old.v1", "agent.onnx"));
  expect(await onnx(join(folder, "new/"))).toBe(join(folder, "new", "agent.onnx"));
  await expect(onnx(join(folder, "model.zip"))).rejects.toThrow(/End it in \.onnx/);
  await expect(onnx(join(folder, "model.zip", "b"))).rejects.toThrow(/^Cannot write/);
  expect(readFileSync(join(folder, "model.zip"), "utf8")).toBe("weeks of training");
  expect(readdirSync(folder)).toHaveLength(5);
});

test.each([
  [model, undefined, /needs an object of options/],
  [model, { format: "tflite" }, /"web" or "onnx"/],
  [model, { format: "onnx", stocastic: true }, /Did you mean "stochastic"/],
  [model, { format: "web", stochastic: true }, /only for the onnx format/],
  [model, { format: "onnx", masked: true }, /no choices to mask/],
  ["model.zip", { format: "web" }, /needs a model/],
])("bad arguments are refused (%#)", (given, options, message) =>
  expect(exportBytes(given, options)).rejects.toThrow(message),
);

test("a web export imports only a plain memory and Math, and leaves out the critic", async () => {
  const policyKwargs = { netArch: { pi: [8], vf: [512, 512] } };
  const file = await exportBytes(new PPO2("MlpPolicy", "CartPole-v1", { policyKwargs }), {
    format: "web",
  });
  const module = new WebAssembly.Module(file);
  const imports = WebAssembly.Module.imports(module).filter(({ module }) => module !== "math");
  expect(imports).toEqual([{ module: "engine", name: "memory", kind: "memory" }]);
  expect(file.length).toBeLessThan(30_000);
});

test.each(["web", "onnx"])("a %s export leaves out the critic's own LSTM", async (format) => {
  const policyKwargs = { lstmHiddenSize: 128, netArch: [] };
  const recurrent = new PPO2("MlpLstmPolicy", "CartPole-v1", { policyKwargs });
  const coreBytes = 4 * (4 + 128) * 4 * 128;
  expect(Math.round((await exportBytes(recurrent, { format })).length / coreBytes)).toBe(1);
});

test("a web export has no relaxed SIMD, though the exporting runtime has it", async () => {
  const plain = Buffer.from(await exportBytes(model, { format: "web" }));
  vi.spyOn(wasm, "hasRelaxedSimd").mockReturnValue(true);
  expect(plain.equals(encodeWeb(model))).toBe(true);
  const relaxedMultiplyAdd = Buffer.of(0xfd, 0x85, 0x02);
  expect(plain.subarray(0, plain.indexOf(SECTIONS.manifest)).includes(relaxedMultiplyAdd)).toBe(
    false,
  );
});

test("a network with large activations leaves out the batch size that would not fit a phone", async () => {
  const extractor = (x) => {
    const tokens = x.tile([1, 128]).expandDims(2);
    return tokens.matMul(tokens, false, true).softmax().matMul(tokens).mean(1);
  };
  const wide = new PPO2("MlpPolicy", "CartPole-v1", { policyKwargs: { extractor, netArch: [] } });
  const module = new WebAssembly.Module(await exportBytes(wide, { format: "web" }));
  const { passes } = decodeManifest(
    WebAssembly.Module.customSections(module, SECTIONS.manifest)[0],
  );
  expect(passes.map(({ rows }) => rows)).toEqual([1, 8]);
});
