import { CheckpointError, EngineError, OptionError, messageOf } from "../core/errors.js";
import { inspect } from "../core/inspect.js";
import { checksumField, checksumOf } from "./format.js";
import { hasStartFunction } from "./sandbox.js";

/**
 * An exported file: its URL, its bytes, a `Response` or `Blob` that holds them, the
 * `WebAssembly.Module` compiled from them, or a promise of one of those.
 */
export type WebModelSource = string | object;

const EXPORT_IT = "Make one with `steady-rl export MODEL --format web`.";

export function cannotLoad(why: string, cause?: unknown): CheckpointError {
  return new CheckpointError(`Cannot load the agent: ${why}`, { cause });
}

export function notAnAgent(what: string): CheckpointError {
  return cannotLoad(`the file is ${what}, not a web export. ${EXPORT_IT}`);
}

/** Fetches, checks and compiles an exported file. */
export async function readModule(given: WebModelSource): Promise<WebAssembly.Module> {
  const source = await Promise.resolve(given);
  if (source instanceof WebAssembly.Module) return source;
  const bytes = await readBytes(source);

  const start = new TextDecoder().decode(bytes.subarray(0, 16));
  if (start.startsWith("PK")) throw notAnAgent("a zip, such as a saved model");
  if (start.trim().startsWith("<")) throw notAnAgent("a web page (is its address right?)");
  if (!start.startsWith("\0asm")) throw notAnAgent(start ? "of another kind" : "empty");
  if (checksumField(bytes).getUint32(0, true) !== checksumOf(bytes)) {
    throw cannotLoad(
      "the file's checksum is wrong, so it is cut short, altered or some other WebAssembly " +
        "module. Export it again, and serve it as it is.",
    );
  }
  const module = await WebAssembly.compile(bytes as BufferSource).catch((cause: unknown) => {
    throw new EngineError(
      `The agent's code cannot be compiled here. It needs WebAssembly with SIMD, and ` +
        `'wasm-unsafe-eval' in any Content-Security-Policy. ${messageOf(cause)}`,
      { cause },
    );
  });
  if (hasStartFunction(bytes)) throw notAnAgent("a module that would run as it is loaded");
  return module;
}

async function readBytes(source: unknown): Promise<Uint8Array> {
  if (typeof source === "string" || source instanceof URL) return readBytes(await download(source));
  if (source instanceof ArrayBuffer) return new Uint8Array(source);
  if (ArrayBuffer.isView(source)) {
    return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  }
  const body = source as Partial<Response> | null | undefined;
  if (typeof body?.arrayBuffer !== "function") {
    throw new OptionError(
      `An agent is loaded from the URL or the bytes of an exported file, but this is ` +
        `${inspect(source)}. ${EXPORT_IT}`,
    );
  }
  if (body.ok === false) throw cannotLoad(`${body.url} answered with status ${body.status}.`);
  const buffer = await body.arrayBuffer().catch((cause: unknown) => {
    throw cannotLoad(`reading it failed (${messageOf(cause)}).`, cause);
  });
  return new Uint8Array(buffer);
}

function download(url: string | URL): Promise<Response> {
  return fetch(url).catch((cause: unknown) => {
    throw cannotLoad(
      `${inspect(String(url))} cannot be fetched (${messageOf(cause)}). A page must be served ` +
        `over HTTP. On a server, pass the file's bytes, as in loadAgent(await readFile(path)).`,
      cause,
    );
  });
}
