import { OptionError, UsageError, inspect, messageOf } from "../../core/index.js";
import {
  existsSync,
  fileURLToPath,
  pathToFileURL,
  process,
  realpathSync,
  requirePackage,
  resolve,
  spawnSync,
} from "../../host/node.js";
import type { ModuleSource } from "../env.js";
import { checkKnownOptions } from "../../core/options/index.js";

export function isModuleSource(value: unknown): value is ModuleSource {
  return typeof value === "object" && value !== null && "module" in value;
}

/**
 * Checks a `{ module, export, options }` and pins it down: the module becomes an absolute file URL
 * and the options a copy, so that it means the same later and in another process.
 */
export function resolveModuleSource(source: ModuleSource): ModuleSource & { module: string } {
  checkKnownOptions("A module source", source, ["module", "export", "options"]);
  const { module } = source;
  const isUrl = module instanceof URL || /^\w\w+:/.test(module);
  if (isUrl ? !String(module).startsWith("file:") : typeof module !== "string" || module === "") {
    throw new OptionError(
      `The module is ${inspect(String(module))} but must be a path or a file URL.`,
    );
  }
  const url = isUrl ? new URL(module) : pathToFileURL(resolve(module));
  if (!existsSync(url)) {
    throw new OptionError(
      `There is no module ${fileURLToPath(url)}. Paths resolve from the working directory; for a ` +
        `file beside your script, write new URL("./file.js", import.meta.url).`,
    );
  }
  return { ...source, module: url.href, options: cloneOptions(source.options) };
}

/** A structured clone of options that may have to reach another thread or process. */
export function cloneOptions<Options>(options: Options): Options {
  try {
    return structuredClone(options);
  } catch (error) {
    throw new OptionError(
      `The options ${inspect(options)} must be plain data, without functions: ${messageOf(error)}`,
    );
  }
}

/** The export that a module source names. */
export async function importExport(source: ModuleSource): Promise<unknown> {
  const resolved = resolveModuleSource(source);
  return pickExport(resolved, await importModule(resolved.module));
}

function pickExport(
  { module, export: name = "default" }: ModuleSource,
  exports: Record<string, unknown>,
): unknown {
  if (exports[name] === undefined) {
    const names = Object.keys(exports);
    if (name === "default" && names.length > 0) {
      throw new OptionError(
        `${fileURLToPath(module)} exports ${names.join(", ")} but has no default export. ` +
          `Add one, as in "export default ${names[0]};".`,
      );
    }
    throw new OptionError(
      `${fileURLToPath(module)} has no export ${inspect(name)}. ` +
        (names.length > 0 ? `Set "export" to one of ${names.join(", ")}.` : `It exports nothing.`),
    );
  }
  return exports[name];
}

/** Constructs or calls the export that a module source names, with `args`. */
export async function callExport(source: ModuleSource, ...args: unknown[]): Promise<unknown> {
  return invoke(source, await importExport(source), args);
}

/** `callExport` without waiting, for a module that has no top-level `await`. */
export function callExportSync(source: ModuleSource, ...args: unknown[]): unknown {
  const resolved = resolveModuleSource(source);
  const loaded: unknown = requirePackage(fileURLToPath(resolved.module));
  // What a CommonJS module exports as a whole is its default.
  const exports =
    typeof loaded === "function"
      ? { ...loaded, default: loaded }
      : (loaded as Record<string, unknown>);
  return invoke(source, pickExport(resolved, exports), args);
}

function invoke(source: ModuleSource, make: unknown, args: unknown[]): unknown {
  if (typeof make !== "function") {
    throw new OptionError(
      `The export "${source.export ?? "default"}" of ${String(source.module)} is ${inspect(make)} ` +
        `but must be a class or a function.`,
    );
  }
  return isClass(make) ? Reflect.construct(make, args) : Reflect.apply(make, undefined, args);
}

export function isClass(make: object): boolean {
  // Classes compiled to functions, which must be called with `new` too, have methods.
  return (
    /^class\b/.test(Function.prototype.toString.call(make)) ||
    Object.getOwnPropertyNames((make as { prototype?: object }).prototype ?? {}).length > 1
  );
}

async function importModule(url: string): Promise<Record<string, unknown>> {
  const loading = import(/* @vite-ignore */ /* webpackIgnore: true */ url)
    .catch(explainTypeScript)
    .catch((cause: unknown) => explainSyntax(url, cause)) as Promise<Record<string, unknown>>;
  const main = process.argv[1];
  if (!main || !existsSync(main) || realpathSync(main) !== realpathSync(new URL(url)))
    return loading;

  // A script that awaits its own import waits for ever, and Node would exit without a word.
  return new Promise((resolve, reject) => {
    const giveUp = (): void =>
      reject(
        new UsageError(
          `${main} is the script that is running, so it cannot be imported until it has ended. ` +
            `Move what it exports to a file of its own.`,
        ),
      );
    process.once("beforeExit", giveUp);
    loading.then(resolve, reject).finally(() => process.off("beforeExit", giveUp));
  });
}

/** By the error, since every copy of an env meets the same one. */
const syntaxPlaces = new WeakMap<SyntaxError, string>();

/** Node names neither the file nor the line when it cannot parse an ES module, but `--check` does. */
function explainSyntax(url: string, cause: unknown): never {
  if (!(cause instanceof SyntaxError)) throw cause;
  // With another frame on top, such as JSON.parse, the module was parsed and running.
  const [topFrame = ""] = /^ +at .*/m.exec(cause.stack ?? "") ?? [];
  if (!topFrame.includes("node:internal")) throw cause;
  if (!syntaxPlaces.has(cause)) {
    const path = fileURLToPath(url);
    const { stderr } = spawnSync(process.execPath, ["--check", path], { encoding: "utf8" });
    const printed = stderr?.includes(cause.message) ? stderr : cause.stack!;
    const [place = `${path} or a module that it imports`] = /^\S.*:\d+$/m.exec(printed) ?? [];
    syntaxPlaces.set(cause, place);
  }
  throw new UsageError(`Cannot load ${syntaxPlaces.get(cause)}: ${String(cause)}`, { cause });
}

function explainTypeScript(cause: unknown): never {
  const isUnknown = (cause as NodeJS.ErrnoException | null)?.code === "ERR_UNKNOWN_FILE_EXTENSION";
  if (!isUnknown || !/\.[cm]?ts$/.test(messageOf(cause))) throw cause;
  throw new UsageError(
    `${messageOf(cause)}. This Node cannot run TypeScript by itself: run "npm install tsx" and ` +
      `set NODE_OPTIONS="--import tsx", or give the compiled .js file.`,
    { cause },
  );
}
