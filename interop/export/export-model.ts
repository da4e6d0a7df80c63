import {
  BOOLEAN,
  PATH,
  checkOption,
  checkOptions,
  choice,
  required,
} from "../../core/options/index.js";
import { CheckpointError, OptionError, inspect, messageOf } from "../../core/index.js";
import { writeAtomically } from "../../host/files/atomic-write.js";
import { entryPath } from "../../host/workers/entry-path.js";
import { dirname, extname, fileURLToPath, join, readFile, stat } from "../../host/node.js";
import { hasExtension } from "../../host/files/file-path.js";
import { forBareEnv } from "./bare-actions.js";
import type { ExportedModel } from "./exported-model.js";

/** What an ONNX graph takes and gives beside observations and actions. */
export interface OnnxOptions {
  /** Samples actions, where by default the graph takes the most likely ones. */
  stochastic?: boolean;
  /** Adds the input `actionMask`. A model that was trained with masks always has it. */
  masked?: boolean;
  /** Adds what `model.inspect` gives as outputs, such as `probabilities` and `value`. */
  details?: boolean;
}

interface WebOptions {
  /** Keeps the critic, for the `value` of `agent.decide`. AlphaZero's is kept by default. */
  details?: boolean;
}

/** The options of `exportBytes`: a format, and what that format takes. */
export type ExportOptions = (
  ({ format: "web" } & WebOptions) | ({ format: "onnx" } & OnnxOptions)
) & {
  /** The agent will play in an env that has the wrappers of training, rather than in the bare env. */
  wrapped?: boolean;
};

/** The options of `exportModel`. */
export type ExportFileOptions =
  | ExportOptions
  | (ExportOptions & {
      format: "web";
      /** Also writes `steady-rl-runtime.js` beside the file: the runtime, for a page with no bundler. */
      runtime?: boolean;
    });

/** The runtime as one module, which the build makes. */
export const RUNTIME_FILE = "steady-rl-runtime.js";

const EXTENSIONS = { web: ".wasm", onnx: ".onnx" };
/** The format that each switch is for, unless it is for both. */
const SWITCHES = { stochastic: "onnx", masked: "onnx" };

/** A model's policy as the bytes of a file: for `steady-rl/runtime`, or for any ONNX runtime. */
export async function exportBytes(
  model: ExportedModel,
  options: ExportOptions,
): Promise<Uint8Array> {
  checkArguments("exportBytes", model, options, SWITCHES);
  return encode(model, options);
}

/**
 * Writes `exportBytes` to a file, and returns its path. A path with no extension gets `.wasm` or
 * `.onnx`, and a folder gets a file named `agent`.
 */
export async function exportModel(
  model: ExportedModel,
  path: string | URL,
  options: ExportFileOptions,
): Promise<string> {
  checkArguments("exportModel", model, options, { ...SWITCHES, runtime: "web" });
  const file = await exportPath(path, options.format);
  await write(file, await encode(model, options));
  if ("runtime" in options && options.runtime) {
    const bundle = entryPath(`#dist/${RUNTIME_FILE}`);
    await write(join(dirname(file), RUNTIME_FILE), await readFile(bundle));
  }
  return file;
}

async function encode(given: ExportedModel, options: ExportOptions): Promise<Uint8Array> {
  const model = options.wrapped ? given : forBareEnv(given);
  if (options.format === "web")
    return (await import("./web/encode-web.js")).encodeWeb(model, options.details);
  return (await import("./onnx/encode-onnx.js")).encodeOnnx(model, options);
}

function write(file: string, bytes: Uint8Array): Promise<void> {
  return writeAtomically(file, () => bytes).catch((cause: unknown) => {
    throw new CheckpointError(`Cannot write ${file}: ${messageOf(cause)}.`, { cause });
  });
}

function checkArguments(
  owner: string,
  model: ExportedModel,
  options: ExportOptions,
  switches: Record<string, string>,
): void {
  if (typeof model?.inferenceGraph !== "function") {
    throw new OptionError(
      `${owner} was given ${inspect(model)} but needs a model, as from await loadModel(path).`,
    );
  }
  const known = Object.fromEntries(
    ["wrapped", "details", ...Object.keys(switches)].map((name) => [name, BOOLEAN]),
  );
  checkOptions<object>(owner, options, { format: required(choice(["web", "onnx"])), ...known });
  for (const [name, format] of Object.entries(switches)) {
    if (!Reflect.get(options, name) || format === options.format) continue;
    const why = format === "onnx" ? ": a web agent can always sample and take masks" : "";
    throw new OptionError(`"${name}" is only for the ${format} format. Leave it out${why}.`);
  }
}

/** Another extension is refused, so that a slip of the hand cannot overwrite the model itself. */
async function exportPath(given: string | URL, format: ExportOptions["format"]): Promise<string> {
  const path = given instanceof URL && given.protocol === "file:" ? fileURLToPath(given) : given;
  checkOption("exportModel", "path", path, PATH);
  const [name, wanted] = [path as string, EXTENSIONS[format]];
  const isFolder = /[/\\]$/.test(name) || (await stat(name).catch(() => null))?.isDirectory();
  if (isFolder) return join(name, `agent${wanted}`);
  if (!hasExtension(name)) return name + wanted;
  if (extname(name).toLowerCase() === wanted) return name;
  throw new OptionError(
    `The ${format} format is written to a ${wanted} file, but the path is ${inspect(name)}. ` +
      `End it in ${wanted}, or name a folder.`,
  );
}
