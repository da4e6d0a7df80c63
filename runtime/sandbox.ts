// What an exported module's code can reach, and when it runs. The file may be a stranger's.

const MATH_FUNCTIONS = ["sin", "cos", "asin", "acos", "atan2", "pow"] as const;

const ALLOWED_IMPORTS = [
  "memory engine.memory",
  ...MATH_FUNCTIONS.map((name) => `function math.${name}`),
];

const [HEADER_BYTES, START_SECTION] = [8, 8];

/** The first thing that a module imports and no export of ours does, if there is one. */
export function foreignImport(module: WebAssembly.Module): string | undefined {
  return WebAssembly.Module.imports(module)
    .map(({ kind, module, name }) => `${kind} ${module}.${name}`)
    .find((wanted) => !ALLOWED_IMPORTS.includes(wanted));
}

/**
 * Imports are looked up as properties, inherited ones too. An ordinary object would offer
 * `constructor.constructor`, which is `Function`, and with it all of JavaScript.
 */
export function importsWith(memory: WebAssembly.Memory): WebAssembly.Imports {
  const only = <Own extends object>(own: Own): Own => Object.setPrototypeOf(own, null) as Own;
  const math = Object.fromEntries(MATH_FUNCTIONS.map((name) => [name, Reflect.get(Math, name)]));
  return only({ engine: only({ memory }), math: only(math) });
}

/** Whether the bytes of a valid module name a function that instantiating it would run. */
export function hasStartFunction(bytes: Uint8Array): boolean {
  for (let at = HEADER_BYTES; at < bytes.length;) {
    if (bytes[at++] === START_SECTION) return true;
    // The section's size: seven bits to a byte, of which the top one says that more follow.
    let size = 0;
    for (let scale = 1, more = true; more; scale *= 128) {
      more = bytes[at] >= 128;
      size += (bytes[at++] & 127) * scale;
    }
    at += size;
  }
  return false;
}
