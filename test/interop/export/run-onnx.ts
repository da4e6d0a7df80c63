import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Runs jobs, `{ bytes, steps }` by name, in one Python. Each result is read by calling it. */
export function runOnnx(jobs) {
  const python = process.env.STEADY_RL_ONNX_PYTHON ?? process.env.STEADY_RL_PYTHON;
  if (!python) throw new Error("Set STEADY_RL_PYTHON: see test/interop/environment.yml.");
  const folder = mkdtempSync(join(tmpdir(), "steady-rl-"));
  try {
    const listed = Object.values(jobs).map(({ bytes, steps }, i) => {
      writeFileSync(join(folder, `${i}.onnx`), bytes);
      return { file: join(folder, `${i}.onnx`), steps };
    });
    const printed = execFileSync(python, [join(import.meta.dirname, "run_onnx.py")], {
      input: JSON.stringify(listed),
      maxBuffer: 2 ** 28,
    });
    const results = JSON.parse(printed.toString());
    return (name) => {
      const result = results[Object.keys(jobs).indexOf(name)];
      if (result.error) throw new Error(result.error);
      return result;
    };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
