import { vi } from "vitest";
import { createProgram } from "../../cli/program.js";

/** Runs `steady-rl` in this process, which saves starting one. A mistake rejects with its error. */
export async function runCommand(line: string) {
  const args = line.split(" ");
  const spies = [process.stdout, process.stderr].map((stream) =>
    vi.spyOn(stream, "write").mockReturnValue(true),
  );
  try {
    await (await createProgram(args)).parseAsync(args, { from: "user" });
    const [stdout, stderr] = spies.map(({ mock }) => mock.calls.map(([text]) => text).join(""));
    return { stdout, stderr };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}
